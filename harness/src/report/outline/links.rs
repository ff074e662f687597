//! The matrix of a machine's links.

use super::{Table, Tone};
use crate::results::Status;
use crate::verdict::links::{Link, Links};

pub fn tone(link: &Link) -> Tone {
    match link.status {
        status if status.is_failure() => Tone::Bad,
        Status::Pass if link.oddity.is_some() => Tone::Warning,
        Status::Pass => Tone::Good,
        _ => Tone::Quiet,
    }
}

/// A row for each sender, and a column for each receiver.
pub fn matrix(links: &Links) -> Table {
    let header: Vec<_> = ["From, to"].into_iter().chain(links.devices.iter().map(String::as_str)).collect();
    let mut table = Table { is_wide: true, ..Table::new("Links between devices", &header, std::iter::empty()) };
    for (row, from) in links.devices.iter().enumerate() {
        let mut cells = vec![from.clone()];
        for link in links.devices.iter().map(|to| links.between(from, to)) {
            table.tones.extend(link.map(|link| ([row, cells.len()], tone(link))));
            cells.push(link.map_or("–".into(), cell));
        }
        table.rows.push(cells);
    }
    table
}

fn cell(link: &Link) -> String {
    let text = link
        .gbps
        .filter(|_| link.status == Status::Pass)
        .map_or(link.status.to_string(), |gbps| format!("{gbps:.1} GB/s"));
    if tone(link) == Tone::Warning { format!("{text} (odd)") } else { text }
}
