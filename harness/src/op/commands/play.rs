//! Has a device take a script's steps, and judges each reply.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::attempt::{
    Amount, Attempt, Contents, Expected, Fault, Kind, Line, Mismatches, Repetition, Returned, Script, Tolerance,
    differing, outside,
};
use crate::device::commands::{Commands, Progress, Refusal, Reply, Session};

const POLLING_INTERVAL: Duration = Duration::from_millis(1);

/// Plays the scripts in turn, until one fails.
pub fn rounds(device: &dyn Commands, scripts: &[Script], plan: Repetition, attempt: &mut Attempt) -> Result<(), Fault> {
    let mut warm = 0;
    for (round, script) in scripts.iter().cycle().take(plan.rounds).enumerate() {
        play(device, script, attempt).map_err(|fault| match round {
            0 => fault,
            _ => fault.noting(format!("in round {} of {}", round + 1, plan.rounds)),
        })?;
        if plan.leak_limit.is_some() && round + 1 == Repetition::WARMING_ROUNDS {
            warm = device.bytes_in_use()?;
        }
    }
    let Some(limit) = plan.leak_limit else { return Ok(()) };
    let kept = device.bytes_in_use()?.saturating_sub(warm);
    let rounds = plan.rounds - Repetition::WARMING_ROUNDS;
    let leak = || format!("memory in use grew by {kept} bytes over {rounds} rounds, and the case allows {limit}");
    if kept > limit { Err(Fault::misbehaviour(leak())) } else { Ok(()) }
}

/// A wrong answer does not end the list, so that a known one hides no other.
fn play(device: &dyn Commands, script: &Script, attempt: &mut Attempt) -> Result<(), Fault> {
    let mut player = Player { session: device.start(&script.scene)?, answers: HashMap::new(), attempt };
    let mut outcomes = Vec::new();
    for (place, line) in script.lines.iter().enumerate() {
        let outcome = player.take(place, line).map_err(|fault| fault.within(&line.title));
        let can_go_on = |fault: &Fault| fault.is_wrong_answer() && fault.kind() != Some(Kind::BuildError);
        let is_last = outcome.as_ref().is_err_and(|fault| !can_go_on(fault));
        outcomes.push(outcome);
        if is_last {
            break;
        }
    }
    Fault::gather(outcomes)
}

struct Player<'a, 'b> {
    session: Box<dyn Session + 'a>,
    /// The numbers that queries have given.
    answers: HashMap<usize, u64>,
    attempt: &'a mut Attempt<'b>,
}

impl Player<'_, '_> {
    fn take(&mut self, place: usize, Line { step, expected, .. }: &Line) -> Result<(), Fault> {
        let start = Instant::now();
        let mut reply = self.session.take(place, step);
        while let (Expected::Progress { patience, .. }, Ok(Reply::Progress(Progress::Pending))) = (expected, &reply)
            && start.elapsed() < *patience
        {
            std::thread::sleep(POLLING_INTERVAL);
            reply = self.session.take(place, step);
        }
        match (expected, reply) {
            (Expected::Success, Ok(_)) | (Expected::Anything, Ok(_) | Err(Refusal { status: Some(_), .. })) => Ok(()),
            (Expected::Refusal(statuses), Ok(_)) => differs(statuses.join(" or "), "success"),
            (Expected::Refusal(statuses), Err(Refusal { status: Some(status), .. })) => {
                if statuses.contains(&status) {
                    Ok(())
                } else {
                    differs(statuses.join(" or "), status)
                }
            }
            (_, Err(refusal)) => Err(refusal.error.into()),
            (Expected::Progress { is, .. }, Ok(Reply::Progress(got))) => {
                if got == *is {
                    Ok(())
                } else {
                    differs(is, got)
                }
            }
            (Expected::Text(text), Ok(Reply::Text(got))) => {
                if got == *text {
                    Ok(())
                } else {
                    differs(format!("{text:?}"), format!("{got:?}"))
                }
            }
            (Expected::Number { is, at_least }, Ok(Reply::Number(got))) => self.number(place, got, *is, *at_least),
            (Expected::Contents(contents), Ok(Reply::Bytes(bytes))) => self.contents(contents, bytes),
            (_, Ok(_)) => Err(Fault::Error("the back end gave another kind of reply".into())),
        }
    }

    fn number(&mut self, place: usize, got: u64, is: Option<Amount>, at_least: Option<Amount>) -> Result<(), Fault> {
        self.answers.insert(place, got);
        let value = |amount| match amount {
            Amount::Fixed(number) => number,
            Amount::Answer(place) => self.answers[&place],
        };
        match (is.map(value), at_least.map(value)) {
            (Some(wanted), _) if got != wanted => differs(wanted, got),
            (_, Some(least)) if got < least => differs(format!("at least {least}"), got),
            _ => Ok(()),
        }
    }

    fn contents(&mut self, expected: &Contents, mut bytes: Vec<u8>) -> Result<(), Fault> {
        let Contents { name, elements, before, guard: written } = expected;
        let (payload, guard) = bytes.split_at_mut(elements.bytes.len());
        let element_size = elements.element.size();
        self.attempt.returned(Returned { name, payload, guard, element_size, before: &|at| before[at] });

        let mut stray = Mismatches::among(guard.len(), "byte");
        for at in differing(written, guard) {
            stray.add_byte(at, written[at], guard[at], || outside(at, &(0..0)));
        }
        let is_as_at_first = |index| elements.element.load(payload, index) == elements.element.load(before, index);
        let remark = |index| is_as_at_first(index).then(|| "as it began".into());
        let values = Tolerance::default().check(self.attempt, name, elements, payload, &remark);
        if values.is_err() {
            self.attempt.save(&format!("{name}.actual.bin"), payload);
        }
        Fault::gather([values, stray.verdict(Kind::StrayWrite, name)])
    }
}

fn differs(expected: impl std::fmt::Display, got: impl std::fmt::Display) -> Result<(), Fault> {
    Err(Fault::misbehaviour(format!("expected {expected}, got {got}")).counting(1))
}
