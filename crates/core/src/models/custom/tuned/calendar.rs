//! A calendar queue of the cells that are in a random wait. A wait is drawn once, and then costs nothing until it ends.
//!
//! Entering cells are unpacked from their words and draw their waits on vectors. Each is then filed in the bucket of the
//! step in which it is due. When that step comes, the bucket is scattered into a plane, which merges its cells into
//! tiles again. A cell that leaves its state early keeps its entry, which is ignored when it comes up.

use std::{cell::RefCell, sync::Arc};

use crate::{
    Seed, Size,
    distribution::Wait,
    lattice::{CellList, CellSlice, Layout, Plane, Word},
    models::custom::stream::Purpose,
    vector::{MAX_LANES, Simd, Words, set_bits},
};

/// The buckets form a ring. An entry that is due more than one turn ahead stays in its bucket until then.
const MAX_BUCKETS: usize = 1024;

/// The entries that the empty buckets of all bands together may keep room for.
fn kept_capacity(size: Size) -> u64 {
    (size.cells() / 2).max(1 << 17)
}

/// Steps are stored modulo 2^32, which is longer than any wait.
#[derive(Clone, Copy)]
struct Entry {
    cell: Word,
    entered: u32,
    due: u32,
}

#[derive(Clone)]
pub struct Calendar {
    /// The first rule with this wait, which addresses its draws.
    owner: usize,
    wait: Arc<Wait>,
    buckets: Vec<Vec<Entry>>,
    /// The entries that an empty bucket may keep room for.
    bucket_capacity: usize,
    waiting: Plane,
    /// The cells of one bucket, with a flag for each tile that has any. Both are empty between calls.
    due: Plane,
    due_tiles: Vec<u8>,
    /// For each bit of a plane, the step in which its cell last entered the state, or 0 if that was before any
    /// cancellation. It tells a cell's latest entry from older ones, and stays empty until a wait is cancelled.
    last_entered: Vec<u32>,
}

/// Words or single cells, as a structure of arrays with room for a vector beyond the end.
#[derive(Default)]
struct Unpacked {
    offsets: Vec<u32>,
    numbers: Vec<u32>,
    cells: Vec<u32>,
}

thread_local! {
    static SCRATCH: RefCell<[Unpacked; 2]> = RefCell::default();
}

impl Unpacked {
    #[inline(always)]
    fn make_room(&mut self, len: usize) {
        if self.cells.len() < len + 2 * MAX_LANES {
            [&mut self.offsets, &mut self.numbers, &mut self.cells]
                .into_iter()
                .for_each(|array| array.resize(2 * (len + MAX_LANES), 0));
        }
    }

    #[inline(always)]
    fn arrays(&mut self) -> [&mut [u32]; 3] {
        let len = self.cells.len();
        [&mut self.offsets[..len], &mut self.numbers[..len], &mut self.cells[..len]]
    }
}

/// Lists `cells` one by one in `singles`, and returns their number. Each round takes the lowest cell of every word.
#[inline(always)]
fn unpack<S: Simd>(simd: S, layout: &Layout, cells: CellSlice<'_>, [words, singles]: &mut [Unpacked; 2]) -> usize {
    words.make_room(cells.tile_count() * S::LANES);
    let ([offsets, numbers, masks], mut left, mut len) = (words.arrays(), 0, 0);
    cells.for_each(
        simd,
        #[inline(always)]
        |offset, cells| {
            let (lanes, at) = (cells.nonzero(), left..left + S::LANES);
            simd.lane_indices(lanes).add(simd.splat(offset as u32)).store(&mut offsets[at.clone()]);
            simd.lane_indices(lanes)
                .add(simd.splat(layout.first_word_number::<S>(offset)))
                .store(&mut numbers[at.clone()]);
            cells.compress(lanes).store(&mut masks[at]);
            left += S::count_lanes(lanes);
        },
    );
    while left > 0 {
        singles.make_room(len + left);
        simd.splat(0).store(&mut masks[left..]);
        let ([single_offsets, single_numbers, bits], mut kept) = (singles.arrays(), 0);
        for at in (0..left).step_by(S::LANES) {
            let (offset, number, mask) =
                (simd.load(&offsets[at..]), simd.load(&numbers[at..]), simd.load(&masks[at..]));
            let rest = mask & mask.add(simd.splat(!0));
            offset.store(&mut single_offsets[len + at..]);
            number.store(&mut single_numbers[len + at..]);
            (mask ^ rest).store(&mut bits[len + at..]);
            let lanes = rest.nonzero();
            offset.compress(lanes).store(&mut offsets[kept..]);
            number.compress(lanes).store(&mut numbers[kept..]);
            rest.compress(lanes).store(&mut masks[kept..]);
            kept += S::count_lanes(lanes);
        }
        (len, left) = (len + left, kept);
    }
    len
}

fn bit_index(cell: Word) -> usize {
    cell.offset as usize * u32::BITS as usize + cell.cells.trailing_zeros() as usize
}

impl Calendar {
    /// An estimate of the bytes of all bands' calendars if every cell is waiting, with room for spare capacity.
    pub fn memory(size: Size) -> u64 {
        let entries = 2 * size.cells() + kept_capacity(size);
        entries * size_of::<Entry>() as u64 + size.cells() * size_of::<u32>() as u64 + Wait::MEMORY
    }

