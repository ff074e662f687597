//! Carries out a script's commands in order.

use std::time::Duration;

use super::bind::Window;
use super::pipeline::Pipeline;
use super::script::{Command, Script, Wanted};
use crate::attempt::{Attempt, Fault, Guarded, Output, Round, Tolerance};
use crate::device::{Api, Argument, Device, Language, Launch, Needs};
use crate::op::Operation;
use crate::tensor::Tensor;

/// A script, or why it cannot be run.
pub struct ScriptTest(pub Result<Script, String>);

impl Operation for ScriptTest {
    fn needs(&self, api: &Api) -> Option<Needs> {
        let mut needs = Needs { impossible: self.0.as_ref().err().cloned(), ..Needs::default() };
        if let Ok(script) = &self.0 {
            script.pipelines.values().for_each(|pipeline| needs.add_capability(pipeline.source.language.capability()));
            script
                .buffers
                .values()
                .for_each(|buffer| needs.add_buffer(Guarded::size_with_guards(buffer.data.byte_size())));
        }
        api.languages.contains(&Language::Glsl).then_some(needs)
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let script = self.0.as_ref().map_err(|why| Fault::Skip(why.clone()))?;
        attempt.evidence.path = Some("kernel".into());
        let initial = script.buffers.values().map(|buffer| buffer.data.make(0)).collect::<Result<Vec<_>, _>>()?;
        let mut buffers = Vec::new();
        for (name, tensor) in script.buffers.keys().zip(&initial) {
            let guarded = Guarded::new(device.memory()?, attempt, name, tensor.bytes.len())?;
            let mut buffer = Output::new(guarded, tensor.element, &tensor.shape);
            buffer.initial = Some(&tensor.bytes);
            buffers.push(buffer);
        }
        let mut player = Player { script, device, buffers };
        for round in attempt.rounds() {
            player.buffers.iter_mut().try_for_each(|buffer| buffer.prepare(round))?;
            let time = player.play(&script.commands, attempt, round)?;
            attempt.record_time(round, time);
            player.buffers.iter().try_for_each(|buffer| buffer.location.check_guards())?;
        }
        Ok(())
    }
}

struct Player<'a> {
    script: &'a Script,
    device: &'a dyn Device,
    buffers: Vec<Output<'a, Guarded<'a>>>,
}

impl Player<'_> {
    /// Gives the time of the launches.
    fn play(&mut self, commands: &[Command], attempt: &mut Attempt, round: Round) -> Result<Duration, Fault> {
        let mut time = Duration::ZERO;
        for command in commands {
            match command {
                Command::Run { pipeline, groups } => time += self.launch(&self.script.pipelines[*pipeline], groups)?,
                Command::Repeat(times, commands) => {
                    for _ in 0..*times {
                        time += self.play(commands, attempt, round)?;
                    }
                }
                Command::Expect { line, buffer, wanted } => {
                    let checked = self.expect(*buffer, wanted, attempt, round);
                    checked.map_err(|fault| fault.noting(format!("at the EXPECT of line {line}")))?;
                }
            }
        }
        Ok(time)
    }

    fn size(&self, buffer: usize) -> usize {
        self.script.buffers[buffer].data.byte_size()
    }

    fn contents(&self, buffer: usize) -> Result<Vec<u8>, Fault> {
        let mut bytes = vec![0; self.size(buffer)];
        self.device.memory()?.read(self.buffers[buffer].location.buffer(), 0, &mut bytes)?;
        Ok(bytes)
    }

    fn launch(&self, pipeline: &Pipeline, groups: &[usize]) -> Result<Duration, Fault> {
        // A shader may ask how long its array is, so it is not shown the guard.
        let view =
            |it: &Window| self.device.memory()?.view(self.buffers[it.buffer].location.buffer(), it.offset, it.size);
        let views = pipeline.windows.iter().map(view).collect::<Result<Vec<_>, _>>()?;
        let pushed = pipeline.pushed.map(|buffer| self.contents(buffer)).transpose()?;
        let buffers = views.iter().map(|view| Argument::Buffer(&**view));
        let arguments = &buffers.chain(pushed.as_deref().map(Argument::Value)).collect::<Vec<_>>();
        let compute = self.device.compute()?;
        let launch = Launch { entry: &pipeline.entry, global: groups, arguments, ..Launch::default() };
        Ok(compute.launch(&*compute.build(&pipeline.source)?, &launch)?)
    }

    fn expect(&mut self, buffer: usize, wanted: &Wanted, attempt: &mut Attempt, round: Round) -> Result<(), Fault> {
        let (name, declared) = self.script.buffers.get_index(buffer).expect("the script has the buffer");
        let element = declared.data.element;
        let shape = &declared.data.shape;
        let (expected, defined, tolerance) = match wanted {
            Wanted::Buffer(other) => {
                let expected = Tensor { element, shape: shape.clone(), bytes: self.contents(*other)? };
                (expected, None, Tolerance { nan_bits: true, ..Tolerance::default() })
            }
            Wanted::Values(values, tolerance) => {
                let mut bits = vec![None; declared.data.count()];
                values.iter().for_each(|(place, value)| bits[*place] = Some(*value));
                let expected = Tensor::from_fn(element, shape, |place| bits[place].unwrap_or(0));
                (expected, Some(bits.iter().map(Option::is_some).collect()), *tolerance)
            }
        };
        let output = &mut self.buffers[buffer];
        output.freedom.defined = defined;
        output.check(attempt, round, |attempt, actual| tolerance.check(attempt, name, &expected, actual, &|_| None))
    }
}
