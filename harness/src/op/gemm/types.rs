//! Which types can be multiplied, into which, and in what arithmetic.

use crate::device::Arithmetic;
use crate::keys::Mistake;
use crate::tensor::ElementType::{self, Bf16, E4m3, E5m2, F16, F32, F64, I8, I32};

/// The first result and the first arithmetic are the defaults.
struct Family {
    /// A and B may each be any of these.
    operands: &'static [ElementType],
    results: &'static [ElementType],
    arithmetics: &'static [Arithmetic],
}

const FAMILIES: [Family; 6] = [
    Family { operands: &[F16], results: &[F16, F32], arithmetics: &[Arithmetic::F32, Arithmetic::F16] },
    Family { operands: &[Bf16], results: &[Bf16, F32], arithmetics: &[Arithmetic::F32] },
    Family { operands: &[F32], results: &[F32], arithmetics: &[Arithmetic::F32, Arithmetic::Tf32] },
    Family { operands: &[F64], results: &[F64], arithmetics: &[Arithmetic::F64] },
    Family { operands: &[E4m3, E5m2], results: &[F32, F16, Bf16], arithmetics: &[Arithmetic::F32, Arithmetic::Fast] },
    Family { operands: &[I8], results: &[I32], arithmetics: &[Arithmetic::I32] },
];

pub struct Types {
    /// Of A, B and C.
    pub elements: [ElementType; 3],
    pub arithmetic: Arithmetic,
}

impl Types {
    /// Fills in what the case leaves out.
    pub fn of(
        a: ElementType,
        b: Option<ElementType>,
        c: Option<ElementType>,
        arithmetic: Option<Arithmetic>,
    ) -> Result<Self, Mistake> {
        let family = FAMILIES.iter().find(|family| family.operands.contains(&a)).ok_or_else(|| {
            let all = FAMILIES.iter().flat_map(|family| family.operands).map(|element| element.name());
            Mistake::new("type", format!("there is no {a} product"))
                .help(format!("choose from: {}", Vec::from_iter(all).join(", ")))
        })?;
        let name = |element: ElementType| element.name().to_string();
        let b = choose("type_b", b.or(Some(a)), family.operands, &format!("{a} is multiplied by"), name)?;
        let sentence = format!("{a} is multiplied in");
        let arithmetic = choose("arithmetic", arithmetic, family.arithmetics, &sentence, Arithmetic::name)?;
        let results = if arithmetic == Arithmetic::F16 { &[F16] } else { family.results };
        let c = choose("type_c", c, results, "this product gives", name)?;
        Ok(Self { elements: [a, b, c], arithmetic })
    }
}

/// What the case asked for if that is offered, or else the first that is. A mistake is `sentence` and the offer.
fn choose<T: Copy + PartialEq>(
    key: &str,
    asked: Option<T>,
    offered: &[T],
    sentence: &str,
    name: impl Fn(T) -> String,
) -> Result<T, Mistake> {
    let names = || Vec::from_iter(offered.iter().copied().map(&name)).join(" or ");
    Some(asked.unwrap_or(offered[0]))
        .filter(|chosen| offered.contains(chosen))
        .ok_or_else(|| Mistake::new(key, format!("{sentence} {}", names())))
}
