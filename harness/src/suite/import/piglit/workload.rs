//! A `[test]` section as a launch and its arguments.

use std::collections::BTreeMap;

use super::argument;
use super::argument::{Argument, Array, Kind};
use super::description::Test;
use crate::device::ImageFormat;
use crate::keys::Located;
use crate::tensor::mix;
use crate::workload::{Data, Expectation, Parameter, Step, Stored, Workload};

/// piglit sets a NULL buffer with the size of a handle. That is a null pointer, or 8 bytes of local memory.
const NULL_BUFFER: Parameter = Parameter::Local(size_of::<usize>());
/// `random` data repeats after this many vectors.
const RANDOM_PERIOD: usize = 4099;

pub fn read(test: &Test) -> Result<Workload, Located> {
    let at_test = |message: String| Located::new(test.span.clone(), message);
    let mut arguments = BTreeMap::new();
    let inputs = test.inputs.iter().map(|line| (line, false));
    for ((argument, span), is_output) in inputs.chain(test.outputs.iter().map(|line| (line, true))) {
        let parameter = match (arguments.remove(&argument.index), is_output) {
            (None, false) => input(&argument.kind),
            (None, true) => output(argument, None),
            (Some(Parameter::Memory(stored)), true) if stored.output.is_none() => output(argument, stored.input),
            (Some(_), _) => Err(format!("argument {} is already given", argument.index)),
        };
        arguments.insert(argument.index, parameter.map_err(|message| Located::new(span.clone(), message))?);
    }
    if let Some(missing) = (0..arguments.len()).find(|index| !arguments.contains_key(index)) {
        return Err(at_test(format!("this test does not give argument {missing}")));
    }
    if test.expect_fail && test.outputs.len() != 1 {
        return Err(at_test("`expect_test_fail` is supported for a test with one output".into()));
    }
    let parameters: indexmap::IndexMap<_, _> =
        arguments.into_iter().map(|(index, parameter)| (format!("arg{index}"), parameter)).collect();
    let used = |sizes: [usize; 3]| sizes[..test.dimensions].to_vec();
    let step = Step {
        entry: test.kernel.clone().ok_or_else(|| at_test("this test has no `kernel_name`".into()))?,
        global: used(test.global),
        local: test.local.map(used),
        offset: test.offset.map(used),
        args: parameters.keys().cloned().collect(),
        times: 1,
    };
    step.check_sizes().map_err(|(_, message)| at_test(message))?;
    Ok(Workload { parameters, steps: vec![step], no_leading_guard: false })
}

fn input(kind: &Kind) -> Result<Parameter, String> {
    match kind {
        Kind::Sampler(sampler) => Ok(Parameter::Sampler(*sampler)),
        Kind::Buffer(array) if array.data == argument::Data::Null => Ok(NULL_BUFFER),
        Kind::Value(array) if array.data == argument::Data::Null => Ok(Parameter::Local(array.byte_size()?)),
        Kind::Value(array) => Ok(Parameter::Value(data(kind, array)?)),
        Kind::Buffer(array) | Kind::Image { pixels: array, .. } => stored(kind, Some(data(kind, array)?), None),
    }
}

fn output(Argument { kind, tolerance, .. }: &Argument, input: Option<Data>) -> Result<Parameter, String> {
    let (Kind::Buffer(array) | Kind::Image { pixels: array, .. }) = kind else {
        return Err("an output is a buffer or an image".into());
    };
    if !matches!(array.data, argument::Data::Listed(_)) {
        return Err("an output lists its values".into());
    }
    let mut expectation = Expectation::of(data(kind, array)?, *tolerance);
    expectation.padded = array.lanes == 3;
    match input.as_ref().map(Data::byte_size) {
        Some(size) if size != expectation.byte_size() => {
            Err(format!("this buffer has {size} bytes as an input and {} as an output", expectation.byte_size()))
        }
        _ => stored(kind, input, Some(expectation)),
    }
}

fn stored(kind: &Kind, input: Option<Data>, output: Option<Expectation>) -> Result<Parameter, String> {
    let image = match kind {
        Kind::Image { pixels, channels, channel_type, .. } => {
            Some(ImageFormat::of_tensor(*channels, *channel_type, pixels.element, &shape(kind, pixels))?)
        }
        _ => None,
    };
    Ok(Parameter::Memory(Box::new(Stored { input, output, image })))
}

fn shape(kind: &Kind, array: &Array) -> Vec<usize> {
    match kind {
        Kind::Image { size: [width, height], .. } => vec![*height, *width, array.stride()],
        _ if array.lanes == 1 => vec![array.vectors],
        _ => vec![array.vectors, array.stride()],
    }
}

fn data(kind: &Kind, array: &Array) -> Result<Data, String> {
    let values = match &array.data {
        argument::Data::Listed(values) => values.clone(),
        argument::Data::Random => {
            (0..array.vectors.min(RANDOM_PERIOD) * array.lanes).map(|index| mix(0, index as u64)).collect()
        }
        argument::Data::Null => return Err("an image cannot be NULL".into()),
    };
    // Three rounds of the values fill a whole number of 3-vectors.
    let padded = || values.repeat(3).chunks(3).flat_map(|lanes| [lanes[0], lanes[1], lanes[2], 0]).collect();
    Ok(Data::cycle(array.element, shape(kind, array), if array.lanes == 3 { padded() } else { values }))
}
