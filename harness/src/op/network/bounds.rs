//! How near an output must come: element by element, by its highest elements, or as a direction.

use std::fmt::Write as _;

use super::keys::ResultKeys;
use super::similarity::{cosine, misranked};
use crate::attempt::compare::SHOWN;
use crate::device::network::Port;
use crate::keys::{Mistake, Mistakes};
use crate::tensor::Tensor;

/// An element passes within any one of the first three. The other two must each hold.
#[derive(Default)]
pub struct Bounds {
    steps: Option<f64>,
    absolute: Option<f64>,
    relative: Option<f64>,
    top_k: Option<usize>,
    cosine: Option<f64>,
}

pub struct Expected {
    pub raw: Tensor,
    /// What errors are measured from.
    reals: Vec<f64>,
}

impl Expected {
    pub fn from_raw(port: &Port, raw: Tensor) -> Self {
        Self { reals: port.dequantise(&raw), raw }
    }

    /// The values stay unrounded, so that one step allows the two neighbours and not a third.
    pub fn from_reals(port: &Port, mut reals: Vec<f64>) -> Self {
        let raw = port.quantise(&reals);
        if !port.element.is_float() {
            let [low, high] = [f64::NEG_INFINITY, f64::INFINITY].map(|end| port.to_real(port.to_raw(end)));
            reals.iter_mut().for_each(|real| *real = real.clamp(low, high));
        }
        Self { raw, reals }
    }
}

impl Bounds {
    pub(super) fn check(keys: &ResultKeys, at: &str, port: &Port) -> Result<Self, Mistakes> {
        let ResultKeys { steps, absolute, relative, top_k, cosine, .. } = *keys;
        let mut mistakes = Mistakes::default();
        let mut wrong = |key: &str, message: String| mistakes.push(Mistake::new(format!("{at}.{key}"), message));
        for (key, bound) in [("steps", steps), ("absolute", absolute), ("relative", relative)] {
            if bound.is_some_and(|bound| !(0.0..f64::INFINITY).contains(&bound)) {
                wrong(key, "a tolerance is finite and not negative".into());
            }
        }
        if top_k.is_some_and(|k| !(1..item_length(port)).contains(&k)) {
            wrong(
                "top_k",
                format!(
                    "`top_k` is at least 1 and below the {} elements of an item of {:?}",
                    item_length(port),
                    port.shape
                ),
            );
        }
        if cosine.is_some_and(|least| !(least > 0.0 && least <= 1.0)) {
            wrong("cosine", "a least cosine similarity is above 0 and at most 1".into());
        }
        mistakes.finish().map(|()| Self { steps, absolute, relative, top_k, cosine })
    }

    fn each(&self) -> impl Iterator<Item = (f64, &'static str)> {
        let named = [(self.steps, "steps"), (self.absolute, "absolute"), (self.relative, "relative")];
        named.into_iter().filter_map(|(bound, name)| Some((bound?, name)))
    }

    pub fn is_exact(&self) -> bool {
        self.each().all(|(bound, _)| bound == 0.0) && self.top_k.is_none() && self.cosine.is_none()
    }

    /// The worst error as a fraction of what is allowed, or the failure in words.
    pub fn judge(
        &self,
        port: &Port,
        expected: &Expected,
        actual: &Tensor,
        inputs: &[(&str, &Tensor)],
    ) -> Result<f64, String> {
        let mut worst = 0f64;
        let mut wrong = Vec::new();
        for index in 0..actual.len() {
            match self.used(port, expected, index, actual.bits(index)) {
                Some(used) => worst = worst.max(used),
                None => wrong.push(index),
            }
        }
        if !wrong.is_empty() {
            return Err(self.explain(port, expected, actual, &wrong, inputs));
        }
        let wanted = port.dequantise(&expected.raw);
        let got = port.dequantise(actual);
        if let Some(k) = self.top_k
            && let Some((index, fault)) = misranked(&wanted, &got, item_length(port), k)
        {
            return Err(format!(
                "the top {k} differ: {} {fault}; expected {:?}, got {:?}",
                actual.coordinates(index),
                wanted[index] as f32,
                got[index] as f32
            ));
        }
        match self.cosine.map(|least| (least, cosine(&wanted, &got))) {
            None => Ok(worst),
            Some((least, found)) if found >= least => Ok(worst.max((1.0 - found) / (1.0 - least))),
            Some((least, found)) => Err(format!("the cosine similarity is {found:.6}, and the case asks for {least}")),
        }
    }

