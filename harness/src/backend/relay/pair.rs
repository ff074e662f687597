//! Links between devices, and buffers that processes share.

use super::float_mode::as_driver;
use super::{Held, Relay, Work, buffer};
use crate::device::pair::{Crossing, Exported, Link, Means, Route, Sharing};
use crate::device::{Buffer, Result};

impl Link for Relay<'_> {
    fn connect(&self, direct: bool) -> Result<Route> {
        as_driver(|| self.device.link()?.connect(direct))
    }

    fn carry(&self, means: Means, crossings: &[Crossing]) -> Result<()> {
        let crossings =
            crossings.iter().map(|held| Ok(Crossing { from: buffer(held.from)?, to: buffer(held.to)?, ..*held }));
        let crossings = crossings.collect::<Result<Vec<_>>>()?;
        self.log.carry_out(Work::Transfer, || self.device.link()?.carry(means, &crossings))
    }
}

impl Sharing for Relay<'_> {
    fn export(&self, held: &dyn Buffer) -> Result<Exported> {
        as_driver(|| self.device.sharing()?.export(buffer(held)?))
    }

    fn import(&self, exported: &Exported) -> Result<Box<dyn Buffer>> {
        Ok(Held::new(as_driver(|| self.device.sharing()?.import(exported))?))
    }
}
