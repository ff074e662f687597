//! From a launch's keys to a [`Step`].

use super::keys::{KernelKeys, LaunchKeys};
use super::sizes::{DeviceSizes, Slot};
use crate::keys::{Mistake, Mistakes, Size};
use crate::text::suggest;
use crate::workload::{Argument, literal_name};
use crate::workload::{Data, Step};

/// What launches bring with them, beside their steps.
#[derive(Default)]
pub(super) struct Extras {
    pub literals: Vec<(String, Data)>,
    pub sizes: DeviceSizes,
}

/// `number` is the place of `own` in `[[launch]]`, if there is that table. `names` are those that `args` may use.
pub(super) fn read(
    number: Option<usize>,
    own: &LaunchKeys,
    shared: &KernelKeys,
    names: &[&str],
    extras: &mut Extras,
) -> Result<Step, Mistakes> {
    let mut mistakes = Mistakes::default();
    let at = &number.map_or("kernel".into(), |number| format!("launch.{number}"));
    let key = |key: &str, is_own: bool| format!("{}.{key}", if is_own { at } else { "kernel" });
    let missing =
        |key: &str| Mistake::new(at, format!("the key `{key}` is missing")).help(format!("add `{key} = ...`"));
    let entry = mistakes.note(own.entry.as_ref().or(shared.entry.as_ref()).ok_or_else(|| missing("entry")));
    let global = mistakes.note(own.global.as_ref().or(shared.global.as_ref()).ok_or_else(|| missing("global")));
    let args = mistakes.note(own.args.as_ref().or(shared.args.as_ref()).ok_or_else(|| missing("args")));
    let mut passed = Vec::new();
    for (index, argument) in args.into_iter().flatten().enumerate() {
        match argument {
            Argument::Name(name) if names.contains(&name.as_str()) => passed.push(name.clone()),
            Argument::Name(name) => {
                let message = format!("`{name}` is no input, output, scratch, local memory or sampler");
                mistakes
                    .add(key(&format!("args.{index}"), own.args.is_some()), message)
                    .advise(suggest(name, names.iter().copied()));
            }
            Argument::OfDevice(element, text) => {
                let name = literal_name(index, number);
                let at = key(&format!("args.{index}"), own.args.is_some());
                mistakes.note(extras.sizes.take(
                    &at,
                    &Size::OfDevice(text.clone()),
                    Slot::Value(name.clone(), *element),
                ));
                extras.literals.push((name.clone(), Data::cycle(*element, vec![1], vec![0])));
                passed.push(name);
            }
            Argument::Literal(data) => {
                passed.push(literal_name(index, number));
                extras.literals.push((literal_name(index, number), data.clone()));
            }
        }
    }
    let (Some(entry), Some(_), Some(_)) = (entry, global, args) else { return Err(mistakes) };
    let number = number.unwrap_or(0);
    let mut sizes = |name: &'static str, own: &Option<Vec<Size>>, shared: &Option<Vec<Size>>| {
        let take = |(axis, size)| {
            let at = key(&format!("{name}.{axis}"), own.is_some());
            mistakes.note(extras.sizes.take(&at, size, Slot::Launch { step: number, key: name, axis })).unwrap_or(1)
        };
        Some(own.as_ref().or(shared.as_ref())?.iter().enumerate().map(take).collect::<Vec<_>>())
    };
    let step = Step {
        entry: entry.clone(),
        global: sizes("global", &own.global, &shared.global).unwrap_or_default(),
        local: sizes("local", &own.local, &shared.local),
        offset: sizes("offset", &own.offset, &shared.offset),
        args: passed,
        times: own.times.unwrap_or(1),
    };
    if let Err((name, message)) = step.check_sizes() {
        let is_own = match name {
            "global" => own.global.is_some(),
            "local" => own.local.is_some(),
            _ => own.offset.is_some(),
        };
        mistakes.add(key(name, is_own), message);
    } else if !step.is_uniform() && !shared.non_uniform && !extras.sizes.has_launch(number) {
        let message = format!("`local` does not divide `global`, which is {:?}", step.global);
        mistakes
            .add(key("local", own.local.is_some()), message)
            .advise("if that is meant, add `non_uniform = true` to [kernel]");
    }
    if step.times == 0 {
        mistakes.add(key("times", true), "a launch runs at least once");
    }
    mistakes.finish().map(|()| step)
}
