//! The machine that the stand-in plays, and what has happened to its cards.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    pub cards: Vec<Card>,
    #[serde(default)]
    pub links: Vec<FaultyLink>,
    /// As `cuDriverGetVersion` gives it; 13.0 by default.
    pub cuda: Option<i32>,
    /// What `cuInit` returns.
    #[serde(default)]
    pub init_status: u32,
    /// A copy within a card waits until every card has begun one.
    #[serde(default)]
    pub copies_meet: bool,
    /// How long a copy within a card takes, at least.
    #[serde(default)]
    pub copy_milliseconds: u64,
    /// A process that opens another's buffer gets a copy of it, which is a fault.
    #[serde(default)]
    pub imports_are_copies: bool,
    /// The most entries in a batch of cuFile's.
    pub batch_limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Card {
    /// Tells it from the card that another node has in the same slot.
    pub serial: u8,
    pub architecture: i32,
    pub is_integrated: bool,
    /// A `CUcomputemode`.
    pub mode: i32,
    /// What making a context returns, as when another program holds the card.
    pub context_status: u32,
    /// The card is in MIG mode, and CUDA shows this instance of it.
    pub mig_instance: Option<u32>,
    pub pcie_width: u32,
    /// Under load. An idle card falls back to the first.
    pub pcie_generation: u32,
    pub nvlinks: u32,
    pub fabric_state: u8,
    pub watts: u32,
    /// It fell off the bus before the run.
    pub is_lost: bool,
    /// ECC errors from before the run.
    pub old_errors: u64,
    /// What each copy within the card brings about.
    pub on_copy: Vec<Mishap>,
}

impl Default for Card {
    fn default() -> Self {
        Self {
            serial: 0,
            architecture: 90,
            is_integrated: false,
            mode: 0,
            context_status: 0,
            mig_instance: None,
            pcie_width: 16,
            pcie_generation: 5,
            nvlinks: 18,
            fabric_state: 3,
            watts: 700,
            is_lost: false,
            old_errors: 0,
            on_copy: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mishap {
    Xid {
        number: u64,
        instance: Option<u32>,
    },
    EccError,
    LinkRecovery,
    LinkGoesDown,
    /// Every later call in the process returns this status.
    Sticky(u32),
    FallsOffTheBus,
    /// No harm: it only shows that the copy has begun.
    Arrival,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FaultyLink {
    pub from: usize,
    pub to: usize,
    pub fault: LinkFault,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkFault {
    /// Like the next two, only where peer access is on. Without it, copies go through the host.
    Corrupts,
    Hangs,
    Slow,
    NoAccess,
}

pub static NODE: LazyLock<Node> =
    LazyLock::new(|| serde_json::from_slice(&fs::read(file("node.json")).unwrap()).unwrap());

pub fn file(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("STAND_IN_NODE").expect("STAND_IN_NODE names the node's folder")).join(name)
}

pub fn link_has(from: usize, to: usize, fault: LinkFault) -> bool {
    NODE.links.iter().any(|link| (link.from, link.to, link.fault) == (from, to, fault))
}

pub fn record(card: usize, mishap: Mishap) {
    let mut history = File::options().create(true).append(true).open(file(&format!("history-{card}"))).unwrap();
    history.write_all((serde_json::to_string(&mishap).unwrap() + "\n").as_bytes()).unwrap();
}

pub fn history(card: usize) -> Vec<Mishap> {
    let text = fs::read_to_string(file(&format!("history-{card}"))).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

pub fn is_lost(card: usize) -> bool {
    let Card { is_lost, on_copy, .. } = &NODE.cards[card];
    *is_lost || (on_copy.contains(&Mishap::FallsOffTheBus) && history(card).contains(&Mishap::FallsOffTheBus))
}

/// A MIG instance has a UUID of its own.
pub fn uuid(card: usize, of_instance: bool) -> [u8; 16] {
    let mut uuid = [0x11; 16];
    uuid[..3].copy_from_slice(&[card as u8, NODE.cards[card].serial, of_instance.into()]);
    uuid
}

/// No real machine has this domain, so nothing in sysfs is taken for the card.
pub fn pci_address(card: usize) -> String {
    format!("fffe:{:02x}:00.0", card + 1)
}
