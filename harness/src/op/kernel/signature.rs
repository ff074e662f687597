//! Holds a launch's arguments against what the driver says that the kernel takes. A driver that is given a number
//! for a pointer crashes, and would be blamed for it.

use crate::attempt::Fault;
use crate::device::{Api, Declared, Program, Service};
use crate::language::parameters::{is_image, number_type};
use crate::text::count;
use crate::workload::is_literal;
use crate::workload::{Parameter, Step, Workload};

pub(super) fn check(work: &Workload, program: &dyn Program, api: &Api) -> Result<(), Fault> {
    for Step { entry, args, .. } in &work.steps {
        let Some(declared) = program.parameters(entry)? else { continue };
        let mut given: Vec<_> = (1..).zip(args).map(|(place, name)| (place, name, &work.parameters[name])).collect();
        given.retain(|(.., given)| api.offers(Service::LocalParameters) || !matches!(given, Parameter::Local(_)));
        if declared.len() != given.len() {
            return Err(Fault::Error(format!(
                "`{entry}` takes {}, not {}",
                count(declared.len(), "argument"),
                given.len()
            )));
        }
        for (declared, (place, name, given)) in declared.iter().zip(given) {
            if let Some(wanted) = refusal(declared, given, is_literal(name)) {
                let name = if is_literal(name) { "the case gives".into() } else { format!("`{name}` is") };
                return Err(Fault::Error(format!(
                    "argument {place} of `{entry}` takes {wanted}, and {name} {}",
                    describe(given)
                )));
            }
        }
    }
    Ok(())
}

/// What the parameter takes, unless `given` may be that. A type that is only known by a name of the user's takes much.
fn refusal(declared: &Declared, given: &Parameter, is_literal: bool) -> Option<String> {
    let (fits, wanted) = match (declared, given) {
        (Declared::Unknown, _) => return None,
        (Declared::Bytes(size), Parameter::Value(data)) => (*size == data.byte_size(), count(*size, "byte")),
        (Declared::Bytes(size), _) => (*size == size_of::<u64>(), count(*size, "byte")),
        (Declared::Local(name), _) => (matches!(given, Parameter::Local(_)), format!("local memory (`{name}`)")),
        (Declared::Global(name) | Declared::Private(name), _) if is_image(name) => {
            let fits = matches!(given, Parameter::Memory(stored) if stored.image.is_some() || name.ends_with('*'));
            (fits, format!("an image (`{name}`)"))
        }
        (Declared::Global(name) | Declared::Private(name), _) if name == "sampler_t" => {
            (matches!(given, Parameter::Sampler(_)), "a sampler".into())
        }
        (Declared::Global(name), _) => {
            let fits = match given {
                Parameter::Memory(stored) => stored.image.is_none() || !name.ends_with('*'),
                Parameter::Sampler(_) => !name.ends_with('*'),
                other => matches!(other, Parameter::Null),
            };
            (fits, format!("a buffer (`{name}`)"))
        }
        (Declared::Private(name), _) => match (number_type(name), given) {
            (Some((element, lanes)), Parameter::Value(data)) => {
                // An input may rightly hold a number's bits in another type.
                let is_alike = !is_literal || element.is_float() == data.element.is_float();
                let size = element.size() * lanes;
                (is_alike && size == data.byte_size(), format!("`{name}` ({})", count(size, "byte")))
            }
            (None, Parameter::Value(_) | Parameter::Sampler(_)) => return None,
            _ => (false, format!("a value (`{name}`)")),
        },
    };
    (!fits).then_some(wanted)
}

fn describe(given: &Parameter) -> String {
    match given {
        Parameter::Memory(stored) if stored.image.is_some() => "an image".into(),
        Parameter::Memory(_) => "a buffer".into(),
        Parameter::Value(data) => format!("a value of {} ({})", data.element, count(data.byte_size(), "byte")),
        Parameter::Local(_) => "local memory".into(),
        Parameter::Sampler(_) => "a sampler".into(),
        Parameter::Null => "a null pointer".into(),
    }
}
