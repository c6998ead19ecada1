//! Compressed lists of cells, such as the cells that are infected in one step.
//!
//! A list stores the offset of each tile that holds any of its cells, a mask of lanes, and the words of those lanes.
//! Empty words are left out, or make up at most half. So a list is read and written a vector at a time (SIMD expand and
//! compress), yet one isolated cell takes only 12 bytes.

use bytemuck::{Pod, Zeroable};

use crate::vector::{MAX_LANES, Simd, Words, set_bits};

/// Some of the cells in one word of a band.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    /// The word's index in the band's planes.
    pub offset: u32,
    pub cells: u32,
}

/// The header of one tile in a list.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Tile {
    pub offset: u32,
    /// A bit for each lane whose word is stored.
    pub lanes: u32,
}

/// A borrowed list, or part of one. A tile may occur more than once.
#[derive(Clone, Copy)]
pub struct CellSlice<'a> {
    pub(super) tiles: &'a [Tile],
    /// The stored words, followed by [`MAX_LANES`] words of padding so that the last can be loaded as a vector.
    pub(super) words: &'a [u32],
}

impl<'a> CellSlice<'a> {
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.tiles.is_empty()
    }

    #[inline(always)]
    pub fn tile_count(self) -> usize {
        self.tiles.len()
    }

    #[inline(always)]
    pub(super) fn unpadded_words(self) -> &'a [u32] {
        &self.words[..self.words.len() - MAX_LANES]
    }

    /// The number of cells.
    #[inline(always)]
    pub fn count(self) -> u64 {
        let (pairs, last) = self.unpadded_words().as_chunks::<2>();
        let pairs = pairs.iter().map(|&pair| u64::from(bytemuck::cast::<_, u64>(pair).count_ones()));
        pairs.sum::<u64>() + last.first().map_or(0, |word| u64::from(word.count_ones()))
    }

    /// Visits each tile with its offset.
    #[inline(always)]
    pub fn for_each<S: Simd>(self, simd: S, mut visit: impl FnMut(usize, S::Words)) {
        // A 32-bit index cannot overflow when it is widened, which leaves one bounds check.
        let mut at = 0u32;
        for &Tile { offset, lanes } in self.tiles {
            visit(offset as usize, simd.load(&self.words[at as usize..at as usize + S::LANES]).expand(lanes));
            at = at.wrapping_add(S::count_lanes(lanes) as u32);
        }
    }

    /// The stored words one by one, for code that is not hot.
    pub fn words(self) -> impl Iterator<Item = Word> + 'a {
        let offsets = |tile: &Tile| {
            let first = tile.offset;
            set_bits(tile.lanes.into()).map(move |lane| first + lane as u32)
        };
        self.tiles.iter().flat_map(offsets).zip(self.words).map(|(offset, &cells)| Word { offset, cells })
    }
}

#[derive(Clone, Copy, Default)]
pub struct ListPosition {
    tiles: usize,
    words: usize,
}

/// A growable list of cells.
#[derive(Clone)]
pub struct CellList {
    /// Both vectors extend past `end`, so that a tile is appended without a branch on whether it is empty.
    tiles: Vec<Tile>,
    words: Vec<u32>,
    end: ListPosition,
}

impl Default for CellList {
    fn default() -> Self {
        Self { tiles: Vec::new(), words: vec![0; MAX_LANES], end: ListPosition::default() }
    }
}

impl CellList {
    #[inline(always)]
    pub fn end(&self) -> ListPosition {
        self.end
    }

    #[inline(always)]
    pub fn truncate(&mut self, end: ListPosition) {
        self.end = end;
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.end = ListPosition::default();
    }

