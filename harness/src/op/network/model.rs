//! The network itself, and its way onto a device.

use std::collections::HashMap;
use std::sync::Mutex;

use super::keys::Load;
use super::nbg::{Format, Nbg};
use super::values::Values;
use crate::attempt::{Attempt, Fault, in_scratch};
use crate::device::Service;
use crate::device::network::{
    Activation, Compiled, Graph, Layer, LayerKind, Network, Networks, Port, Quantisation, Signature, Source,
};
use crate::keys::{Files, Place};
use crate::tensor::{ElementType, Tensor};

pub enum Model {
    /// One for each chip, all with the same signature.
    Binaries(Vec<Binary>),
    Graph {
        graph: Graph,
        constants: Vec<Values>,
    },
}

pub struct Binary {
    pub place: Place,
    pub nbg: Nbg,
}

impl Binary {
    /// Reads the file once for all variants of a case.
    pub fn open(place: Place, files: &Files) -> Result<Self, String> {
        let known = files.shared::<Mutex<HashMap<Place, Result<Nbg, String>>>>();
        let read = || Nbg::read(&place).map(|(nbg, _)| nbg);
        let nbg = known.lock().unwrap().entry(place.clone()).or_insert_with(read).clone()?;
        Ok(Self { place, nbg })
    }

    pub(super) fn load<'a>(
        &self,
        networks: &'a dyn Networks,
        how: Load,
        attempt: &mut Attempt,
    ) -> Result<Loaded<'a>, Fault> {
        let (nbg, bytes) = Nbg::read(&self.place).map_err(Fault::Error)?;
        if nbg != self.nbg {
            return Err(Fault::Error(format!("{} has changed since the case was read", self.place)));
        }
        let imported = import(networks, &nbg, &bytes, how, attempt);
        let (network, folder) = imported.map_err(|fault| fault.within(self.place.name()))?;
        Ok(Loaded { network, compiled: None, _folder: folder })
    }
}

pub struct Loaded<'a> {
    pub network: Box<dyn Network + 'a>,
    /// What the driver made of a graph, which a failure leaves behind.
    pub compiled: Option<Vec<u8>>,
    /// Holds the file that the driver was given.
    _folder: Option<tempfile::TempDir>,
}

pub const COMPILED_FILE: &str = "network.nb";

pub(super) fn compile<'a>(
    networks: &'a dyn Networks,
    graph: &Graph,
    constants: &[Tensor],
    how: Load,
    attempt: &mut Attempt,
) -> Result<Loaded<'a>, Fault> {
    let refused = |error| Fault::from(error).within("the driver does not compile the graph");
    let loaded = match without_litter(attempt, || networks.compile(graph, constants))?.map_err(refused)? {
        Compiled::Loaded(network) => {
            attempt.evidence.path = Some("graph".into());
            Loaded { network, compiled: None, _folder: None }
        }
        Compiled::Binary(bytes) => {
            let nbg = Nbg::parse(&bytes)
                .map_err(|error| Fault::misbehaviour(format!("the driver compiled the graph, and {error}")));
            let imported = nbg.and_then(|nbg| import(networks, &nbg, &bytes, how, attempt));
            let (network, folder) = imported.inspect_err(|_| _ = attempt.save(COMPILED_FILE, &bytes))?;
            Loaded { network, compiled: Some(bytes), _folder: folder }
        }
    };
    agree(&graph.signature(), loaded.network.signature(), "the graph").map(|()| loaded)
}

/// Some builds of the vendor's driver leave dumps in the working folder when they compile.
fn without_litter<T>(attempt: &mut Attempt, work: impl FnOnce() -> T) -> Result<T, Fault> {
    if attempt.api.offers(Service::BinaryGraphs) { in_scratch(attempt, |_| work()) } else { Ok(work()) }
}

type Imported<'a> = (Box<dyn Network + 'a>, Option<tempfile::TempDir>);

fn import<'a>(
    networks: &'a dyn Networks,
    nbg: &Nbg,
    bytes: &[u8],
    how: Load,
    attempt: &mut Attempt,
) -> Result<Imported<'a>, Fault> {
    attempt.evidence.path = Some(if how == Load::File { "nbg-file" } else { "nbg-memory" }.into());
    let folder = (how == Load::File).then(|| attempt.scratch()).transpose()?;
    let path = folder.as_ref().map(|folder| folder.path().join(COMPILED_FILE));
    path.iter().try_for_each(|path| std::fs::write(path, bytes))?;
    let network = networks.load(path.as_deref().map_or(Source::Memory(bytes), Source::File), &nbg.signature).map_err(|error| {
        let cause = match without_litter(attempt, || own_format(networks)).ok().flatten().filter(|own| *own < nbg.format) {
            Some(own) => format!("its format, {}, is newer than the driver's, {own}; update the driver or compile it with older tools", nbg.format),
            None => format!("it has format {}; VIV_VX_DEBUG_LEVEL=1 makes the driver say more", nbg.format),
        };
        Fault::from(error).within("the driver refuses the NBG").noting(cause)
    })?;
    agree(&nbg.signature, network.signature(), "the file").map(|()| (network, folder))
}

/// The driver takes a tensor of the wrong type without a word, so nothing is written before this.
fn agree(wanted: &Signature, reported: &Signature, origin: &str) -> Result<(), Fault> {
    match wanted.difference(reported) {
        Some(difference) => {
            Err(Fault::misbehaviour(format!("the driver disagrees with {origin}: it reports {difference}")))
        }
        None => Ok(()),
    }
}

/// A driver does not say which formats it reads, but shows the one that it writes.
fn own_format(networks: &dyn Networks) -> Option<Format> {
    let quantisation = Quantisation::Affine { scale: 1.0, zero_point: 128 };
    let port = Port { name: "probe".into(), element: ElementType::U8, shape: vec![1, 1, 4, 4], quantisation };
    let layers = vec![Layer { kind: LayerKind::Activation(Activation::Relu), operands: vec![0], result: 1 }];
    let graph = Graph { values: vec![port; 2], inputs: vec![0], constants: Vec::new(), layers, outputs: vec![1] };
    let Compiled::Binary(bytes) = networks.compile(&graph, &[]).ok()? else { return None };
    Some(Nbg::parse(&bytes).ok()?.format)
}
