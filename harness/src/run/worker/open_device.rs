//! A worker's open device, and the tests that it runs there.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use super::guest::{self, Imports};
use super::locate;
use crate::attempt::{Attempt, Corruption, Fault, Golden, Kind};
use crate::backend::relay::{Relay, Worklog, float_mode};
use crate::backend::{self, Backend};
use crate::device::{self, Device, Error};
use crate::results::Status;
use crate::run::plant::Seen;
use crate::run::protocol::{OpenRequest, Outcome, Purpose, SharedCopy, TestRequest};
use crate::suite::{Case, Variant};

const KEPT_CASES: usize = 8;
const OWN_FAILURE: &str = "proofmark itself failed; please report this";

pub struct OpenDevice {
    backend: &'static Backend,
    imports: Imports,
    device: Box<dyn Device>,
    opening: OpenRequest,
    recent: VecDeque<Rc<Case>>,
}

impl OpenDevice {
    pub fn open(opening: OpenRequest) -> device::Result<Self> {
        let backend = backend::named(&opening.device.info.api);
        let backend = backend.ok_or_else(|| Error::Setup("this build has no such API".into()))?;
        let device = float_mode::as_driver(|| locate::open(backend, &opening.device))?;
        Ok(Self { backend, imports: Imports::default(), device, opening, recent: VecDeque::new() })
    }

    /// The part of a guest; see [`guest`].
    pub fn copy_shared(&mut self, copy: &SharedCopy) -> device::Result<()> {
        float_mode::as_driver(|| self.imports.copy(&*self.device, copy))
    }

    pub fn run(&mut self, request: &TestRequest) -> Outcome {
        if request.plant.crashes {
            std::process::abort();
        }
        match catch_unwind(AssertUnwindSafe(|| self.try_run(request))) {
            Ok(outcome) => outcome.unwrap_or_else(|message| Outcome::of(Status::Error, message)),
            Err(_) => Outcome { spoils_worker: true, ..Outcome::of(Status::Error, OWN_FAILURE) },
        }
    }

    fn try_run(&mut self, request: &TestRequest) -> Result<Outcome, String> {
        let case = self.case(request).map_err(|mistakes| mistakes.to_string())?;
        let variant =
            case.variants.get(request.variant).filter(|variant| case.fingerprint(variant) == request.fingerprint);
        let variant =
            variant.ok_or_else(|| format!("{} or one of its files changed during the run", case.file.place))?;
        Ok(self.attempt(request, &case, variant))
    }

    fn case(&mut self, request: &TestRequest) -> Result<Rc<Case>, crate::keys::Diagnostics> {
        if let Some(case) = self.recent.iter().find(|case| case.file == request.file) {
            return Ok(case.clone());
        }
        let case = Rc::new(Case::load(request.file.clone(), &self.opening.options)?);
        self.recent.truncate(KEPT_CASES - 1);
        self.recent.push_front(case.clone());
        Ok(case)
    }

    /// Gives `test` the device, joined to the request's peer if it names one.
    fn with_device(
        &self,
        request: &TestRequest,
        test: impl FnOnce(&dyn Device) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Some(peer) = &request.peer else { return test(&*self.device) };
        let joined = float_mode::as_driver(|| locate::join(self.backend, &*self.device, peer))?;
        let outcome = test(&*joined);
        float_mode::as_driver(|| drop(joined));
        outcome
    }

    fn attempt(&self, request: &TestRequest, case: &Case, variant: &Variant) -> Outcome {
        let opening = &self.opening;
        let invite = || guest::invite(&opening.device);
        let mut attempt = Attempt::new(
            &self.backend.api,
            &opening.device.info,
            &opening.settings,
            &request.name,
            &request.fingerprint,
        );
        attempt.peer = request.peer.as_ref().map(|peer| &peer.info);
        attempt.invitation = Some(&invite);
        attempt.leeway = variant.header.leeway();
        attempt.monitor = Some(&backend::nvml::Clocks);
        attempt.golden = match (request.purpose, case.goldens.current(&variant.name, &request.fingerprint)) {
            (Purpose::Bless, _) => Golden::Blessing,
            (_, Ok(digests)) if variant.operation.uses_golden() => Golden::Expected(digests),
            _ => Golden::Unused,
        };
        attempt.timing = variant.timing().filter(|_| request.purpose == Purpose::Test);
        attempt.brief = request.brief;
        attempt.seed = request.seed;
        attempt.room = request.room;
        attempt.saboteur.plan = request.plant.corruption.clone();

        let log = Worklog::dropping(&request.plant.dropped);
        let mut run =
            || self.with_device(request, |device| variant.operation.run(&Relay::new(device, &log), &mut attempt));
        let is_soak = request.seed != 0;
        let (ran, readings) =
            if is_soak { backend::nvml::trace(&opening.device.info, run) } else { (run(), Vec::new()) };
        attempt.evidence.readings = readings;
        let verdict = attempt.conclude(ran);
        if request.purpose == Purpose::Bless {
            attempt.evidence.digests = attempt.blessed_digests();
        }
        let work = log.main_work().filter(|_| !attempt.saboteur.work_is_optional);
        let struck = attempt.saboteur.struck;
        // A planted overrun is only in the host's copy.
        let is_planted = |fault: &Fault| {
            struck
                && matches!(request.plant.corruption, Some((Corruption::Overrun, _)))
                && fault.kind() == Some(Kind::StrayWrite)
        };
        Outcome {
            status: verdict.as_ref().map_or_else(Fault::status, |()| Status::Pass),
            spoils_worker: attempt.spoilt_worker
                || verdict.as_ref().is_err_and(|it| it.spoils_worker() && !is_planted(it)),
            signature: verdict.as_ref().err().and_then(Fault::signature),
            message: verdict.err().map(|fault| fault.to_string()),
            evidence: attempt.evidence,
            float_mode: float_mode::take_change(),
            seen: Seen { outputs: attempt.saboteur.outputs.into_iter().collect(), work, struck },
        }
    }
}
