//! The bundled cases against a stand-in: the host's runtime with one fault planted in it.

use proofmark::device::network::{Compiled, Graph, Network, Networks, Quantisation, Signature, Source};
use proofmark::device::{Device, DeviceInfo, Result};
use proofmark::internals::{Attempt, HOST, Options, Settings, Suite};
use proofmark::tensor::Tensor;

use crate::support::{Needs, Sandbox, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![Needs::Nothing => planted_faults_fail]
}

#[derive(Clone, Copy, PartialEq)]
enum Planted {
    Nothing,
    InputZeroPoint,
    OutputZeroPoint,
    ReversedImage,
    ReversedSignature,
    SwappedOutputs,
    IgnoredStrides,
    OverwrittenInput,
    /// Only this many runs do anything.
    Stops(usize),
}

struct StandIn(Box<dyn Device>, Planted);

impl Device for StandIn {
    fn signature(&self) -> Result<String> {
        self.0.signature()
    }

    fn describe(&self) -> Result<DeviceInfo> {
        self.0.describe()
    }

    fn networks(&self) -> Result<&dyn Networks> {
        Ok(self)
    }
}

impl Networks for StandIn {
    fn compile(&self, graph: &Graph, constants: &[Tensor]) -> Result<Compiled<'_>> {
        let mut signature = graph.signature();
        let mut graph = graph.clone();
        let fault = self.1;
        let [input, output] = [graph.inputs[0], graph.outputs[0]];
        match fault {
            Planted::InputZeroPoint | Planted::OutputZeroPoint => {
                let port = &mut graph.values[if fault == Planted::InputZeroPoint { input } else { output }];
                let Quantisation::Affine { zero_point, .. } = &mut port.quantisation else { panic!("{port}") };
                *zero_point += 1;
            }
            Planted::ReversedImage => {
                [input, output].into_iter().for_each(|value| graph.values[value].shape.swap(2, 3))
            }
            Planted::ReversedSignature => signature.inputs[0].shape.reverse(),
            Planted::SwappedOutputs => graph.outputs.reverse(),
            _ => {}
        }
        let Compiled::Loaded(network) = self.0.networks()?.compile(&graph, constants)? else { unreachable!() };
        Ok(Compiled::Loaded(Box::new(Faulty { network, signature, fault, runs: 0 })))
    }

    fn load(&self, source: Source, declared: &Signature) -> Result<Box<dyn Network + '_>> {
        self.0.networks()?.load(source, declared)
    }
}

struct Faulty<'a> {
    network: Box<dyn Network + 'a>,
    signature: Signature,
    fault: Planted,
    runs: usize,
}

impl Faulty<'_> {
    fn strides(&self, tensor: usize, given: &[usize]) -> Vec<usize> {
        let Signature { inputs, outputs } = self.network.signature();
        match self.fault {
            Planted::ReversedImage | Planted::IgnoredStrides => {
                inputs.iter().chain(outputs).nth(tensor).unwrap().dense_strides()
            }
            _ => given.into(),
        }
    }
}

impl Network for Faulty<'_> {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn write(&mut self, tensor: usize, bytes: &[u8], strides: &[usize]) -> Result<()> {
        self.network.write(tensor, bytes, &self.strides(tensor, strides))
    }

    fn read(&mut self, tensor: usize, bytes: &mut [u8], strides: &[usize]) -> Result<()> {
        self.network.read(tensor, bytes, &self.strides(tensor, strides))?;
        bytes[0] ^= u8::from(self.fault == Planted::OverwrittenInput && tensor == 0);
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        self.runs += 1;
        if matches!(self.fault, Planted::Stops(after) if self.runs > after) { Ok(()) } else { self.network.run() }
    }
}

/// How each variant with `part` in its name ends.
fn outcomes(fault: Planted, case: &str, part: &str) -> Vec<String> {
    let suite = Suite::load(&[], &Options::default(), &|name| name.starts_with(&format!("network/{case}"))).unwrap();
    let device = StandIn((HOST.open)(0).unwrap(), fault);
    let info = device.describe().unwrap();
    let settings = Settings::default();
    let variants = suite.cases.iter().flat_map(|case| &case.variants).filter(|variant| variant.name.contains(part));
    let outcomes =
        variants.map(|variant| variant.operation.run(&device, &mut Attempt::new(&HOST.api, &info, &settings, "", "")));
    outcomes.map(|outcome| outcome.map_or_else(|fault| fault.to_string(), |()| "passed".into())).collect()
}

fn planted_faults_fail(_: &mut Sandbox) {
    for (fault, case, part, words) in [
        (Planted::Nothing, "", "", "passed"),
        (Planted::OutputZeroPoint, "", "format=u8", "elements differ"),
        (Planted::InputZeroPoint, "convolution", "format=u8", "elements differ"),
        (Planted::InputZeroPoint, "add", "format=u8", "elements differ"),
        (Planted::ReversedImage, "depthwise", "", "elements differ"),
        (Planted::ReversedSignature, "relu", "", "[10, 7, 3, 1]"),
        (Planted::SwappedOutputs, "layout", "", "difference: "),
        (Planted::IgnoredStrides, "layout", "rank=6", "a: this input was changed"),
        (Planted::OverwrittenInput, "relu", "", "changed in 1 of "),
        (Planted::OverwrittenInput, "relu", "", "bytes\n  byte 0: expected"),
        (Planted::Stops(0), "", "", "never written"),
        (Planted::Stops(3), "chain", "", "first in round 4"),
    ] {
        let outcomes = outcomes(fault, case, part);
        assert!(
            !outcomes.is_empty() && outcomes.iter().all(|outcome| outcome.contains(words)),
            "{words}: {outcomes:#?}"
        );
    }
}
