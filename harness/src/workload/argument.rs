//! An item of `args`: a name, or a value that is written in place, such as `{ f32 = 1.5 }`.

use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use super::Data;
use crate::tensor::{ElementType, Scalar};

const LITERAL: &str = "argument ";

#[derive(Clone)]
pub enum Argument {
    Name(String),
    Literal(Data),
    /// An expression that uses properties of the device.
    OfDevice(ElementType, String),
}

/// The name by which failures quote a literal. `launch` counts from 0, and is given if there are several.
pub fn literal_name(place: usize, launch: Option<usize>) -> String {
    format!("{LITERAL}{}{}", place + 1, launch.map(|launch| format!(" of launch {}", launch + 1)).unwrap_or_default())
}

pub fn is_literal(name: &str) -> bool {
    name.starts_with(LITERAL)
}

impl<'de> Deserialize<'de> for Argument {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Argument;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a name in quotes, or a value with its type, such as { i32 = 4 }")
            }
            fn visit_str<E>(self, name: &str) -> Result<Argument, E> {
                Ok(Argument::Name(name.into()))
            }
            fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Argument, A::Error> {
                let not_one = || de::Error::custom("a value has one type and its elements, as in { i32 = 4 }");
                let (element, written) = table.next_entry::<ElementType, _>()?.ok_or_else(not_one)?;
                let lanes = match written {
                    _ if table.next_key::<String>()?.is_some() => return Err(not_one()),
                    Written::Lanes(lanes) if lanes.is_empty() => return Err(not_one()),
                    Written::Lanes(lanes) => lanes,
                    Written::OfDevice(text) => return Ok(Argument::OfDevice(element, text)),
                };
                let bits: Result<Vec<_>, _> = lanes.iter().map(|lane| lane.bits(element)).collect();
                Ok(Argument::Literal(Data::cycle(element, vec![lanes.len()], bits.map_err(de::Error::custom)?)))
            }
        }
        deserializer.deserialize_any(Either)
    }
}

enum Written {
    /// One element, or a list of them for a vector.
    Lanes(Vec<Scalar>),
    OfDevice(String),
}

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        macro_rules! one_element {
            ($($method:ident($kind:ty))+) => {$(
                fn $method<E: de::Error>(self, value: $kind) -> Result<Written, E> {
                    Scalar::deserialize(value.into_deserializer()).map(|one| Written::Lanes(vec![one]))
                }
            )+};
        }
        impl<'de> Visitor<'de> for Either {
            type Value = Written;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a number, an expression or a list of them")
            }
            one_element!(visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_f64(f64));
            fn visit_str<E>(self, text: &str) -> Result<Written, E> {
                Ok(Scalar::parse(text).map_or_else(|| Written::OfDevice(text.into()), |one| Written::Lanes(vec![one])))
            }
            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Written, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items)).map(Written::Lanes)
            }
        }
        deserializer.deserialize_newtype_struct(Scalar::NAME, Either)
    }
}

#[cfg(feature = "cli")]
impl schemars::JsonSchema for Argument {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Argument".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["object", "string"] })
    }
}
