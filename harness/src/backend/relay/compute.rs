//! Kernels, matrix products and colour conversion.

use std::sync::Arc;
use std::time::Duration;

use super::float_mode::as_driver;
use super::{Held, Relay, Work, buffer, inner};
use crate::device::convert::{Conversion, Convert, Rows};
use crate::device::{Argument, Compute, Declared, Gemm, Image, Launch, Matrix, Product, Program, Result, Source, own};

impl Program for Held<Arc<dyn Program>> {
    fn group_limit(&self, entry: &str) -> Result<usize> {
        as_driver(|| self.get().group_limit(entry))
    }

    fn parameters(&self, entry: &str) -> Result<Option<Vec<Declared>>> {
        as_driver(|| self.get().parameters(entry))
    }
}

/// What a dropped build gives. Only a dropped launch takes it.
struct Unbuilt;

impl Program for Unbuilt {
    fn group_limit(&self, _: &str) -> Result<usize> {
        Ok(usize::MAX)
    }

    fn parameters(&self, _: &str) -> Result<Option<Vec<Declared>>> {
        Ok(None)
    }
}

impl Compute for Relay<'_> {
    fn build(&self, source: &Source) -> Result<Arc<dyn Program>> {
        if self.log.drops(Work::Build) {
            return Ok(Arc::new(Unbuilt));
        }
        Ok(Arc::new(*Held::new(as_driver(|| self.device.compute()?.build(source))?)))
    }

    fn launch(&self, program: &dyn Program, launch: &Launch) -> Result<Duration> {
        self.log.carry_out(Work::Launch, || {
            let (program, arguments) = &inner_operands(program, launch)?;
            self.device.compute()?.launch(*program, &Launch { arguments, ..*launch })
        })
    }

    fn launch_together(&self, launches: &[(&dyn Program, Launch)]) -> Result<Vec<Duration>> {
        self.log.carry_out(Work::Launch, || {
            let operands = launches.iter().map(|(program, launch)| inner_operands(*program, launch));
            let operands = operands.collect::<Result<Vec<_>>>()?;
            let inner = operands.iter().zip(launches);
            let inner = inner.map(|((program, arguments), (_, launch))| (*program, Launch { arguments, ..*launch }));
            self.device.compute()?.launch_together(&Vec::from_iter(inner))
        })
    }
}

/// The device's own program and arguments.
fn inner_operands<'a>(program: &'a dyn Program, launch: &Launch<'a>) -> Result<(&'a dyn Program, Vec<Argument<'a>>)> {
    let arguments = launch.arguments.iter().map(|argument| match *argument {
        Argument::Buffer(held) => buffer(held).map(Argument::Buffer),
        Argument::Image(held) => inner::<dyn Image>(held).map(Argument::Image),
        plain => Ok(plain),
    });
    let arguments = arguments.collect::<Result<_>>()?;
    Ok((&**own::<Held<Arc<dyn Program>>>(program)?.get(), arguments))
}

impl Gemm for Relay<'_> {
    fn multiply(&self, product: &Product) -> Result<Duration> {
        let [a, b, c] =
            [product.a, product.b, product.c].map(|it| buffer(it.buffer).map(|buffer| Matrix { buffer, ..it }));
        let product = &Product { a: a?, b: b?, c: c?, ..*product };
        self.log.carry_out(Work::Launch, || self.device.gemm()?.multiply(product))
    }
}

fn rows(held: Rows) -> Result<Rows> {
    Ok(Rows { buffer: buffer(held.buffer)?, ..held })
}

impl Convert for Relay<'_> {
    fn convert(&self, conversion: &Conversion, source: Rows, planes: &[Rows]) -> Result<Duration> {
        let planes = planes.iter().copied().map(rows).collect::<Result<Vec<_>>>()?;
        self.log.carry_out(Work::Launch, || self.device.convert()?.convert(conversion, rows(source)?, &planes))
    }
}
