//! Functions and their calls.

use spirv::{Op, StorageClass};

use super::place::Root;
use super::{Body, Lowering, Value};
use crate::language::shader::Result;
use crate::language::shader::module::{Id, write};
use crate::language::shader::syntax::Function;
use crate::language::shader::types::Type;
use crate::text::count;

impl Lowering<'_> {
    /// A private variable that a pointer points into is passed too, before the pointer's offset.
    pub(super) fn call(&mut self, name: &str, function: &Function, arguments: &[Value]) -> Result<Value> {
        if arguments.len() != function.parameters.len() {
            return Err(format!("`{name}` takes {}", count(function.parameters.len(), "argument")));
        }
        let mut operands = Vec::new();
        let mut roots = Vec::new();
        for (argument, (_, of)) in arguments.iter().zip(&function.parameters) {
            let Value { id, mut root, .. } = self.convert(argument, of)?;
            if let Some(Root::Variable { id, class: StorageClass::Function, .. }) = &mut root {
                operands.push(std::mem::take(id));
            }
            operands.push(id);
            roots.extend(root);
        }
        operands.insert(0, self.instance(name, function, roots)?);
        Ok(self.compute(Op::FunctionCall, &function.result, &operands))
    }

    fn instance(&mut self, name: &str, function: &Function, roots: Vec<Root>) -> Result<Id> {
        let key = (name.to_string(), roots);
        if let Some((_, id)) = self.instances.iter().find(|(known, _)| *known == key) {
            return Ok(*id);
        }
        if function.is_kernel || self.callers.contains(&key.0) {
            return Err(format!("`{name}` is a kernel or calls itself, so it cannot be called here"));
        }
        self.callers.push(name.into());
        let line = self.line;
        let caller = std::mem::take(&mut self.body);
        let mut roots = key.1.iter().cloned();
        let mut parameters = Vec::new();
        for (name, of) in &function.parameters {
            let mut root = matches!(of, Type::Pointer(_)).then(|| roots.next()).flatten();
            if let Some(Root::Variable { id, class: class @ StorageClass::Function, of }) = &mut root {
                let pointee = self.module.type_of(of);
                *id = self.module.id();
                parameters.push([self.module.pointer(*class, pointee), *id]);
            }
            let value = Value { root, ..Value::new(of, self.module.id()) };
            parameters.push([self.module.type_of(of), value.id]);
            self.bind(name, &value)?;
        }
        let id = self.write_function(function, &parameters)?;
        self.body = caller;
        self.line = line;
        self.callers.pop();
        self.instances.push((key, id));
        Ok(id)
    }

    /// Ends the body in hand, in which the parameters have been given names. Each is a type and an id.
    pub(super) fn write_function(&mut self, function: &Function, parameters: &[[Id; 2]]) -> Result<Id> {
        self.body.result = Some(function.result.clone()).filter(|result| *result != Type::Void);
        self.block(function.body.as_ref().map_err(|why| format!("the function cannot be read, at {why}"))?)?;
        self.end_block(if self.body.result.is_some() { Op::Unreachable } else { Op::Return }, &[]);

        let Body { variables, code, .. } = std::mem::take(&mut self.body);
        let result = self.module.type_of(&function.result);
        let types: Vec<_> = [result].into_iter().chain(parameters.iter().map(|[of, _]| *of)).collect();
        let signature = self.module.declare(Op::TypeFunction, &types);
        let id = self.module.id();
        let first_block = self.module.id();
        let words = &mut self.module.functions;
        write(words, Op::Function, &[result, id, function.control.bits(), signature]);
        parameters.iter().for_each(|parameter| write(words, Op::FunctionParameter, parameter));
        write(words, Op::Label, &[first_block]);
        words.extend(variables.into_iter().chain(code));
        write(words, Op::FunctionEnd, &[]);
        Ok(id)
    }
}
