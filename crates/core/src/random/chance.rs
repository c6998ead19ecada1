//! A probability as a threshold for a 32-bit uniform.

/// An event happens when its uniform is below this, so 0 is never and 2^32 is always.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Chance(u64);

impl Chance {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1 << 32);

    /// The nearest threshold to `p`, but certain only if `p` is 1.
    pub fn new(p: f64) -> Self {
        if p >= 1.0 { Self::ALWAYS } else { Self::uncertain(p) }
    }

    /// The chance that at least one of `tries` independent tries succeeds.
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

    /// Whether the event happens to this uniform.
    #[inline(always)]
    pub fn happens(self, uniform: u32) -> bool {
        // In 32 bits, so that a loop of these fills the lanes of a vector.
        (uniform < self.0 as u32) | (self == Self::ALWAYS)
    }

    /// The threshold, unless the event is certain.
    pub fn threshold(self) -> Option<u32> {
        self.0.try_into().ok()
    }
}
