//! Which variants run on which devices. Whether a test runs or skips is decided here, from the probe.

use std::sync::Arc;

use super::config::Config;
use super::job::name_on;
use super::known::KnownFailures;
use super::probe::{Inventory, ProbedDevice, api_named};
use super::require::Requirement;
use super::unselected::load_suite;
use super::{Job, Options};
use crate::device::Unavailable;
use crate::keys::Place;
use crate::results::{Selection, name, selector};
use crate::suite::fingerprint::Fingerprint;
use crate::suite::{Suite, Variant};

/// All that is known before the first test starts.
pub struct Plan {
    pub options: Options,
    pub config: Config,
    pub suite: Suite,
    pub known: KnownFailures,
    pub requirements: Vec<Requirement>,
    pub inventory: Inventory,
    /// See [`crate::results::Run::content`]. It is empty until [`Plan::prepare_run`].
    pub content: String,
}

impl Plan {
    /// Reads the files and probes the devices.
    pub fn new(options: Options) -> anyhow::Result<Self> {
        let mut plan = Self::without_devices(options)?;
        plan.probe();
        Ok(plan)
    }

    /// Reads the files, and leaves the inventory empty until [`Plan::probe`].
    pub fn without_devices(mut options: Options) -> anyhow::Result<Self> {
        let config = Config::load(options.config.as_deref())?;
        options.config.clone_from(&config.path);
        let selection = &options.selection;
        // Whole names tell which cases are needed, so the others are not even read.
        let is_named = |case: &str| {
            let start = name::of_variant(case, "");
            selection.filters.iter().any(|filter| filter == case || filter.starts_with(&start))
        };
        let wanted = |case: &str| !selection.exact || selection.filters.is_empty() || is_named(case);
        let suite = load_suite(&options, &wanted)?;
        let lists = suite.known_failures.iter().cloned().chain(options.known_failures.iter().map(Place::disk));
        let known = KnownFailures::load(lists.filter(|_| !options.strict))?;
        let asked = options.require.iter().map(|text| Requirement::try_from(text.clone()).map_err(anyhow::Error::msg));
        let configured = config.require.iter().filter(|it| !options.require.contains(&it.to_string()));
        let requirements = asked.chain(configured.cloned().map(Ok)).collect::<Result<_, _>>()?;
        Ok(Self {
            options,
            config,
            suite,
            known,
            requirements,
            inventory: Inventory::default(),
            content: String::new(),
        })
    }

    pub fn probe(&mut self) {
        self.inventory = Inventory::probe(&self.config, &self.options.selection.devices);
    }

    /// The selected devices, then the selected APIs that have none.
    pub fn devices_and_placeholders(&self) -> Vec<Arc<ProbedDevice>> {
        let selectors = &self.options.selection.devices;
        let names = |device: &ProbedDevice, name: &str| {
            device.is_named_by(name) || (device.absent.is_some() && selector::is_for_api(name, &device.info.api))
        };
        let all = self.inventory.devices.iter().cloned().chain(self.inventory.placeholders());
        all.filter(|device| selectors.is_empty() || selectors.iter().any(|name| names(device, name))).collect()
    }

    /// The selected devices.
    pub fn devices(&self) -> Vec<Arc<ProbedDevice>> {
        self.devices_and_placeholders().into_iter().filter(|device| device.absent.is_none()).collect()
    }

    /// A test for each selected variant on each device, absent ones too.
    pub fn every_job(&self) -> Vec<Job> {
        self.expand(&self.options.selection, true)
    }

    /// The tests of a run, and a digest of its variants before sharding. An absent API shows
    /// only for variants that no device runs.
    pub fn jobs(&self) -> anyhow::Result<(Vec<Job>, String)> {
        Ok(self.shard(&self.jobs_of_all_shards()?))
    }

    pub(super) fn jobs_of_all_shards(&self) -> anyhow::Result<Vec<Job>> {
        let jobs = self.expand(&self.options.selection, false);
        // A missing device that is required, or broken, is the device's fault and not the user's.
        if self.problems().is_empty() {
            self.check_selection(&jobs)?;
        }
        Ok(jobs)
    }

