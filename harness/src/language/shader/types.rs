//! The types of the subset. It is that of a device with 32-bit addresses.

use std::sync::Arc;

use crate::language::OPENCL;
use crate::tensor::ElementType::{self, I32, U32};

pub const INT: Type = Type::Number(I32, 1);
pub const UINT: Type = Type::Number(U32, 1);
pub const BOOL: Type = Type::Bool(1);

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    /// What a comparison gives, until it is used as a number. Like a number, it has lanes.
    Bool(u32),
    Number(ElementType, u32),
    Pointer(Arc<Type>),
    Array(Arc<Type>, u32),
    Struct(Arc<[(String, Type)]>),
}

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        let stem = name.strip_suffix(['2', '3', '4']).unwrap_or(name);
        match name {
            "void" => Some(Self::Void),
            "bool" => Some(BOOL),
            "size_t" => Some(UINT),
            _ => Some(Self::Number(OPENCL.type_named(stem)?, name[stem.len()..].parse().unwrap_or(1))),
        }
    }

    /// The element and the lanes of a number.
    pub fn number(&self) -> super::Result<(ElementType, u32)> {
        match self {
            Self::Number(element, lanes) => Ok((*element, *lanes)),
            Self::Bool(lanes) => Ok((I32, *lanes)),
            _ => Err("a number is needed here".into()),
        }
    }

    /// What an array of any depth is made of. Arrays are stored flat, and pointers count in these.
    pub fn leaf(&self) -> &Self {
        match self {
            Self::Array(inner, _) => inner.leaf(),
            other => other,
        }
    }

    pub fn leaves(&self) -> u32 {
        match self {
            Self::Array(inner, length) => inner.leaves().saturating_mul(*length),
            _ => 1,
        }
    }

    /// The bytes of a number. Three lanes take the room of four.
    pub fn size(&self) -> super::Result<u32> {
        self.number().map(|(element, lanes)| element.size() as u32 * lanes.next_power_of_two())
    }

    /// The place and the type of a struct's member or of a vector's lane.
    pub fn member(&self, name: &str) -> super::Result<(u32, Self)> {
        let found = match self {
            Self::Struct(members) => {
                (0..).zip(&**members).find(|(_, member)| member.0 == name).map(|(at, member)| (at, member.1.clone()))
            }
            Self::Number(element, lanes @ 2..) => (0..*lanes)
                .find(|lane| name == ["x", "y", "z", "w"][*lane as usize] || name == format!("s{lane}"))
                .map(|lane| (lane, Self::Number(*element, 1))),
            _ => None,
        };
        found.ok_or_else(|| format!("there is no member `{name}`"))
    }

    /// C's integer promotion, which vectors do not have.
    pub fn promoted(&self) -> super::Result<Self> {
        let (element, lanes) = self.number()?;
        Ok(if lanes == 1 && !element.is_float() && element.bits() < 32 { INT } else { Self::Number(element, lanes) })
    }

    /// C's usual arithmetic conversions. A scalar beside a vector becomes such a vector.
    pub fn common(&self, other: &Self) -> super::Result<Self> {
        let rank =
            |(element, lanes): &(ElementType, u32)| (*lanes, element.is_float(), element.bits(), !element.is_signed());
        let both = [self.promoted()?.number()?, other.promoted()?.number()?];
        if both[0].1.min(both[1].1) > 1 && both[0] != both[1] {
            return Err("the two vectors have different types".into());
        }
        let (element, lanes) = std::cmp::max_by_key(both[0], both[1], rank);
        Ok(Self::Number(element, lanes))
    }
}
