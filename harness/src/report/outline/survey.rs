//! The outline of a run or a fleet.

use super::{Category, Entry, Outline, Table, Tone, devices, links, tally};
use crate::report::causes::Sorted;
use crate::results::Standing;
use crate::text::{count, some_of};
use crate::verdict::fleet::peers::{Aspect, Group, Outlier};
use crate::verdict::fleet::survey::Survey;
use crate::verdict::gate::stack;
use crate::verdict::gate::stack::UNKNOWN;

/// A page shows the links of no more machines than this.
const MATRICES: usize = 8;

const STANDINGS: [(Standing, &str, Tone); 5] = [
    (Standing::Failed, "failed", Tone::Bad),
    (Standing::KnownFailure, "known to fail", Tone::Warning),
    (Standing::NowPasses, "passed though listed", Tone::News),
    (Standing::Passed, "passed", Tone::Good),
    (Standing::Skipped, "skipped", Tone::Quiet),
];

impl<'a> Outline<'a> {
    pub fn of_survey(survey: &'a Survey) -> Self {
        let run = &survey.run;
        let standings: Vec<_> = STANDINGS.into_iter().filter(|(standing, ..)| survey.total(*standing) > 0).collect();
        let entries = run.tests.iter().map(|test| Entry {
            kind: standings.iter().position(|(standing, ..)| *standing == test.standing()).unwrap_or(0),
            device: &test.device,
            test,
            sides: [None, None],
            remarks: Vec::new(),
        });
        let kinds = standings.iter().map(|&(standing, name, tone)| Category {
            name: name.into(),
            tone,
            count: survey.total(standing),
            is_listed: standing == Standing::NowPasses,
        });
        let points = points(survey);
        let (verdict, tone) = if !survey.is_good() {
            ("Failed", Tone::Bad)
        } else if survey.idle_machines == survey.machines {
            ("No accelerator was tested", Tone::Warning)
        } else if survey.total(Standing::KnownFailure) > 0 {
            ("Passed apart from known defects", Tone::Warning)
        } else if points.is_empty() {
            ("Passed", Tone::Good)
        } else {
            ("Passed with warnings", Tone::Warning)
        };
        let (machines, timing) = match &survey.machines[..] {
            [_] => (run.machine.hostname.clone(), crate::report::timing::table(run)),
            machines => (count(machines.len(), "machine"), String::new()),
        };
        Self {
            verdict,
            tone,
            subject: format!("{machines}, {}, started {}", count(run.devices.len(), "device"), run.started),
            points,
            causes: Sorted::of_run(&survey.causes),
            tables: tables(survey),
            entries: entries.collect(),
            kinds: kinds.collect(),
            paired: false,
            timing,
        }
    }
}

fn points(survey: &Survey) -> Vec<(Tone, String)> {
    let run = &survey.run;
    let unfinished =
        (!run.finished).then(|| format!("unfinished: {} of {} tests have a result", survey.tests(), run.planned));
    let mut points: Vec<_> = unfinished.iter().chain(&run.problems).map(|text| (Tone::Bad, text.clone())).collect();
    let mut odd_links: Vec<_> =
        survey.odd_links().map(|link| (links::tone(link), format!("odd link: {link}"))).collect();
    odd_links.sort_by_key(|(tone, _)| *tone);
    points.extend(odd_links);
    for Outlier { device, aspect, tests, example } in &survey.outliers {
        let (tone, aspect) = match aspect {
            Aspect::Output => (Tone::Bad, "output"),
            Aspect::Status => (Tone::Warning, "status"),
            Aspect::Speed => (Tone::Warning, "speed"),
        };
        points
            .push((tone, format!("odd one out: {device} differs in {aspect} in {}; {example}", count(*tests, "test"))));
    }
    points.extend(survey.odd_resources.iter().map(|odd| (Tone::Warning, format!("odd one out: {odd}"))));
    if !survey.idle_machines.is_empty() && survey.idle_machines != survey.machines {
        points.push((Tone::Warning, format!("no accelerator was tested on {}", some_of(&survey.idle_machines, 8))));
    }
    if !survey.namesakes.is_empty() {
        let names = some_of(&survey.namesakes, 8);
        points.push((Tone::Warning, format!("further runs under one host name count apart: {names}")));
    }
    if survey.plans > 1 {
        points.push((Tone::Warning, format!("the machines ran {} different selections of cases", survey.plans)));
    }
    points
}

fn tables(survey: &Survey) -> Vec<Table> {
    let run = &survey.run;
    let counts = |id: &String, standing| survey.counts.get(id).and_then(|counts| counts.get(&standing)).copied();
    let mut worst_first: Vec<_> = run.devices.iter().collect();
    worst_first.sort_by_key(|device| std::cmp::Reverse(counts(&device.id, Standing::Failed)));
    let results = worst_first.iter().map(|device| {
        let tests =
            tally(STANDINGS.into_iter().filter_map(|(standing, name, _)| Some((counts(&device.id, standing)?, name))));
        vec![device.id.clone(), devices::model(device), device.info.driver.clone(), tests]
    });
    let machine = (survey.machines.len() == 1).then(|| devices::fact_rows("machine", &[stack::of_machine(run)]));
    let stacks =
        worst_first.iter().take(devices::DESCRIBED).flat_map(|device| devices::stack_rows(&device.id, &[Some(device)]));
    let has_peers = survey.machines.len() > 1 || survey.groups.iter().any(|group| group.devices.len() > 1);
    let groups = survey.groups.iter().filter(|_| has_peers).map(|group| group_row(group, &survey.groups));
    let mut tables = vec![
        Table::new("Devices by model and stack", &["Count", "Model", "Stack", "Devices"], groups),
        Table::new("Devices", &["Device", "Model", "Driver", "Tests"], results),
    ];
    tables.extend(survey.links.iter().take(MATRICES).map(links::matrix));
    tables.extend([
        Table::new("The stack in full", &["Where", "What", "Value"], machine.into_iter().flatten().chain(stacks))
            .detail(),
        devices::health(worst_first.iter().map(|device| (device.id.clone(), *device))),
    ]);
    tables
}

/// Names the driver, and what else tells this group from others of its model.
fn group_row(Group { model, devices }: &Group, all: &[Group]) -> Vec<String> {
    let same_model =
        || all.iter().map(|other| &other.model).filter(|other| (&other.api, &other.name) == (&model.api, &model.name));
    let distinctive =
        model.stack.iter().filter(|(name, version)| same_model().any(|other| other.stack.get(*name) != Some(version)));
    let stack: String =
        distinctive.map(|(name, version)| format!(", {name} {}", version.as_deref().unwrap_or(UNKNOWN))).collect();
    let stack = format!("{} {}{stack}", model.api, model.driver);
    vec![devices.len().to_string(), model.name.clone(), stack, some_of(devices, 3)]
}