    /// An element's error as a fraction of what is allowed, or `None` if it is not allowed.
    fn used(&self, port: &Port, expected: &Expected, index: usize, bits: u64) -> Option<f64> {
        let element = port.element;
        let nearest = expected.raw.bits(index);
        let wanted = expected.reals[index];
        if !element.is_finite(nearest) || !element.is_finite(bits) {
            return (nearest == bits || (element.is_nan(nearest) && element.is_nan(bits))).then_some(0.0);
        }
        if self.each().next().is_none() {
            return Some(0.0);
        }
        let scaled = [(self.steps, step(port, nearest)), (self.absolute, 1.0), (self.relative, wanted.abs())];
        let allowed = scaled.into_iter().map(|(bound, unit)| bound.unwrap_or(0.0) * unit).fold(0.0, f64::max);
        let error = (port.to_real(bits) - wanted).abs();
        (error <= allowed || nearest == bits).then(|| if error == 0.0 { 0.0 } else { (error / allowed).min(1.0) })
    }

    fn explain(
        &self,
        port: &Port,
        expected: &Expected,
        actual: &Tensor,
        wrong: &[usize],
        inputs: &[(&str, &Tensor)],
    ) -> String {
        let stated: Vec<_> = self.each().map(|(bound, name)| format!("{name} = {bound}")).collect();
        let rule = if stated.is_empty() { "finite where expected".into() } else { stated.join(" or ") };
        let steps = |index: usize| {
            (port.to_real(actual.bits(index)) - expected.reals[index]) / step(port, expected.raw.bits(index))
        };
        let farthest = wrong.iter().map(|index| steps(*index).abs()).fold(f64::NAN, f64::max);
        let mut text = format!(
            "{} of {} elements differ ({rule}), by up to {farthest:.2} steps; it is {port}",
            wrong.len(),
            actual.len()
        );
        for &index in wrong.iter().take(SHOWN) {
            let [wanted, got] = [&expected.raw, actual].map(|tensor| port.element.show(tensor.bits(index)));
            let place = actual.coordinates(index);
            let real = expected.reals[index] as f32;
            let _ = write!(text, "\n  {place} expected {wanted}, got {got}, {:+.2} steps from {real:?}", steps(index));
            for (name, input) in inputs.iter().filter(|(_, input)| input.shape == actual.shape) {
                let _ = write!(text, "; {name} = {}", input.element.show(input.bits(index)));
            }
        }
        if wrong.len() > SHOWN {
            let _ = write!(text, "\n  and {} more", wrong.len() - SHOWN);
        }
        text
    }
}

/// The elements that share a first coordinate; all of them in a vector.
fn item_length(port: &Port) -> usize {
    port.elements() / if port.shape.len() > 1 { port.shape[0] } else { 1 }
}

/// The real distance from the element `bits` to its neighbour.
fn step(port: &Port, bits: u64) -> f64 {
    let element = port.element;
    if !element.is_float() {
        return port.quantisation.step();
    }
    let magnitude = (bits & !element.sign_bit()).min(element.largest() - 1);
    element.to_f64(magnitude + 1) - element.to_f64(magnitude)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::network::Quantisation;
    use crate::tensor::ElementType;
    use crate::tensor::ElementType::{F16, U8};

    fn passes(bounds: &Bounds, element: ElementType, real: f64, bits: u64) -> bool {
        let quantisation = Quantisation::Affine { scale: 0.1, zero_point: 100 }.for_type(element);
        let port = Port { name: "y".into(), element, shape: vec![1], quantisation };
        let actual = Tensor::from_fn(element, &[1], |_| bits);
        bounds.judge(&port, &Expected::from_reals(&port, vec![real]), &actual, &[]).is_ok()
    }

    #[test]
    fn one_step_from_the_reference_allows_its_two_neighbours() {
        let one = Bounds { steps: Some(1.0), ..Bounds::default() };
        let allowed = |element, real, tried: std::ops::Range<u64>| -> Vec<_> {
            tried.filter(|bits| passes(&one, element, real, *bits)).collect()
        };
        assert_eq!(allowed(U8, 0.33, 0..256), [103, 104]);
        assert_eq!(allowed(U8, 1e6, 0..256), [254, 255]);
        assert_eq!(allowed(F16, 1.5003, 0x3d00..0x3f00), [0x3e00, 0x3e01]);
    }

    #[test]
    fn nothing_lets_nan_or_infinity_stand_for_a_number() {
        for bounds in [
            Bounds { absolute: Some(f64::MAX), ..Bounds::default() },
            Bounds { cosine: Some(0.1), ..Bounds::default() },
        ] {
            assert!(passes(&bounds, F16, 1.0, 0x4000) && passes(&bounds, F16, f64::NAN, 0xfe01));
            assert!(!passes(&bounds, F16, 1.0, 0x7e00) && !passes(&bounds, F16, 1.0, 0x7c00));
            assert!(!passes(&bounds, F16, f64::INFINITY, 0x7bff));
        }
    }
}
