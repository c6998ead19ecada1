//! Remembering costly results, such as the tables that a run builds when its parameters change.

/// The results of a sequence of costly calls. Under forcing or interventions, a point's next run usually makes the same
/// calls in the same order, so each is looked up by its position, and no hashing is needed.
pub struct Memo<K, V> {
    calls: Vec<(K, V)>,
    position: usize,
}

impl<K: PartialEq, V: Clone> Memo<K, V> {
    /// Starts the next run.
    pub fn rewind(&mut self) {
        self.position = 0;
    }

    /// The value for `key`. Only the first `limit` calls of a run are remembered.
    #[inline]
    pub fn get(&mut self, key: K, limit: usize, compute: impl FnOnce() -> V) -> V {
        let position = self.position;
        self.position += 1;
        if let Some((_, value)) = self.calls.get(position).filter(|(known, _)| *known == key) {
            return value.clone();
        }
        let value = compute();
        self.calls.truncate(position);
        if position == self.calls.len() && position < limit {
            self.calls.push((key, value.clone()));
        }
        value
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { calls: Vec::new(), position: 0 }
    }
}

/// A copy of a run starts with an empty memo, which keeps copying cheap.
impl<K, V> Clone for Memo<K, V> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// Replaces each value by `function` of it, and saves most of the calls for values that repeat.
pub fn map_repeating(values: &mut [f64], mut function: impl FnMut(f64) -> f64) {
    const SLOT_BITS: u32 = 8;
    if values.len() < 16 {
        return values.iter_mut().for_each(|value| *value = function(*value));
    }
    // NaN equals nothing, so it marks an empty slot.
    let mut known = [(f64::NAN, 0.0); 1 << SLOT_BITS];
    for value in values {
        let hash = (value.to_bits() ^ value.to_bits() >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = &mut known[(hash >> (u64::BITS - SLOT_BITS)) as usize];
        if slot.0 != *value {
            *slot = (*value, function(*value));
        }
        *value = slot.1;
    }
}
