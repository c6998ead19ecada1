//! A set of a model's states.

/// A set of states, with one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StateSet(u128);

impl StateSet {
    pub fn of(state: usize) -> Self {
        Self(1 << state)
    }

    #[inline]
    pub fn contains(self, state: usize) -> bool {
        self.0 >> state & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn insert(&mut self, state: usize) {
        self.0 |= 1 << state;
    }

    /// The states in ascending order.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let state = (self.0 != 0).then_some(self.0.trailing_zeros() as usize);
            self.0 &= self.0.wrapping_sub(1);
            state
        })
    }

    /// The number of people in these states, given the count of each state.
    #[inline]
    pub fn total(self, counts: &[u64]) -> u64 {
        self.iter().map(|state| counts[state]).sum()
    }
}

impl FromIterator<usize> for StateSet {
    fn from_iter<I: IntoIterator<Item = usize>>(states: I) -> Self {
        Self(states.into_iter().fold(0, |bits, state| bits | 1 << state))
    }
}
