//! From a launch's keys to a [`Step`].

use super::keys::{KernelKeys, LaunchKeys};
use crate::keys::{Mistake, Mistakes};
use crate::text::suggest;
use crate::workload::Step;

/// `at` is where `own` stands in the case. `names` are those that `args` may use.
pub(super) fn read(at: &str, own: &LaunchKeys, shared: &KernelKeys, names: &[&str]) -> Result<Step, Mistakes> {
    let mut mistakes = Mistakes::default();
    let key = |key: &str, is_own: bool| format!("{}.{key}", if is_own { at } else { "kernel" });
    let missing =
        |key: &str| Mistake::new(at, format!("the key `{key}` is missing")).help(format!("add `{key} = ...`"));
    let entry = mistakes.note(own.entry.as_ref().or(shared.entry.as_ref()).ok_or_else(|| missing("entry")));
    let global = mistakes.note(own.global.as_ref().or(shared.global.as_ref()).ok_or_else(|| missing("global")));
    let args = mistakes.note(own.args.as_ref().or(shared.args.as_ref()).ok_or_else(|| missing("args")));
    for (index, name) in args.into_iter().flatten().enumerate().filter(|(_, name)| !names.contains(&name.as_str())) {
        let message = format!("`{name}` is no input, output, local memory or sampler");
        mistakes
            .add(key(&format!("args.{index}"), own.args.is_some()), message)
            .advise(suggest(name, names.iter().copied()));
    }
    let (Some(entry), Some(global), Some(args)) = (entry, global, args) else { return Err(mistakes) };
    let step = Step {
        entry: entry.clone(),
        global: global.clone(),
        local: own.local.clone().or_else(|| shared.local.clone()),
        offset: own.offset.clone().or_else(|| shared.offset.clone()),
        args: args.clone(),
        times: own.times.unwrap_or(1),
    };
    if let Err((name, message)) = step.check_sizes() {
        let is_own = match name {
            "global" => own.global.is_some(),
            "local" => own.local.is_some(),
            _ => own.offset.is_some(),
        };
        mistakes.add(key(name, is_own), message);
    } else if !step.is_uniform() && !shared.non_uniform {
        let message = format!("`local` does not divide `global`, which is {global:?}");
        mistakes
            .add(key("local", own.local.is_some()), message)
            .advise("if that is meant, add `non_uniform = true` to [kernel]");
    }
    if step.times == 0 {
        mistakes.add(key("times", true), "a launch runs at least once");
    }
    mistakes.finish().map(|()| step)
}
