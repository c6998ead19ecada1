//! The cells of one tile that an intervention is about to empty, as a bitmap.

use crate::{
    models::landscape::cell_set::BITS,
    vector::{BitTable, set_bits},
};

const WORDS: usize = (1 << u16::BITS) / BITS;

#[derive(Default)]
pub struct Marks {
    /// Allocated when the first cell is marked.
    words: Option<Box<[u64; WORDS]>>,
    /// A bit for each word that may have marks.
    used: [u64; WORDS / BITS],
}

impl Marks {
    /// A function that marks cells from a first one on. They must all lie in one word.
    #[inline(always)]
    pub fn inserter(&mut self) -> impl FnMut(usize, u64) {
        let (words, used) = (&mut **self.words.get_or_insert_with(|| Box::new([0; _])), &mut self.used);
        |first, bits| {
            let index = first / BITS % WORDS;
            words[index] |= bits << (first % BITS);
            used[index / BITS] |= 1 << (index % BITS);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.used == [0; _]
    }

    /// A bit for each cell.
    pub fn bits(&self) -> &BitTable {
        bytemuck::cast_ref(self.words.as_deref().unwrap_or(&[0; _]))
    }

    /// Visits the words that have marks in order, each with its first cell.
    #[inline(always)]
    pub fn for_each_word(&self, mut visit: impl FnMut(usize, u64)) {
        let Some(words) = &self.words else { return };
        for (first, &used) in (0..).step_by(BITS).zip(&self.used) {
            for index in set_bits(used).map(|bit| first + bit) {
                visit(index * BITS, words[index]);
            }
        }
    }

    pub fn clear(&mut self) {
        let Some(words) = &mut self.words else { return };
        for (first, used) in (0..).step_by(BITS).zip(&mut self.used) {
            set_bits(std::mem::take(used)).for_each(|bit| words[first + bit] = 0);
        }
    }
}