    pub fn new(layout: &Layout, owner: usize, wait: Arc<Wait>) -> Self {
        let buckets = vec![Vec::new(); wait.table().span().next_power_of_two().min(MAX_BUCKETS)];
        let (waiting, due) = (Plane::empty(layout), Plane::empty(layout));
        let share = kept_capacity(layout.size) / layout.size.height.div_ceil(layout.rows.len()) as u64;
        let bucket_capacity = share as usize / buckets.len();
        Self { owner, wait, buckets, bucket_capacity, waiting, due, due_tiles: Vec::new(), last_entered: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.buckets.iter_mut().for_each(Vec::clear);
        self.waiting.clear();
        self.last_entered.clear();
    }

    /// Draws the waits of the `cells` that entered the state in `step`.
    #[inline(never)]
    pub fn enqueue<S: Simd>(&mut self, simd: S, layout: &Layout, (seed, step): (Seed, u64), cells: CellSlice<'_>) {
        SCRATCH.with_borrow_mut(|scratch| {
            let len = simd.vectorize(
                #[inline(always)]
                || {
                    self.waiting.toggle(simd, cells);
                    let len = unpack(simd, layout, cells, scratch);
                    // Each word's number is replaced by its cell's uniform. See `stream::wait_uniform`.
                    let (generator, [_, numbers, bits]) =
                        (Purpose::Wait(self.owner).site(seed, step).vectorized(simd), scratch[1].arrays());
                    for at in (0..len).step_by(2 * S::LANES) {
                        let (numbers, bits) = (&mut numbers[at..at + 2 * S::LANES], &bits[at..at + 2 * S::LANES]);
                        let [first, second] = generator.blocks_at([
                            [simd.load(numbers), simd.load(bits)],
                            [simd.load(&numbers[S::LANES..]), simd.load(&bits[S::LANES..])],
                        ]);
                        first[0].store(numbers);
                        second[0].store(&mut numbers[S::LANES..]);
                    }
                    len
                },
            );
            let ([offsets, uniforms, bits], table, entered) = (scratch[1].arrays(), self.wait.table(), step as u32);
            let singles = offsets[..len].iter().zip(&*bits).map(|(&offset, &cells)| Word { offset, cells });
            if !self.last_entered.is_empty() {
                singles.clone().for_each(|cell| self.last_entered[bit_index(cell)] = entered);
            }
            let (ring, buckets) = (self.buckets.len() - 1, self.buckets.as_mut_slice());
            for (cell, &uniform) in singles.zip(&*uniforms) {
                let due = entered.wrapping_add(table.draw(uniform));
                buckets[due as usize & ring].push(Entry { cell, entered, due });
            }
        });
    }

    /// Ends the waits of those `cells` that are in one.
    #[inline(always)]
    pub fn cancel<S: Simd>(&mut self, simd: S, cells: CellSlice<'_>) {
        cells.for_each(simd, self.waiting.tile_remover(simd));
        self.last_entered.resize(self.waiting.words().len() * u32::BITS as usize, 0);
    }

    /// Appends the cells whose wait ends in `step` to `list`.
    #[inline(always)]
    pub fn take_due<S: Simd>(&mut self, simd: S, step: u64, list: &mut CellList) {
        let buckets = self.buckets.len();
        let bucket = &mut self.buckets[step as usize & (buckets - 1)];
        if bucket.is_empty() {
            return;
        }
        self.due_tiles.resize((self.due.words().len() / S::LANES).next_multiple_of(64), 0);
        let (words, flags, last_entered, mut kept) =
            (self.due.words_mut(), self.due_tiles.as_mut_slice(), self.last_entered.as_slice(), 0);
        let entries = bucket.as_mut_slice();
        for index in 0..entries.len() {
            let entry @ Entry { cell, .. } = entries[index];
            if entry.due != step as u32 {
                entries[kept] = entry;
                kept += 1;
            } else if is_latest(entry, last_entered) {
                words[cell.offset as usize] |= cell.cells;
                flags[cell.offset as usize / S::LANES] = 1;
            }
        }
        bucket.truncate(kept);
        bucket.shrink_to((2 * kept).max(self.bucket_capacity));
        for (first, flags) in (0..).step_by(64).zip(self.due_tiles.as_chunks_mut().0) {
            for offset in set_bits(simd.nonzero_bytes(flags)).map(|tile| (first + tile) * S::LANES) {
                let cells = self.due.take_tile(simd, offset, simd.splat(!0));
                list.push(offset, self.waiting.take_tile(simd, offset, cells));
            }
            flags.fill(0);
        }
    }

    /// Draws every pending wait again, given how long it has lasted by `step`.
    pub fn redraw(&mut self, layout: &Layout, seed: Seed, step: u64) {
        let (site, table, ring) =
            (Purpose::WaitAgain(self.owner).site(seed, step), self.wait.table(), self.buckets.len() - 1);
        let all: Vec<_> = self.buckets.iter_mut().flat_map(|bucket| bucket.drain(..)).collect();
        for entry in
            all.into_iter().filter(|&entry| self.waiting.intersects(entry.cell) && is_latest(entry, &self.last_entered))
        {
            let uniform = site.block(layout.word_number(entry.cell.offset), entry.cell.cells)[0];
            let due =
                entry.entered.wrapping_add(table.draw_longer_than((step as u32).wrapping_sub(entry.entered), uniform));
            self.buckets[due as usize & ring].push(Entry { due, ..entry });
        }
    }
}

/// Whether the entry's cell has not entered the state again since.
#[inline(always)]
fn is_latest(entry: Entry, last_entered: &[u32]) -> bool {
    last_entered.is_empty() || [0, entry.entered].contains(&last_entered[bit_index(entry.cell)])
}
