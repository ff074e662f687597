//! Reads the steps that the host takes itself.

use super::{Named, Reader};
use crate::attempt::{Amount, Expected};
use crate::device::commands::{Form, Graph, Object, Query, Question, Residence, Route, Step, Subject, Work};
use crate::keys::{Mistake, Mistakes};
use crate::op::commands::keys::{
    Answer, BuildKeys, OpenKeys, Origin, QueryKeys, RecordKeys, ReleaseKeys, StatusKeys, StoreKeys,
};
use crate::op::commands::list::Entry;
use crate::op::commands::memory::pack;

impl<'a> Reader<'a> {
    pub(super) fn gate(&mut self, name: &'a str) -> Result<Entry, Mistake> {
        self.name(Some(name), Named::Gate)?;
        Ok(self.entry(name, Step::Gate))
    }

    pub(super) fn open(&self, keys: &OpenKeys) -> Result<Entry, Mistake> {
        let gate = self.find("gate", &keys.gate, &[Named::Gate])?;
        Ok(self.entry(&keys.gate, Step::Open { gate, delay: keys.delay.map(|delay| delay.0) }))
    }

    pub(super) fn wait(&self, names: &[String]) -> Result<Entry, Mistake> {
        if names.is_empty() {
            return Err(self.wrong("", "name at least one event"));
        }
        let events = names.iter().map(|name| self.find("", name, &[Named::Event, Named::Gate, Named::Call]));
        Ok(self.entry(&format!("for {}", names.join(", ")), Step::Wait(events.collect::<Result<_, _>>()?)))
    }

    pub(super) fn status(&self, keys: &StatusKeys) -> Result<Entry, Mistake> {
        let event = self.find("of", &keys.of, &[Named::Event, Named::Gate])?;
        let expected = Expected::Progress { is: keys.is, patience: keys.within.map(|time| time.0).unwrap_or_default() };
        Ok(Entry { expected, ..self.entry(&format!("of {}", keys.of), Step::Status(event)) })
    }

    pub(super) fn store(&self, keys: &StoreKeys) -> Result<Entry, Mistake> {
        let memory = self.memory("to", &keys.to)?;
        let pattern = pack(self.memory[memory].data.element, &keys.value).map_err(|why| self.wrong("value", why))?;
        Ok(self.entry(&format!("to {}", keys.to), Step::Store { to: self.memory.whole(memory), pattern }))
    }

    pub(super) fn query(&mut self, keys: &'a QueryKeys) -> Result<Entry, Mistake> {
        let unknown = |help| self.wrong("ask", format!("unknown query `{}`", keys.ask)).help(help);
        let query = Query::named(&keys.ask).map_err(unknown)?;
        let of = self.subject(query.subject, keys.of.as_deref())?;
        if (query.subject == Subject::SubGroup) != (1..=3).contains(&keys.local.len()) {
            return Err(self.wrong("local", "a question about sub-groups, and no other, has 1 to 3 sizes in `local`"));
        }
        let expected = match (query.form, &keys.is, &keys.at_least, &keys.name, &keys.error[..]) {
            (_, None, None, None, []) => return Err(self.wrong("", "give `is`, `at_least`, `name` or `error`")),
            (_, None, None, None, statuses) => self.outcome(statuses)?,
            (.., [_, ..]) => return Err(self.wrong("error", "a query that is refused has no answer")),
            (Form::Text, Some(Answer::Text(text)), None, None, _) => Expected::Text(text.clone()),
            (Form::Text, ..) => return Err(self.wrong("", "this answer is a text, so give that in `is`, and no more")),
            (Form::Number, is, at_least, ..) => {
                Expected::Number { is: self.amount("is", is)?, at_least: self.amount("at_least", at_least)? }
            }
        };
        self.name(keys.name.as_deref(), Named::Answer(query.form))?;
        let object = keys.of.as_ref().map_or(query.name.into(), |name| format!("{} of {name}", query.name));
        Ok(Entry { expected, ..self.entry(&object, Step::Ask(Question { query, of, local: keys.local.clone() })) })
    }

    fn subject(&self, subject: Subject, name: Option<&str>) -> Result<Object, Mistake> {
        use Subject::*;
        match (subject, name) {
            (Context, None) => Ok(Object::Context),
            (Program | Build, None) => self.needs_program().map(|()| Object::Program),
            (Context | Program | Build, Some(_)) => Err(self.wrong("of", "there is only one, so leave `of` out")),
            (_, None) => Err(self.wrong("", "the key `of` is missing")),
            (Queue, Some(name)) => self.queue("of", name).map(Object::Queue),
            (Memory | Image, Some(name)) => self.memory_object(name),
            (Event | Profile, Some(name)) => self.find("of", name, &[Named::Event, Named::Gate]).map(Object::Event),
            (Kernel | Group | SubGroup, Some(entry)) => self.needs_program().map(|()| Object::Kernel(entry.into())),
        }
    }

