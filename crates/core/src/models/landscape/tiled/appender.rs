//! Appending to a vector without a branch on whether each item is wanted.

/// Every item is written after the kept ones, and only a wanted item moves the end on.
pub struct Appender<'a, T> {
    items: &'a mut Vec<T>,
    len: usize,
}

impl<'a, T: Copy + Default> Appender<'a, T> {
    /// Makes room for `offers` calls of [`Self::push_if`].
    #[inline(always)]
    pub fn new(items: &'a mut Vec<T>, offers: usize) -> Self {
        let len = items.len();
        items.resize(len + offers, T::default());
        Self { items, len }
    }

    #[inline(always)]
    pub fn push_if(&mut self, is_wanted: bool, item: T) {
        self.items[self.len] = item;
        self.len += usize::from(is_wanted);
    }
}

impl<T> Drop for Appender<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.items.truncate(self.len);
    }
}
