//! The calls that one launch makes: their arguments as the kernel reads them, and what each must return.

use super::expected::Expected;
use super::form::{Form, Slot};
use super::keys::Magnitudes;
use super::samples::{edges, random_value};
use super::source::GROUP;
use crate::attempt::Fault;
use crate::tensor::RandomStream;

/// Up to this many values in a row, every combination of edge values is tried.
const COMBINED: usize = 4;

/// See [`Form`] for what a row is.
#[derive(Clone)]
pub struct Row {
    pub values: Vec<u64>,
    pub expected: Vec<Expected>,
}

pub struct Calls<'a> {
    pub form: &'a Form,
    /// Work-items: whole groups, filled by repeating rows, so that every result is checked.
    pub items: usize,
    pub arguments: Vec<u8>,
    rows: Vec<Row>,
    /// Indices into `rows`, for one work-item after another.
    order: Vec<usize>,
}

impl<'a> Calls<'a> {
    pub fn choose(form: &'a Form, samples: usize, magnitudes: Magnitudes, seed: u64) -> Result<Self, Fault> {
        let mut random = RandomStream::new(seed);
        let columns = form.columns(&form.arguments);
        let per_item = form.rows_per_item();
        let defined = |values: Vec<u64>| Some(Row { expected: form.expected(&values)?, values });
        let mut rows: Vec<_> = edge_rows(&columns, &mut random).into_iter().filter_map(defined).collect();
        let edge_count = rows.len();
        // In a scalar-and-vector form, the rows of a work-item agree on the scalars.
        let scalars: Vec<_> = (0..columns.len()).filter(|column| per_item > 1 && columns[*column].lanes == 1).collect();
        let mut last = Vec::new();
        for _ in 0..32 * samples {
            let drawn = rows.len() - edge_count;
            if drawn == samples {
                break;
            }
            let mut values = match &form.draw {
                Some(draw) if random.below(3) > 0 => draw(&mut random),
                _ => columns.iter().map(|slot| random_value(&mut random, *slot)).collect(),
            };
            if drawn % per_item > 0 {
                scalars.iter().for_each(|column| values[*column] = last[*column]);
            }
            last.clone_from(&values);
            let row = defined(values);
            if let (None, Some(before), 1..) = (&row, rows.last(), drawn % per_item) {
                // With these scalars, few other rows may be defined, so the one before is sometimes repeated.
                rows.extend((random.below(8) == 0).then(|| before.clone()));
            }
            rows.extend(row);
        }
        if rows.is_empty() {
            let why = "no argument is left for which the result is defined";
            return Err(Fault::Error(format!("{}\n  {why}", form.title())));
        }

        let mut alike: Vec<_> = (0..rows.len()).collect();
        let magnitude = |row: &usize| columns[0].element.to_f64(rows[*row].values[0]).abs().to_bits();
        alike[edge_count..].sort_by_cached_key(magnitude);
        let mut mixed = alike.clone();
        mixed.sort_by_cached_key(|_| random.word());
        // Scalars keep the edge values first, so that a failure shows the plainest ones.
        if per_item > 1 {
            alike.sort_by_cached_key(magnitude);
        }
        let sequences = match magnitudes {
            Magnitudes::Alike => vec![alike],
            Magnitudes::Mixed => vec![mixed],
            Magnitudes::Both => vec![alike, mixed],
        };
        let mut order = Vec::new();
        let shared = |row: &usize| scalars.iter().map(|column| rows[*row].values[*column]).collect::<Vec<_>>();
        for mut sequence in sequences {
            sequence.sort_by_cached_key(shared);
            for run in sequence.chunk_by(|a, b| shared(a) == shared(b)) {
                order.extend(run);
                order.resize(order.len().next_multiple_of(per_item), run[run.len() - 1]);
            }
        }
        let items = (order.len() / per_item).next_multiple_of(GROUP);
        let order = order.iter().copied().cycle().take(items * per_item).collect();
        let mut calls = Self { form, items, arguments: Vec::new(), rows, order };
        calls.arguments = calls.pack();
        Ok(calls)
    }

    /// The row that holds `lane` of `slots[index]` for a work-item, and the column in it.
    fn locate(&self, slots: &[Slot], index: usize, item: usize, lane: usize) -> (&Row, usize) {
        if self.form.lanes_are_independent {
            return (&self.rows[self.order[item * self.form.rows_per_item() + lane]], index);
        }
        (&self.rows[self.order[item]], slots[..index].iter().map(|slot| slot.lanes).sum::<usize>() + lane)
    }

    pub fn argument(&self, index: usize, item: usize, lane: usize) -> u64 {
        let (row, column) = self.locate(&self.form.arguments, index, item, lane);
        row.values[column]
    }

    pub fn expected(&self, index: usize, item: usize, lane: usize) -> &Expected {
        let (row, column) = self.locate(&self.form.results, index, item, lane);
        &row.expected[column]
    }

    pub fn result_bytes(&self) -> usize {
        self.items * self.form.results.iter().map(|slot| slot.bytes()).sum::<usize>()
    }

    fn pack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (index, slot) in self.form.arguments.iter().enumerate() {
            for at in 0..self.items * slot.lanes {
                let bits = self.argument(index, at / slot.lanes, at % slot.lanes);
                bytes.extend_from_slice(&bits.to_le_bytes()[..slot.element.size()]);
            }
        }
        bytes
    }
}

fn edge_rows(columns: &[Slot], random: &mut RandomStream) -> Vec<Vec<u64>> {
    let edges: Vec<_> = columns.iter().map(|slot| edges(*slot, columns.len())).collect();
    if columns.len() > COMBINED {
        let alike = (0..edges[0].len()).map(|index| edges.iter().map(|values| values[index % values.len()]).collect());
        return alike.chain((0..64).map(|_| edges.iter().map(|values| random.pick(values)).collect())).collect();
    }
    let mut rows = vec![Vec::new()];
    for values in &edges {
        rows = rows.iter().flat_map(|row| values.iter().map(move |value| [row, &[*value][..]].concat())).collect();
    }
    rows
}
