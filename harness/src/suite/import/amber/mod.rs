//! AmberScript files that only compute. A file is a case with one variant.

mod bind;
mod buffer;
mod operation;
mod pipeline;
mod script;
mod words;

use self::operation::ScriptTest;
use self::words::Stop;
use crate::keys::{DEFAULT_VARIANT, Files, Located, Place};
use crate::suite::{Header, Variant};

const RULE: &str = "the EXPECT commands in this AmberScript file";

pub fn claims(place: &Place) -> bool {
    place.name().ends_with(".amber")
}

pub fn load(text: &str, files: &Files) -> Result<Vec<Variant>, Vec<Located>> {
    let script = match script::read(text, files) {
        Ok(script) => Ok(script),
        Err(Stop::Unsupported(why)) => Err(why),
        Err(Stop::Mistake(mistake)) => return Err(mistake.into()),
    };
    let header = Header { rule: Some(RULE.into()), op: "amber".into(), ..Header::default() };
    Ok(vec![Variant::new(DEFAULT_VARIANT.into(), header, Box::new(ScriptTest(script)), files)])
}
