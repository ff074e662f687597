//! A copy made as many calls, by several host threads at once.

use std::sync::Barrier;

use crate::device::Result;

#[derive(Clone, Copy)]
pub struct Pieces {
    /// Of each piece but the last.
    pub bytes: usize,
    pub threads: usize,
}

impl Pieces {
    /// Where each piece of `size` bytes starts, and its length.
    pub fn of(self, size: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..size).step_by(self.bytes).map(move |at| (at, self.bytes.min(size - at)))
    }

    /// Deals the pieces to the threads in turn, so that neighbours run at the same time.
    pub fn each<Piece: Send>(
        self,
        mut pieces: impl Iterator<Item = Piece>,
        call: impl Fn(Piece) -> Result<()> + Sync,
    ) -> Result<()> {
        if self.threads == 1 {
            return pieces.try_for_each(call);
        }
        let mut shares: Vec<_> = (0..self.threads).map(|_| Vec::new()).collect();
        pieces.enumerate().for_each(|(number, piece)| shares[number % self.threads].push(piece));
        let start = Barrier::new(self.threads);
        let run = |share: Vec<Piece>| {
            start.wait();
            share.into_iter().try_for_each(&call)
        };
        std::thread::scope(|scope| {
            let running: Vec<_> = shares.into_iter().map(|share| scope.spawn(move || run(share))).collect();
            running.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Mutex;

    use super::*;
    use crate::device::Error;

    #[test]
    fn every_piece_is_made_once_and_every_thread_takes_part() {
        let pieces = Pieces { bytes: 4, threads: 3 };
        let made = Mutex::new(Vec::new());
        let note = |piece| {
            made.lock().unwrap().push((piece, std::thread::current().id()));
            Ok(())
        };
        pieces.each(pieces.of(14), note).unwrap();
        let (mut made, threads): (Vec<_>, HashSet<_>) = made.into_inner().unwrap().into_iter().unzip();
        made.sort();
        assert_eq!((made, threads.len()), (vec![(0, 4), (4, 4), (8, 4), (12, 2)], 3));
    }

    #[test]
    fn a_refusal_in_any_thread_is_the_result() {
        let refuse_last = |piece| if piece == 5 { Err(Error::Refused("no".into())) } else { Ok(()) };
        assert!(Pieces { bytes: 1, threads: 3 }.each(0..6, refuse_last).is_err());
    }
}
