//! Verified 1080p frames a second, against the same decoder with nothing copied or checked.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use proofmark::device::Device;
use proofmark::device::decode::{Claim, Codec, Colours, Output, Playback, Setup};
use proofmark::internals;
use proofmark::internals::{Place, Stream};
use proofmark::results::{Run, Status};

/// As in cases/decode/throughput.toml.
const LOOPS: usize = 60;
const ROUNDS: usize = 4;

pub fn run() {
    let device = match (internals::CUDA.open)(0) {
        Ok(device) => device,
        Err(error) => return println!("needs NVDEC: {error}"),
    };
    for (codec, name) in [(Codec::H264, "h264"), (Codec::H265, "h265")] {
        let stream = Stream::new(Place::bundled(format!("cases/decode/streams/1080p.{name}")), codec);
        let frames = (stream.survey().unwrap().frames * LOOPS) as f64;
        let [alone, verified] =
            [decoding_alone(&*device, &stream), verified(name)].map(|seconds| frames / seconds.unwrap());
        println!(
            "{codec}: {verified:.0} frames/s verified, {alone:.0} decoded alone: {:.0}%",
            100.0 * verified / alone
        );
    }
}

/// The median seconds of a round in which every frame is decoded without display.
fn decoding_alone(device: &dyn Device, stream: &Stream) -> Result<f64> {
    let survey = stream.survey()?;
    let claims = device.describe()?.decoding;
    let mut channel = device.decoder()?.open(&Setup {
        codec: stream.codec,
        sequences: survey.sequences.clone(),
        largest_packet: survey.largest_packet,
        layout: Claim::covering(&claims, &survey.sequences[0]).map_err(anyhow::Error::msg)?.layouts[0],
        colours: Colours::default(),
        patience: Duration::from_secs(5),
    })?;
    let all: BTreeSet<_> = (0..survey.frames).collect();
    let packets = stream.packets(&all, LOOPS).collect::<Result<Vec<_>, _>>()?;
    let mut seconds = Vec::new();
    for _ in 0..ROUNDS {
        let mut packets = packets.clone().into_iter();
        let mut decoded = 0;
        let start = Instant::now();
        let sink = &mut |output| {
            decoded += usize::from(matches!(output, Output::Hidden));
            ControlFlow::Continue(())
        };
        channel.play(Playback { packets: &mut packets, sink, poison: 0 })?;
        seconds.push(start.elapsed().as_secs_f64());
        ensure!(decoded == survey.frames * LOOPS, "only {decoded} frames were decoded");
        channel.reset()?;
    }
    // The first round creates the decoder.
    seconds[1..].sort_by(f64::total_cmp);
    Ok(seconds[ROUNDS / 2])
}

/// The median seconds of a round of the bundled case.
fn verified(codec: &str) -> Result<f64> {
    let out = tempfile::tempdir()?;
    let mut command = Command::new(crate::program());
    command.args(["run", &format!("decode/throughput::codec={codec}"), "--tier", "exhaustive"]);
    let output = command.args(["--device", "cuda-nvidia-0", "--out"]).arg(out.path().join("run")).output()?;
    let run = Run::load(&out.path().join("run"))?;
    let test = run.tests.first().filter(|test| test.status == Status::Pass);
    let test = test.with_context(|| String::from_utf8_lossy(&output.stdout).into_owned())?;
    test.evidence.timing.as_ref().and_then(|timing| timing.median()).context("the test was not timed")
}
