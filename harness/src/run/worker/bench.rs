//! A worker's open device, and the tests that it runs there.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use crate::attempt::sabotage::{Corruption, Saboteur};
use crate::attempt::{Attempt, Fault, Golden};
use crate::backend;
use crate::device::Device;
use crate::results::Status;
use crate::run::protocol::{Opening, Order, Outcome, Purpose};
use crate::suite::{Case, Variant};

const KEPT_CASES: usize = 8;

pub struct Bench {
    api: &'static crate::device::Api,
    device: Box<dyn Device>,
    opening: Opening,
    recent: VecDeque<Rc<Case>>,
}

impl Bench {
    pub fn open(opening: Opening) -> Result<Self, String> {
        let backend = backend::named(&opening.device.info.api).ok_or("this build has no such API")?;
        let wanted = &opening.device;
        let open = || -> crate::device::Result<_> {
            if (backend.count)()? <= wanted.index {
                return Err(crate::device::Error::Refused("the driver no longer lists it".into()));
            }
            let device = (backend.open)(wanted.index)?;
            Ok((device.signature()?, device))
        };
        match open().map_err(|error| error.to_string())? {
            (signature, device) if signature == wanted.signature => {
                Ok(Self { api: &backend.api, device, opening, recent: VecDeque::new() })
            }
            (signature, _) => Err(format!("another device has taken its place: {signature}")),
        }
    }

    pub fn carry_out(&mut self, order: &Order) -> Outcome {
        let case = match self.case(order) {
            Ok(case) => case,
            Err(message) => return Outcome::of(Status::Error, message),
        };
        let Some(variant) =
            case.variants.get(order.variant).filter(|variant| case.fingerprint(variant) == order.fingerprint)
        else {
            return Outcome::of(
                Status::Error,
                format!("{} or one of its files changed during the run", case.file.place),
            );
        };
        let (outcome, saboteur) = self.attempt(order, &case, variant, None);
        match (order.purpose, outcome.status) {
            (Purpose::Selftest, Status::Pass) => self.selftest(order, &case, variant, &saboteur),
            _ => outcome,
        }
    }

    fn case(&mut self, order: &Order) -> Result<Rc<Case>, String> {
        if let Some(case) = self.recent.iter().find(|case| case.file == order.file) {
            return Ok(case.clone());
        }
        let case =
            Rc::new(Case::load(order.file.clone(), &self.opening.options).map_err(|mistakes| mistakes.to_string())?);
        self.recent.truncate(KEPT_CASES - 1);
        self.recent.push_front(case.clone());
        Ok(case)
    }

    fn attempt(
        &self,
        order: &Order,
        case: &Case,
        variant: &Variant,
        sabotage: Option<(Corruption, String)>,
    ) -> (Outcome, Saboteur) {
        let mut attempt =
            Attempt::new(self.api, &self.opening.device.info, &self.opening.settings, &order.name, &order.fingerprint);
        attempt.monitor = Some(&backend::nvml::Clocks);
        attempt.golden = match (order.purpose, case.goldens.current(&variant.name, &order.fingerprint)) {
            (Purpose::Bless, _) => Golden::Blessing,
            (_, Ok(digests)) if variant.operation.uses_golden() => Golden::Expected(digests),
            _ => Golden::Unused,
        };
        attempt.timing = variant.timing().filter(|_| order.purpose == Purpose::Test);
        (attempt.brief, attempt.seed, attempt.saboteur.plan) = (order.brief, order.seed, sabotage);

        let ran = catch_unwind(AssertUnwindSafe(|| variant.operation.run(&*self.device, &mut attempt)));
        let panicked = ran.is_err();
        let verdict = attempt
            .conclude(ran.unwrap_or_else(|_| Err(Fault::Error("proofmark itself failed; please report this".into()))));
        if order.purpose == Purpose::Bless {
            attempt.evidence.digests = attempt.blessed_digests();
        }
        let outcome = Outcome {
            status: verdict.as_ref().map_or_else(Fault::status, |()| Status::Pass),
            spoils_worker: panicked || verdict.as_ref().is_err_and(Fault::spoils_worker),
            message: verdict.err().map(|fault| fault.to_string()),
            evidence: attempt.evidence,
        };
        (outcome, attempt.saboteur)
    }

    /// A pass whose notes are the corruptions that went unnoticed.
    fn selftest(&self, order: &Order, case: &Case, variant: &Variant, clean: &Saboteur) -> Outcome {
        let mut unnoticed = Vec::new();
        if clean.outputs.is_empty() {
            unnoticed.push("anything, as it reads no output".into());
        }
        // From the last output, since a check is more often forgotten there.
        for (corruption, output) in Corruption::ALL.into_iter().zip(clean.outputs.keys().rev().cycle()) {
            let (outcome, saboteur) = self.attempt(order, case, variant, Some((corruption, output.clone())));
            if saboteur.struck && outcome.status != Status::Fail {
                unnoticed.push(format!("{corruption} in `{output}`"));
            }
        }
        let mut outcome = Outcome { status: Status::Pass, ..Outcome::default() };
        outcome.evidence.notes = unnoticed;
        outcome
    }
}
