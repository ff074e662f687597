//! Operands that aim at each step of a tensor core's sum.

use serde::Deserialize;

use crate::math::mma::Form;
use crate::tensor::{ElementType, Random, RandomStream, Tensor, power_of_two, special_values};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", schemars(rename = "MmaData"))]
pub enum Data {
    /// Values around 1, or any integers.
    #[default]
    Ordinary,
    /// Small whole numbers, whose sum is exact on every card.
    Integers,
    /// Exponents as far apart as the sum's type allows.
    Wide,
    /// Any bit pattern.
    Bits,
    /// Pairs of products that all but cancel.
    Cancelling,
    /// Many denormals.
    Subnormal,
    /// A few infinities, NaNs and extreme values.
    Special,
    /// Mostly zeros, of both signs.
    Zeros,
    /// Sums near overflow.
    Huge,
    /// Every bit of every fraction set.
    Carries,
    /// One product where the smallest denormal is rounded, and one far below it.
    Floor,
}

impl Data {
    pub fn suits(self, form: &Form) -> bool {
        form.sum.is_float() || matches!(self, Self::Ordinary | Self::Integers | Self::Bits | Self::Huge | Self::Carries)
    }
}

/// A holds rows and B holds columns, tile after tile.
pub struct Tiles {
    pub count: usize,
    pub a: Tensor,
    pub b: Tensor,
    pub c: Tensor,
}

impl Tiles {
    pub fn new(form: &Form, data: Data, count: usize, seed: u64) -> Self {
        let mut maker = Maker { form, data, random: RandomStream::new(seed) };
        let a = maker.operand(form.a.0, [count, form.m, form.k], true);
        let b = maker.operand(form.b.0, [count, form.n, form.k], false);
        Self { count, a, b, c: Tensor::from_fn(form.sum, &[count, form.m, form.n], |_| maker.start()) }
    }

    /// Makes all of each tile's C equal to its first element.
    pub fn level_c(&mut self) {
        let size = self.c.len() / self.count;
        self.c = Tensor::from_fn(self.c.element, &self.c.shape, |index| self.c.bits(index - index % size));
    }

    /// The rows of A and B that element `index` of C is made from.
    pub fn lines_of(&self, index: usize) -> (usize, usize) {
        let [_, m, n] = self.c.shape[..] else { unreachable!("C has three dimensions") };
        (index / n, index / (m * n) * n + index % n)
    }
}

struct Maker<'a> {
    form: &'a Form,
    data: Data,
    random: RandomStream,
}

impl Maker<'_> {
    fn operand(&mut self, element: ElementType, shape: [usize; 3], is_a: bool) -> Tensor {
        let mut previous = 0;
        Tensor::from_fn(element, &shape, |index| {
            let step = index % self.form.k;
            previous = match self.data {
                Data::Cancelling if step % 2 == 1 && is_a => previous ^ element.sign_bit() ^ self.last_bit(element),
                Data::Cancelling if step % 2 == 1 => previous,
                Data::Floor => self.at_the_floor(element, step),
                _ => self.value(element, 2),
            };
            previous
        })
    }

    /// An element of C.
    fn start(&mut self) -> u64 {
        let sum = self.form.sum;
        match self.data {
            Data::Floor => 0,
            Data::Cancelling => self.around(sum, -14, 0),
            _ => self.value(sum, 1),
        }
    }

    /// One of the `factors` of a term.
    fn value(&mut self, element: ElementType, factors: i32) -> u64 {
        let (Some(format), Some(sums)) = (element.format(), self.form.sum.format()) else {
            return self.integer(element);
        };
        let top = ((sums.max_exponent() - 6) / factors).min(format.max_exponent() - 1);
        let bottom = (sums.min_exponent() / factors).max(format.min_exponent());
        let sign = element.sign_bit() & self.random.word();
        let fraction = (1 << element.fraction_bits()) - 1;
        match self.data {
            Data::Integers => Random::Integers(-3, 3).element(element, self.random.word()),
            Data::Bits => self.random.word() & element.mask(),
            Data::Zeros if self.random.chance(80) => sign,
            Data::Wide | Data::Zeros => self.around(element, bottom, top),
            Data::Subnormal if self.random.chance(60) => {
                sign | (self.random.word() & fraction) >> self.random.below(element.fraction_bits() as usize)
            }
            Data::Special if self.random.below(2 * self.form.k) == 0 => {
                self.random.pick(&[special_values(element), vec![format.first_nan()]].concat())
            }
            Data::Huge => self.around(element, top, (top + 4).min(format.max_exponent() - 1)),
            Data::Carries => self.around(element, 0, 1) & !element.sign_bit() | fraction,
            _ => self.around(element, -2, 1),
        }
    }

    fn integer(&mut self, element: ElementType) -> u64 {
        let (least, greatest) = element.integer_range().into_inner();
        let near = |end: i128, by: i128| Random::Integers((end - by).max(least), (end + by).min(greatest));
        let end = self.random.pick(&[least, greatest]);
        let range = match self.data {
            Data::Integers => near(0, 3),
            Data::Huge => near(end, 1 << 16),
            Data::Carries => near(end, 0),
            Data::Bits => Random::Bits,
            _ => near(0, 1 << 20),
        };
        range.element(element, self.random.word())
    }

    /// Either sign, any fraction, and an exponent from `low` to `high`.
    fn around(&mut self, element: ElementType, low: i32, high: i32) -> u64 {
        let scale = power_of_two(self.random.between(low, high));
        Random::Reals(scale, scale * 2.0).element(element, self.random.word()) | element.sign_bit() & self.random.word()
    }

    /// Now and then, the last bit that the instruction reads.
    fn last_bit(&mut self, element: ElementType) -> u64 {
        u64::from(self.random.chance(25)) << if element == ElementType::F32 { 13 } else { 0 }
    }

    fn at_the_floor(&mut self, element: ElementType, step: usize) -> u64 {
        let sums = self.form.sum.format().expect("only floating-point forms take this data");
        let smallest = sums.min_exponent() + 1 - sums.precision();
        let below = match step {
            0 => self.random.between(0, 1),
            1 => self.random.between(2, 12),
            _ => return 0,
        };
        element.round(power_of_two(smallest / 2 - below)) | element.sign_bit() & self.random.word()
    }
}