    pub(super) fn shard(&self, jobs: &[Job]) -> (Vec<Job>, String) {
        let mut digest = Fingerprint::default();
        let mut kept = Vec::new();
        for (number, variant) in by_variant(jobs).enumerate() {
            digest.text(&variant[0].case.file.name).text(&variant[0].variant().name);
            if self.options.selection.shard.is_none_or(|shard| number % shard.count == shard.index - 1) {
                kept.extend_from_slice(variant);
            }
        }
        (kept, digest.finish())
    }

    /// What fails the run before any test has started: broken drivers, broken cards and unmet requirements.
    pub fn problems(&self) -> Vec<String> {
        let devices = self.devices();
        let unmet = self.requirements.iter().filter_map(|required| {
            let without_compiler = || required.unmet(&devices, |device| self.missing_compiler(device));
            required.unmet_before(&devices, &self.inventory).or_else(without_compiler)
        });
        let broken_cards = devices.iter().filter_map(|device| match &device.info.unavailable {
            Some(broken @ Unavailable::Broken(_)) => Some(device.record().problem(&format!("it is {broken}"))),
            _ => None,
        });
        self.inventory.broken.iter().cloned().chain(broken_cards).chain(unmet).collect()
    }

    /// Why the device cannot build the kernels that are selected for it. Copies alone would otherwise meet a requirement.
    fn missing_compiler(&self, device: &ProbedDevice) -> Option<String> {
        let languages = api_named(&device.info.api)?.languages;
        languages.iter().map(|language| language.capability().to_string()).find_map(|compiler| {
            let why = device.lacks(&compiler)?;
            let needs_it = |job: &Job| job.device.id == device.id && job.needs.capabilities.contains(&compiler);
            self.every_job().iter().any(needs_it).then(|| format!("cannot build the tests' kernels: it {why}"))
        })
    }

    /// An absent API gets a job if no device runs the variant, or with `every_absence` in any case.
    pub(super) fn expand(&self, selection: &Selection, every_absence: bool) -> Vec<Job> {
        let devices = self.devices_and_placeholders();
        let mut jobs = Vec::new();
        let seed = self.options.seed;
        let is_filtered = !selection.filters.is_empty() || !selection.skip.is_empty();
        for case in &self.suite.cases {
            for (index, variant) in case.variants.iter().enumerate().filter(|(_, it)| it.header.tier <= selection.tier)
            {
                let tests_on = |device| {
                    let peers = peers_of(device, variant, &devices).into_iter();
                    let named = peers.map(move |peer| (name_on(case, variant, device, peer.as_deref()), peer));
                    named.filter(|(name, _)| selection.wants(name))
                };
                // Stating needs may read a whole video stream, so the filters come first.
                if is_filtered && devices.iter().flat_map(|device| tests_on(device)).next().is_none() {
                    continue;
                }
                let mut has_device = false;
                for device in &devices {
                    if device.absent.is_some() && has_device && !every_absence {
                        break;
                    }
                    // A resumed run may name an API that this build does not know.
                    let needs =
                        api_named(&device.info.api).and_then(|api| variant.operation.needs_on(api, &device.info));
                    let Some(mut needs) = needs else { continue };
                    needs.missing_vector.take_if(|_| self.options.require_vectors);
                    let needs = Arc::new(needs);
                    has_device |= device.absent.is_none();
                    for (name, peer) in tests_on(device) {
                        let needs = needs.clone();
                        jobs.push(Job { name, case: case.clone(), index, device: device.clone(), peer, needs, seed });
                    }
                }
            }
        }
        jobs
    }
}

/// One entry for each test of the variant on `device`. A variant that takes a peer, and finds none, has one that skips.
pub(super) fn peers_of(
    device: &ProbedDevice,
    variant: &Variant,
    among: &[Arc<ProbedDevice>],
) -> Vec<Option<Arc<ProbedDevice>>> {
    let among = if variant.operation.traffic().is_some() { among } else { &[] };
    let peers: Vec<_> = among.iter().filter(|other| device.can_join(other)).cloned().map(Some).collect();
    if peers.is_empty() { vec![None] } else { peers }
}

/// The jobs of each variant in turn.
pub(super) fn by_variant(jobs: &[Job]) -> impl Iterator<Item = &[Job]> {
    jobs.chunk_by(|a, b| Arc::ptr_eq(&a.case, &b.case) && a.index == b.index)
}
