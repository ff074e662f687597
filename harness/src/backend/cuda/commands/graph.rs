//! Graphs, which are captured from streams or built node by node.

use std::collections::BTreeSet;
use std::ptr;

use super::Objects;
use super::abi::{self, CAPTURE_RELAXED, Executable, Node, Outcome, issue};
use super::memory::box_copy;
use super::streams::Streams;
use crate::backend::commands::misuse;
use crate::device::commands::{Command, Graph, Work};

/// A graph that has yet to be instantiated. The executable one does not need it.
#[derive(Default)]
struct Template(abi::Graph);

impl Drop for Template {
    fn drop(&mut self) {
        if self.0 != abi::Graph::default() {
            // SAFETY: the graph is not used again.
            let _ = unsafe { issue!(cuGraphDestroy(self.0)) };
        }
    }
}

impl Objects<'_> {
    pub(super) fn record(&mut self, graph: &Graph) -> Outcome {
        let template = if graph.is_captured { self.capture(&graph.commands) } else { self.assemble(graph) }?;
        if graph.is_update {
            let executable = *self.graphs.get(&graph.number).ok_or_else(|| misuse("the graph is not recorded"))?;
            // SAFETY: both graphs are alive, and the call writes a node and a reason.
            return unsafe { issue!(cuGraphExecUpdate(executable, template.0, &mut Node::default(), &mut 0)) };
        }
        let mut executable = Executable::default();
        // SAFETY: the call writes one handle.
        unsafe { issue!(cuGraphInstantiateWithFlags(&mut executable, template.0, 0)) }?;
        // SAFETY: a session waits for the device before it cleans up.
        self.cleanup.add(move || unsafe { issue!(cuGraphExecDestroy(executable)) });
        self.graphs.insert(graph.number, executable);
        Ok(())
    }

    /// On streams of its own, so that the list's go on working.
    fn capture(&mut self, commands: &[Command]) -> Outcome<Template> {
        let mut streams = Streams::new(self.scene.queues.len())?;
        let origin = streams.stream(commands[0].queue)?;
        let mut template = Template::default();
        // SAFETY: the stream is alive.
        unsafe { issue!(cuStreamBeginCapture_v2(origin, CAPTURE_RELAXED)) }?;
        let captured = self.fork_and_join(&mut streams, commands);
        // SAFETY: the call writes one handle. It ends a capture that has failed too.
        let ended = unsafe { issue!(cuStreamEndCapture(origin, &mut template.0)) };
        captured.and(ended).map(|()| template)
    }

    /// A stream joins a capture by waiting for an event in it, and the first stream must in the end wait for them all.
    fn fork_and_join(&mut self, streams: &mut Streams, commands: &[Command]) -> Outcome {
        let origin = commands[0].queue;
        let others = BTreeSet::from_iter(commands.iter().map(|command| command.queue).filter(|queue| *queue != origin));
        let mut places = commands.len()..;
        let mut tie = |streams: &mut Streams, from, to| {
            let place = places.next().expect("the range has no end");
            let marker =
                |queue, after, has_event| Command { queue, after, has_event, is_blocking: false, work: Work::Marker };
            streams.enqueue(place, &marker(from, Vec::new(), true), |_| Ok(()))?;
            streams.enqueue(place, &marker(to, vec![place], false), |_| Ok(()))
        };
        others.iter().try_for_each(|other| tie(streams, origin, *other))?;
        for (place, command) in commands.iter().enumerate() {
            streams.enqueue(place, command, |stream| self.enqueue(stream, &command.work))?;
        }
        others.iter().try_for_each(|other| tie(streams, *other, origin))
    }

    fn assemble(&mut self, graph: &Graph) -> Outcome<Template> {
        let mut template = Template::default();
        // SAFETY: the call writes one handle.
        unsafe { issue!(cuGraphCreate(&mut template.0, 0)) }?;
        let mut nodes = Vec::new();
        for (place, command) in graph.commands.iter().enumerate() {
            let dependencies: Vec<_> = graph.dependencies(place).into_iter().map(|earlier| nodes[earlier]).collect();
            nodes.push(self.add_node(template.0, &dependencies, &command.work)?);
        }
        Ok(template)
    }

    fn add_node(&mut self, graph: abi::Graph, dependencies: &[Node], work: &Work) -> Outcome<Node> {
        let mut node = Node::default();
        let count = dependencies.len();
        let after = if count == 0 { ptr::null() } else { dependencies.as_ptr() };
        let context = self.context.handle.0;
        // SAFETY: each call writes one handle, and copies what it is given. `end` has checked each address.
        unsafe {
            match work {
                Work::Copy { from, to } => {
                    let (from, to, extent) = self.ends(from, to)?;
                    issue!(cuGraphAddMemcpyNode(&mut node, graph, after, count, &box_copy(from, to, extent), context))
                }
                Work::Fill { to, pattern } => {
                    issue!(cuGraphAddMemsetNode(&mut node, graph, after, count, &self.memset(to, pattern)?, context))
                }
                Work::Launch(dispatch) => self.with_kernel(dispatch, |kernel| {
                    issue!(cuGraphAddKernelNode(&mut node, graph, after, count, kernel))
                }),
                Work::Marker => issue!(cuGraphAddEmptyNode(&mut node, graph, after, count)),
                _ => Err(misuse("a graph cannot hold it").into()),
            }
        }?;
        Ok(node)
    }
}
