//! Decimal arithmetic of up to 38 digits, with which `addf 0.1 0.2` gives 0.3 as it does in sprig.
//!
//! Every operation returns `None` if its result needs more digits.

/// `digits` times ten to the `exponent`.
#[derive(Clone, Copy)]
pub struct Decimal {
    digits: i128,
    exponent: i64,
}

impl Decimal {
    pub fn new(number: f64) -> Option<Self> {
        let text = format!("{number:e}");
        let (mantissa, exponent) = text.split_once('e')?;
        let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
        Some(Self {
            digits: mantissa.replace('.', "").parse().ok()?,
            exponent: exponent.parse::<i64>().ok()? - places,
        })
    }

    pub fn to_float(self) -> Option<f64> {
        format!("{}e{}", self.digits, self.exponent).parse().ok()
    }

    /// The digits of both numbers, written with the same exponent.
    fn aligned(self, other: Self) -> Option<(i128, i128)> {
        let exponent = self.exponent.min(other.exponent);
        Some((self.digits_with_exponent(exponent)?, other.digits_with_exponent(exponent)?))
    }

    fn digits_with_exponent(self, exponent: i64) -> Option<i128> {
        let shift = u32::try_from(self.exponent - exponent).ok()?;
        self.digits.checked_mul(10_i128.checked_pow(shift)?)
    }

    pub fn add(self, other: Self) -> Option<Self> {
        let (left, right) = self.aligned(other)?;
        Some(Self { digits: left.checked_add(right)?, exponent: self.exponent.min(other.exponent) })
    }

    pub fn sub(self, other: Self) -> Option<Self> {
        self.add(Self { digits: -other.digits, ..other })
    }

    pub fn mul(self, other: Self) -> Option<Self> {
        Some(Self {
            digits: self.digits.checked_mul(other.digits)?,
            exponent: self.exponent + other.exponent,
        })
    }

    /// Divides to 16 decimal places, with halves rounded away from zero.
    pub fn div(self, other: Self) -> Option<Self> {
        let (left, right) = Self { exponent: self.exponent + 17, ..self }.aligned(other)?;
        // The 17th place is computed only to round by.
        let quotient = left.checked_div(right)?;
        let rounding = quotient % 10 / 5;
        Some(Self { digits: quotient / 10 + rounding, exponent: -16 })
    }
}