    #[inline(always)]
    pub fn between(&self, start: ListPosition, end: ListPosition) -> CellSlice<'_> {
        CellSlice { tiles: &self.tiles[start.tiles..end.tiles], words: &self.words[start.words..end.words + MAX_LANES] }
    }

    #[inline(always)]
    pub fn since(&self, start: ListPosition) -> CellSlice<'_> {
        self.between(start, self.end)
    }

    #[inline(always)]
    pub fn all(&self) -> CellSlice<'_> {
        self.since(ListPosition::default())
    }

    /// Appends the `cells` of the tile at `offset`, unless there are none.
    #[inline(always)]
    pub fn push(&mut self, offset: usize, cells: impl Words) {
        self.reserve(1, MAX_LANES);
        let (lanes, ListPosition { tiles, words }) = (cells.nonzero(), self.end);
        self.tiles[tiles] = Tile { offset: offset as u32, lanes };
        cells.compress(lanes).store(&mut self.words[words..]);
        self.end = ListPosition { tiles: tiles + usize::from(lanes != 0), words: words + lanes.count_ones() as usize };
    }

    /// Appends the cells that `keep` returns for each tile of `cells`.
    #[inline(always)]
    pub fn extend_filtered<S: Simd>(
        &mut self,
        simd: S,
        cells: CellSlice<'_>,
        mut keep: impl FnMut(usize, S::Words) -> S::Words,
    ) {
        self.reserve(cells.tiles.len(), cells.unpadded_words().len());
        let (tiles, words) = (&mut self.tiles[self.end.tiles..], &mut self.words[self.end.words..]);
        let (mut tile_count, mut word_count) = (0, 0u32);
        cells.for_each(
            simd,
            #[inline(always)]
            |offset, cells| {
                let kept = keep(offset, cells);
                let (lanes, at) = (kept.nonzero(), word_count as usize);
                tiles[tile_count] = Tile { offset: offset as u32, lanes };
                kept.compress(lanes).store(&mut words[at..at + S::LANES]);
                tile_count += usize::from(lanes != 0);
                word_count = word_count.wrapping_add(S::count_lanes(lanes) as u32);
            },
        );
        self.end = ListPosition { tiles: self.end.tiles + tile_count, words: self.end.words + word_count as usize };
    }

    /// Appends `cells`, which may have any number of empty words. Those are dropped if they are more than half.
    #[inline(always)]
    pub fn extend_compacted<S: Simd>(&mut self, simd: S, cells: CellSlice<'_>) {
        let words = cells.unpadded_words();
        if 2 * words.iter().map(|&word| u32::from(word != 0)).sum::<u32>() as usize >= words.len() {
            self.extend(cells);
        } else {
            self.extend_filtered(simd, cells, |_, cells| cells);
        }
    }

    /// Appends the cells of one word, unless there are none.
    #[inline(always)]
    pub fn push_word<S: Simd>(&mut self, Word { offset, cells }: Word) {
        self.reserve(1, 1);
        let (lane, ListPosition { tiles, words }, any) = (offset % S::LANES as u32, self.end, usize::from(cells != 0));
        (self.tiles[tiles], self.words[words]) = (Tile { offset: offset - lane, lanes: 1 << lane }, cells);
        self.end = ListPosition { tiles: tiles + any, words: words + any };
    }

    #[inline(always)]
    pub fn extend(&mut self, cells: CellSlice<'_>) {
        let (tiles, words, start) = (cells.tiles, cells.unpadded_words(), self.end);
        self.reserve(tiles.len(), words.len());
        self.end = ListPosition { tiles: start.tiles + tiles.len(), words: start.words + words.len() };
        self.tiles[start.tiles..self.end.tiles].copy_from_slice(tiles);
        self.words[start.words..self.end.words].copy_from_slice(words);
    }

    #[inline(always)]
    fn reserve(&mut self, tiles: usize, words: usize) {
        let room = ListPosition { tiles: self.end.tiles + tiles, words: self.end.words + words + MAX_LANES };
        if room.tiles > self.tiles.len() || room.words > self.words.len() {
            self.grow(room);
        }
    }

    #[cold]
    fn grow(&mut self, room: ListPosition) {
        self.tiles.resize(room.tiles.next_power_of_two().max(self.tiles.len()), Tile::default());
        self.words.resize(room.words.next_power_of_two().max(self.words.len()), 0);
    }
}
