//! What a run records of its plan, so that it is resumed only unchanged and merged only with its own shards.

use super::plan::by_variant;
use super::probe::api_named;
use super::require::Requirement;
use super::{Job, Plan};
use crate::results::{name, selector};
use crate::suite::Header;
use crate::suite::fingerprint::Fingerprint;

impl Plan {
    /// Like [`Plan::jobs`], for a run that may be resumed, or merged with its other shards.
    pub fn prepare_run(&mut self) -> anyhow::Result<(Vec<Job>, String)> {
        let jobs = self.jobs_of_all_shards()?;
        self.content = self.content_of(&jobs);
        let mut absent = self.inventory.absent.clone();
        absent.retain(|api, _| self.is_named(api) || self.has_test_for(api, &jobs));
        self.inventory.absent = absent;
        // The run keeps its requirements, whatever becomes of the file that they came from.
        self.options.require = self.requirements.iter().map(Requirement::to_string).collect();
        Ok(self.shard(&jobs))
    }

    /// A digest of all that decides the verdicts, apart from the devices.
    fn content_of(&self, jobs: &[Job]) -> String {
        let mut digest = Fingerprint::default();
        // With the version in it, the digest may rest on how this version prints values.
        digest.text(&format!("{:?}", (env!("CARGO_PKG_VERSION"), self.options.seed, self.options.memory)));
        for job in by_variant(jobs).map(|jobs| &jobs[0]) {
            let header = Header { about: None, rule: None, ..job.variant().header.clone() };
            let golden = job.case.goldens.current(&job.variant().name, job.fingerprint()).ok();
            digest.text(job.fingerprint()).text(&format!("{header:?} {golden:?}"));
        }
        digest.finish()
    }

    /// Whether a selector or a requirement asks for this API.
    fn is_named(&self, api: &str) -> bool {
        let required = self.requirements.iter().map(|required| &required.selector);
        required.chain(&self.options.selection.devices).any(|name| selector::is_for_api(name, api))
    }

    /// Whether a device of this API would have had a test among these variants.
    fn has_test_for(&self, api: &str, jobs: &[Job]) -> bool {
        by_variant(jobs).map(|jobs| &jobs[0]).any(|job| {
            self.options.selection.wants(&name::of_test(&job.case.file.name, &job.variant().name, api))
                && api_named(api).is_some_and(|api| job.variant().operation.needs(api).is_some())
        })
    }
}
