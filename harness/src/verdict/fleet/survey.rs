//! A fleet's results at one time, small enough to report.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::Fleet;
use super::peers::{Aspect, Group, Outlier, Peers};
use super::resources::{self, OddResource};
use crate::device::DeviceInfo;
use crate::results::{Run, Standing};
use crate::verdict::cause::Causes;
use crate::verdict::links::{Link, Links};

pub type Counts = BTreeMap<Standing, usize>;

#[derive(Default)]
pub struct Survey {
    /// Every machine's devices and problems. A large fleet keeps only the tests that matter most.
    pub run: Run,
    pub machines: Vec<String>,
    /// The machines on which no accelerator ran a test.
    pub idle_machines: Vec<String>,
    /// The machines that are further runs under a host name that another has too.
    pub namesakes: Vec<String>,
    /// How many different selections of cases were run.
    pub plans: usize,
    /// Of all tests, by device.
    pub counts: IndexMap<String, Counts>,
    /// Of all tests too.
    pub causes: Causes,
    pub groups: Vec<Group>,
    pub outliers: Vec<Outlier>,
    pub odd_resources: Vec<OddResource>,
    /// Of each machine that has an odd link, and of the first that has any.
    pub links: Vec<Links>,
}

impl Survey {
    pub fn of(fleet: &Fleet) -> anyhow::Result<Self> {
        let mut survey = Self::default();
        let mut peers = Peers::default();
        let mut plans = BTreeSet::new();
        fleet.each_run(|member, mut run| {
            peers.observe(&run);
            plans.insert(run.plan.clone());
            survey.count(&member.name, &run);
            survey.namesakes.extend(member.is_namesake.then(|| member.name.clone()));
            if !run.finished && fleet.members.len() > 1 {
                run.problems.push(format!("{}: the run is unfinished", member.name));
            }
            if run.tests.len() > fleet.listed_per_machine() {
                run.tests.retain(|test| !matches!(test.standing(), Standing::Passed | Standing::Skipped));
                run.tests.sort_by_key(|test| test.standing() != Standing::Failed);
                run.tests.truncate(fleet.listed_per_machine());
            }
            survey.add(&member.name, run);
            Ok(())
        })?;
        (survey.groups, survey.outliers) = peers.finish();
        Ok(Self { plans: plans.len(), odd_resources: resources::odd_ones(&survey.run.devices), ..survey })
    }

    fn count(&mut self, machine: &str, run: &Run) {
        for tests in run.tests.chunk_by(|a, b| a.device == b.device) {
            let counts = self.counts.entry(tests[0].device.clone()).or_default();
            tests.iter().for_each(|test| *counts.entry(test.standing()).or_default() += 1);
        }
        self.causes.absorb(Causes::among(&run.tests));
        let links = Links::of(run);
        if links.odd().next().is_some() || (self.links.is_empty() && !links.all.is_empty()) {
            self.links.push(links);
        }
        if !run.tested(DeviceInfo::is_accelerator) {
            self.idle_machines.push(machine.into());
        }
    }

    fn add(&mut self, machine: &str, run: Run) {
        if self.machines.is_empty() {
            self.run = run;
        } else {
            self.run.finished &= run.finished;
            self.run.planned += run.planned;
            self.run.seconds = self.run.seconds.max(run.seconds);
            self.run.started = run.started.min(self.run.started.clone());
            self.run.devices.extend(run.devices);
            self.run.problems.extend(run.problems);
            self.run.tests.extend(run.tests);
        }
        self.machines.push(machine.into());
    }

    pub fn odd_links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().flat_map(Links::odd)
    }

    pub fn total(&self, standing: Standing) -> usize {
        self.counts.values().filter_map(|counts| counts.get(&standing)).sum()
    }

    pub fn tests(&self) -> usize {
        self.counts.values().flat_map(Counts::values).sum()
    }

    /// Identical devices that give different bytes cannot all be sound, even if each is within tolerance.
    pub fn is_good(&self) -> bool {
        self.run.is_good() && self.outliers.iter().all(|outlier| outlier.aspect != Aspect::Output)
    }
}
