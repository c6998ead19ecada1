//! Lists of cells, such as those who catch it in a step.
//!
//! A list names the patches that hold any of its cells, and leaves out words that are empty: at least half of those
//! that it keeps are not. So it is read and written a vector at a time, yet a lone cell costs a few bytes.

use bytemuck::{Pod, Zeroable};

use crate::vector::{MAX_LANES, Simd, Words, set_bits};

/// Some of the cells in one word of a band.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    /// The word's index in the band's planes.
    pub place: u32,
    pub cells: u32,
}

/// Some of the words of a patch.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Patch {
    /// That of its first word.
    pub place: u32,
    pub lanes: u32,
}

/// A list, or a stretch of one. A patch may come more than once.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub(super) patches: &'a [Patch],
    /// The words of those patches, and then [`MAX_LANES`] that only let the last be read as a vector.
    pub(super) words: &'a [u32],
}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.patches.is_empty()
    }

    #[inline(always)]
    pub fn patch_count(self) -> usize {
        self.patches.len()
    }

    #[inline(always)]
    pub(super) fn own_words(self) -> &'a [u32] {
        &self.words[..self.words.len() - MAX_LANES]
    }

    /// The number of cells.
    #[inline(always)]
    pub fn count(self) -> u64 {
        self.own_words().iter().map(|word| u64::from(word.count_ones())).sum()
    }

    /// Visits each patch, with the place of its first word.
    #[inline(always)]
    pub fn for_each<S: Simd>(self, simd: S, mut visit: impl FnMut(usize, S::Words)) {
        // A narrow position cannot overflow, which leaves one bounds check.
        let mut at = 0u32;
        for &Patch { place, lanes } in self.patches {
            visit(place as usize, simd.load(&self.words[at as usize..at as usize + S::LANES]).expand(lanes));
            at = at.wrapping_add(S::count_lanes(lanes) as u32);
        }
    }

    /// The same a word at a time, for where speed matters little.
    pub fn words(self) -> impl Iterator<Item = Word> + 'a {
        let places = |patch: &Patch| {
            let first = patch.place;
            set_bits(patch.lanes.into()).map(move |lane| first + lane as u32)
        };
        self.patches.iter().flat_map(places).zip(self.words).map(|(place, &cells)| Word { place, cells })
    }
}

/// A position in a [`CellList`].
#[derive(Clone, Copy, Default)]
pub struct Mark {
    patches: usize,
    words: usize,
}

/// A list that can grow.
pub struct CellList {
    /// Both reach beyond the end, so that adding a patch needs no branch on whether it is empty.
    patches: Vec<Patch>,
    words: Vec<u32>,
    end: Mark,
}

impl Default for CellList {
    fn default() -> Self {
        Self { patches: Vec::new(), words: vec![0; MAX_LANES], end: Mark::default() }
    }
}

impl CellList {
    #[inline(always)]
    pub fn end(&self) -> Mark {
        self.end
    }

    #[inline(always)]
    pub fn truncate(&mut self, end: Mark) {
        self.end = end;
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.end = Mark::default();
    }

    #[inline(always)]
    pub fn between(&self, start: Mark, end: Mark) -> Cells<'_> {
        Cells {
            patches: &self.patches[start.patches..end.patches],
            words: &self.words[start.words..end.words + MAX_LANES],
        }
    }

    #[inline(always)]
    pub fn since(&self, start: Mark) -> Cells<'_> {
        self.between(start, self.end)
    }

    #[inline(always)]
    pub fn all(&self) -> Cells<'_> {
        self.since(Mark::default())
    }

    /// Adds some cells of the patch at `place`, if there are any.
    #[inline(always)]
    pub fn push(&mut self, place: usize, cells: impl Words) {
        self.reserve(1, MAX_LANES);
        let (lanes, Mark { patches, words }) = (cells.nonzero(), self.end);
        self.patches[patches] = Patch { place: place as u32, lanes };
        cells.compress(lanes).store(&mut self.words[words..]);
        self.end = Mark { patches: patches + usize::from(lanes != 0), words: words + lanes.count_ones() as usize };
    }

    /// Adds those of each patch of `cells` that `keep` returns.
    #[inline(always)]
    pub fn extend_with_some<S: Simd>(
        &mut self,
        simd: S,
        cells: Cells<'_>,
        mut keep: impl FnMut(usize, S::Words) -> S::Words,
    ) {
        self.reserve(cells.patches.len(), cells.own_words().len());
        let (patches, words) = (&mut self.patches[self.end.patches..], &mut self.words[self.end.words..]);
        let (mut patch_count, mut word_count) = (0, 0u32);
        cells.for_each(
            simd,
            #[inline(always)]
            |place, cells| {
                let kept = keep(place, cells);
                let (lanes, at) = (kept.nonzero(), word_count as usize);
                patches[patch_count] = Patch { place: place as u32, lanes };
                kept.compress(lanes).store(&mut words[at..at + S::LANES]);
                patch_count += usize::from(lanes != 0);
                word_count = word_count.wrapping_add(S::count_lanes(lanes) as u32);
            },
        );
        self.end = Mark { patches: self.end.patches + patch_count, words: self.end.words + word_count as usize };
    }

    /// Adds cells among which any number of words may be empty.
    #[inline(always)]
    pub fn extend_and_tidy<S: Simd>(&mut self, simd: S, cells: Cells<'_>) {
        let words = cells.own_words();
        if 2 * words.iter().map(|&word| u32::from(word != 0)).sum::<u32>() as usize >= words.len() {
            self.extend(cells);
        } else {
            self.extend_with_some(simd, cells, |_, cells| cells);
        }
    }

    /// Adds the cells of one word, if there are any.
    #[inline(always)]
    pub fn push_word<S: Simd>(&mut self, Word { place, cells }: Word) {
        self.reserve(1, 1);
        let (lane, Mark { patches, words }, any) = (place % S::LANES as u32, self.end, usize::from(cells != 0));
        (self.patches[patches], self.words[words]) = (Patch { place: place - lane, lanes: 1 << lane }, cells);
        self.end = Mark { patches: patches + any, words: words + any };
    }

    #[inline(always)]
    pub fn extend(&mut self, cells: Cells<'_>) {
        let (patches, words, start) = (cells.patches, cells.own_words(), self.end);
        self.reserve(patches.len(), words.len());
        self.end = Mark { patches: start.patches + patches.len(), words: start.words + words.len() };
        self.patches[start.patches..self.end.patches].copy_from_slice(patches);
        self.words[start.words..self.end.words].copy_from_slice(words);
    }

    #[inline(always)]
    fn reserve(&mut self, patches: usize, words: usize) {
        let room = Mark { patches: self.end.patches + patches, words: self.end.words + words + MAX_LANES };
        if room.patches > self.patches.len() || room.words > self.words.len() {
            self.grow(room);
        }
    }

    #[cold]
    fn grow(&mut self, room: Mark) {
        self.patches.resize(room.patches.next_power_of_two().max(self.patches.len()), Patch::default());
        self.words.resize(room.words.next_power_of_two().max(self.words.len()), 0);
    }
}
