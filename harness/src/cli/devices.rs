//! `proofmark devices`

use std::path::PathBuf;

use super::Exit;
use crate::report::summary;
use crate::run::config::Config;
use crate::run::{Inventory, ProbedDevice, aliases};
use crate::text::{indent, say, warn};
use crate::verdict::gate::stack;

#[derive(clap::Args)]
pub struct Args {
    /// Print a list of devices as results.json has them, with every extension
    #[arg(long)]
    json: bool,
    /// The runner's settings [default: PROOFMARK_CONFIG, or ./proofmark.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let config = Config::load(args.config.as_deref())?;
    let inventory = Inventory::probe(&config, &[]);
    if args.json {
        say(serde_json::to_string_pretty(&inventory.devices.iter().map(|device| device.record()).collect::<Vec<_>>())?);
    } else {
        inventory.devices.iter().for_each(|device| {
            say(format!("{}\n{}", summary::describe(&device.record()), indent(&details(device).join("\n"), "  ")))
        });
        inventory.absent.iter().for_each(|(api, why)| say(format!("{api}: no device\n{}", indent(why, "  "))));
    }
    // This command is how the right ids are found, so it only warns.
    aliases::mistakes(&config, &inventory.devices).iter().for_each(|mistake| warn(format!("warning: {mistake}")));
    let broken_cards = inventory.devices.iter().filter(|device| !device.info.is_busy()).filter_map(|it| it.obstacle());
    Ok(Exit::after_printing(&inventory.broken.iter().cloned().chain(broken_cards).collect::<Vec<_>>()))
}

fn details(device: &ProbedDevice) -> Vec<String> {
    let info = &device.info;
    let is_extension = |name: &&String| name.starts_with("cl_") || name.starts_with("__");
    let (extensions, plain): (Vec<_>, Vec<_>) = info.capabilities.iter().partition(is_extension);
    let mut capabilities: Vec<_> = plain.into_iter().cloned().collect();
    if !extensions.is_empty() {
        capabilities.push(format!("and {} extensions and features (see --json)", extensions.len()));
    }
    let stack = info.stack.iter().map(|(part, version)| format!("{part} {}", version.as_deref().unwrap_or("unknown")));
    let resources = info.resources.iter().map(|(name, amount)| format!("{name} {}", stack::amount(*amount)));
    let lists = [
        ("compute mode", Vec::from_iter(info.exclusive_process.then(|| "exclusive process".into()))),
        ("alias of", Vec::from_iter((device.id != device.plain_id).then(|| device.plain_id.clone()))),
        ("identity", info.identity.iter().map(|(kind, value)| format!("{kind} {value}")).collect()),
        ("stack", stack.collect()),
        ("links and limits", resources.collect()),
        ("capabilities", capabilities),
    ];
    let filled = lists.into_iter().filter(|(_, items)| !items.is_empty());
    let lines = filled.map(|(title, items)| format!("{title}: {}", items.join(", ")));
    lines.chain(info.missing.iter().map(|(capability, why)| format!("no {capability}: {why}"))).collect()
}