    fn memory_object(&self, name: &str) -> Result<Object, Mistake> {
        self.memory_in("of", name, "a buffer or an image", Residence::is_object).map(Object::Memory)
    }

    fn amount(&self, key: &str, answer: &Option<Answer>) -> Result<Option<Amount>, Mistake> {
        let amount = |answer: &Answer| match answer {
            Answer::Number(number) => Ok(Amount::Fixed(*number)),
            Answer::Text(name) => self.find(key, name, &[Named::Answer(Form::Number)]).map(Amount::Answer),
        };
        answer.as_ref().map(amount).transpose()
    }

    pub(super) fn build(&self, keys: &BuildKeys) -> Result<Entry, Mistake> {
        self.needs_program()?;
        let linked = |through_library| Route::Linked { units: keys.units.clone(), through_library };
        let (route, origin) = match (keys.from, keys.units.len()) {
            (Origin::Source, 0) => (Route::Source, "from source"),
            (Origin::Itself, 0) => (Route::Again, "again"),
            (Origin::Binary, 0) => (Route::Binary, "from its binary"),
            (Origin::Objects, 1..) => (linked(false), "from objects"),
            (Origin::Library, 2..) => (linked(true), "with a library"),
            _ => {
                return Err(
                    self.wrong("units", "`objects` takes 1 or more `units`, `library` 2 or more, and others none")
                );
            }
        };
        let entry = self.entry(origin, Step::Build { route, options: keys.options.clone() });
        Ok(Entry { expected: self.outcome(&keys.error)?, ..entry })
    }

    pub(super) fn record(&mut self, keys: &RecordKeys) -> Result<Entry, Mistakes> {
        if !self.key.starts_with("commands.") {
            return Err(self.wrong("", NOT_FOR_GRAPHS).into());
        }
        let own = self.place_in("graph", &keys.graph, &self.keys.graphs, "graphs")?;
        let number = keys.updates.as_ref().map_or(Ok(own), |name| self.recorded_graph("updates", name))?;
        if !self.recorded.insert(number) && keys.updates.is_none() {
            return Err(self.wrong("graph", "this graph has been recorded").into());
        }
        let reader = Reader::new(self.keys, self.memory, self.files);
        let mut nodes = reader.entries(&format!("graphs.{}", keys.graph), &self.keys.graphs[own])?;
        let mut commands = Vec::new();
        for node in &mut nodes {
            node.title = format!("{} of {}", node.title, keys.graph);
            let command = node.command().filter(|command| !command.is_blocking && !node.is_refused());
            let command = command.filter(|command| is_node(&command.work));
            commands.push(command.ok_or_else(|| Mistake::new(&node.key, NOT_FOR_GRAPHS))?.clone());
        }
        let graph = Graph { number, is_captured: keys.captured, is_update: keys.updates.is_some(), commands };
        Ok(Entry { nodes, ..self.entry(&keys.graph, Step::Record(graph)) })
    }

    pub(super) fn recorded_graph(&self, key: &str, name: &str) -> Result<usize, Mistake> {
        let number = self.place_in(key, name, &self.keys.graphs, "graphs")?;
        let found = self.recorded.get(&number).copied();
        found.ok_or_else(|| self.wrong(key, format!("no earlier step records `{name}`")))
    }

    pub(super) fn release(&mut self, keys: &'a ReleaseKeys) -> Result<Entry, Mistake> {
        let name = keys.of.as_str();
        let object = if self.keys.memory.contains_key(name) {
            let number = self.memory("of", name)?;
            let is_part = |other| other != number && self.memory.root(other).0 == number;
            if keys.name.is_some() && (0..self.memory.0.len()).any(is_part) {
                return Err(self.wrong("name", "its sub-buffers may keep it alive"));
            }
            self.memory_object(name)?
        } else if keys.name.is_some() {
            return Err(self.wrong("name", "only memory has a destructor to wait for"));
        } else if let Some(queue) = self.keys.queues.get_index_of(name) {
            Object::Queue(queue)
        } else if name == "program" {
            self.needs_program().map(|()| Object::Program)?
        } else {
            Object::Event(self.find("of", name, &[Named::Event])?)
        };
        self.name(keys.name.as_deref(), Named::Call)?;
        Ok(self.entry(name, Step::Release(object)))
    }
}

const NOT_FOR_GRAPHS: &str = "a graph holds copies, fills, plain launches and markers, which do not block or fail";

fn is_node(work: &Work) -> bool {
    match work {
        Work::Launch(dispatch) => !dispatch.is_cooperative && dispatch.cluster.is_none(),
        _ => matches!(work, Work::Copy { .. } | Work::Fill { .. } | Work::Marker),
    }
}
