//! A probability as a threshold for a 32-bit uniform.

/// An event happens when its uniform random number is below this threshold: 0 means never, and 2^32 always.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Chance(u64);

impl Chance {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1 << 32);

    /// The nearest threshold to the probability `p`. Only a `p` of 1 gives [`Self::ALWAYS`].
    pub fn new(p: f64) -> Self {
        if p >= 1.0 { Self::ALWAYS } else { Self::uncertain(p) }
    }

    /// The probability that at least one of `tries` independent trials succeeds.
    pub fn any_of(tries: u32, p: f64) -> Self {
        match tries {
            0 => Self::NEVER,
            _ if p >= 1.0 => Self::ALWAYS,
            _ => Self::uncertain(-libm::expm1(f64::from(tries) * libm::log1p(-p))),
        }
    }

    fn uncertain(p: f64) -> Self {
        Self(((p * Self::ALWAYS.0 as f64 + 0.5) as u64).min(Self::ALWAYS.0 - 1))
    }

    /// Whether the event happens, given its uniform random number.
    #[inline(always)]
    pub fn happens(self, uniform: u32) -> bool {
        // The comparison is in 32 bits, so that the compiler can vectorise a loop of them with 32-bit lanes.
        (uniform < self.0 as u32) | (self == Self::ALWAYS)
    }

    /// The threshold, unless the event is certain.
    pub fn threshold(self) -> Option<u32> {
        self.0.try_into().ok()
    }
}
