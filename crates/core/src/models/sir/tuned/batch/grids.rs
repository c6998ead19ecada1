//! The grids of a lockstep's runs, one after another in one array of words. They are changed word by word.
//!
//! Each grid has a halo that is one word thick. Its words are stored column by column, and each has a copy of the
//! infected to its left and right, so all its cells' neighbours lie in one or two cache lines. A word's *label* holds
//! its index in the array above its number in the random stream.

use std::ops::Range;

use super::record::{MAX_RUNS, Record};
use crate::{
    Seed, Size,
    geometry::{Cell, Geometry},
    lattice::{
        LabelledWords, NUMBER_BITS,
        stream::{self, WORD_COLUMNS, WORD_ROWS},
    },
    vector::set_bits,
};

const IS_LIVE_SHIFT: u32 = 48;
const RUN_SHIFT: u32 = 56;

#[inline(always)]
fn index_of(label: u32) -> usize {
    (label >> NUMBER_BITS) as usize
}

#[inline(always)]
fn number_of(label: u32) -> usize {
    label as usize % (1 << NUMBER_BITS)
}

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(16))]
struct Entry {
    /// The low six bytes are the infected of the word's columns and of the column on either side. The high two are
    /// whether the word is live, and its run.
    infected: u64,
    susceptible: u32,
    label: u32,
}

impl Entry {
    #[inline(always)]
    fn run(&self) -> usize {
        (self.infected >> RUN_SHIFT) as usize % MAX_RUNS
    }
}

pub struct Grids {
    pub geometry: Geometry,
    /// A grid's size in words, without the halo.
    shape: Size,
    entries: Vec<Entry>,
    /// By word number, the cells that lie on an edge of the grid.
    edges: Vec<u32>,
    seeds: [u64; MAX_RUNS],
}

impl Grids {
    /// Whether labels can number the words of a grid of this size.
    pub fn can_hold(size: Size) -> bool {
        shape_of(size).cells() <= 1 << NUMBER_BITS
    }

    /// An upper bound on the words of all grids.
    pub fn max_words(size: Size) -> u64 {
        let Size { width, height } = shape_of(size);
        ((MAX_RUNS + 2) * (width + 2) * (height + 2)) as u64
    }

    pub fn new(geometry: Geometry) -> Self {
        let (size, shape) = (geometry.size, shape_of(geometry.size));
        let mut edges = vec![0; shape.cells() as usize];
        let sides = (0..size.height).flat_map(|y| [0, size.width - 1].map(|x| Cell { y, x }));
        let ends = (0..size.width).flat_map(|x| [0, size.height - 1].map(|y| Cell { y, x }));
        sides.chain(ends).for_each(|cell| edges[stream::word_number(size, cell) as usize] |= stream::bit(cell));
        Self { geometry, shape, entries: Vec::new(), edges, seeds: [0; _] }
    }

    /// The indices from one column of words to the next.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.shape.height + 2
    }

    /// The empty words before the first grid and after the last, which are the neighbours of their halos.
    fn margin(&self) -> usize {
        self.stride() + 2
    }

    fn words_of(&self, run: usize) -> Range<usize> {
        let words = self.stride() * (self.shape.width + 2);
        self.margin() + run * words..self.margin() + (run + 1) * words
    }

    /// Gives a run its seed and these rows of susceptible words. Runs are started in order.
    #[inline(always)]
    pub fn start<'a>(&mut self, run: usize, seed: Seed, susceptible: impl Iterator<Item = &'a [u32]>) {
        let (words, stride) = (self.words_of(run), self.stride());
        if self.entries.len() < words.end + self.margin() {
            self.add_grid(run);
        }
        self.seeds[run] = seed.0;
        for (left, row) in (words.start + stride + 1..).zip(susceptible) {
            for (column, &cells) in self.entries[left..].chunks_exact_mut(stride).zip(&row[..self.shape.width]) {
                column[0].susceptible = cells;
            }
        }
    }

    fn add_grid(&mut self, run: usize) {
        let (words, stride) = (self.words_of(run), self.stride());
        let added = self.entries.len() as u32..(words.end + self.margin()) as u32;
        self.entries.extend(added.map(|index| Entry { label: index << NUMBER_BITS, ..Entry::default() }));
        for (word, number) in self.shape.in_reading_order().zip(0..) {
            let entry = &mut self.entries[words.start + (word.x + 1) * stride + word.y + 1];
            (entry.label, entry.infected) = (entry.label | number, (run as u64) << RUN_SHIFT);
        }
    }

    /// Removes a run's susceptible, so that no one else is infected in it.
    pub fn stop(&mut self, run: usize) {
        let words = self.words_of(run);
        self.entries[words].iter_mut().for_each(|entry| entry.susceptible = 0);
    }

    pub fn clear_infected(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.infected &= u64::MAX << IS_LIVE_SHIFT);
    }

    /// The label and the bit of a run's cell in row `y` and column `x`, which may lie just outside the grid.
    pub fn word_of(&self, run: usize, y: isize, x: isize) -> (u32, u32) {
        let cell = Cell { y: WORD_ROWS.wrapping_add_signed(y), x: WORD_COLUMNS.wrapping_add_signed(x) };
        let index = self.words_of(run).start + cell.x / WORD_COLUMNS * self.stride() + cell.y / WORD_ROWS;
        (self.entries[index].label, stream::bit(cell))
    }

    /// A function that reads five times eight bytes for a label: the infected above, in and below the word, each from
    /// one column before it; the word's susceptible and its label; and its run's seed.
    #[inline(always)]
    pub fn surroundings(&self) -> impl Fn(u32) -> [u64; 5] {
        let entries = self.entries.as_slice();
        #[inline(always)]
        move |label| {
            let above = index_of(label.wrapping_sub(1 << NUMBER_BITS));
            let [above, here, below] = &entries[above..above + 3] else { unreachable!() };
            let [infected, own] = bytemuck::cast(*here);
            [above.infected, infected, below.infected, own, self.seeds[here.run()]]
        }
    }

    /// Marks words as live, writes the labels of those that were not to `newly_live`, and returns their number.
    #[inline(never)]
    pub fn mark_live(&mut self, labels: &[u32], newly_live: &mut [u32]) -> usize {
        let (entries, mut len) = (self.entries.as_mut_slice(), 0);
        for &label in labels {
            let flags = &mut entries[index_of(label)].infected;
            newly_live[len] = label;
            len += (!*flags >> IS_LIVE_SHIFT) as usize & 1;
            *flags |= 1 << IS_LIVE_SHIFT;
        }
        len
    }

    #[inline(always)]
    pub fn mark_idle(&mut self, labels: &[u32]) {
        let entries = self.entries.as_mut_slice();
        labels.iter().for_each(|&label| entries[index_of(label)].infected &= !(1 << IS_LIVE_SHIFT));
    }

    /// Reduces `hits` to the susceptible, removes those from the grids, and returns their number in each run. The words
    /// in which one of them lies on an edge of the grid are also appended to `on_edges`.
    #[inline(always)]
    pub fn take_susceptible(&mut self, hits: &mut LabelledWords, on_edges: &mut LabelledWords) -> [u32; MAX_RUNS] {
        let (entries, edges, mut people) = (self.entries.as_mut_slice(), self.edges.as_slice(), [0; MAX_RUNS]);
        for (&label, hit) in hits.labels.iter().zip(&mut hits.cells) {
            let entry = &mut entries[index_of(label)];
            let cells = *hit & entry.susceptible;
            (*hit, entry.susceptible) = (cells, entry.susceptible ^ cells);
            people[entry.run()] += cells.count_ones();
            if cells & edges[number_of(label)] != 0 {
                std::hint::cold_path();
                on_edges.push((label, cells));
            }
        }
        people
    }

    /// Records the sides that `cases` reach in `step`. On a torus, also adds their copies in the halo to `cohort`.
    pub fn note_edges(&self, cases: &LabelledWords, step: u64, records: &mut [Record], cohort: &mut LabelledWords) {
        let Size { width, height } = self.geometry.size;
        let across =
            |at: usize, side: usize| if at == 0 { Some(side as isize) } else { (at == side - 1).then_some(-1) };
        for (&label, &cells) in cases.labels.iter().zip(&cases.cells) {
            let (run, word) = (self.entries[index_of(label)].run(), self.shape.cell(number_of(label) as u64));
            for bit in set_bits(cells.into()) {
                let (y, x) = (word.y * WORD_ROWS + bit % WORD_ROWS, word.x * WORD_COLUMNS + bit / WORD_ROWS);
                for (reached, side) in records[run].sides_reached.iter_mut().zip([0, width - 1]) {
                    *reached = reached.or((x == side).then_some(step));
                }
                if self.geometry.torus {
                    let (other_y, other_x) = (across(y, height), across(x, width));
                    let copies = [Some(y as isize).zip(other_x), other_y.zip(Some(x as isize)), other_y.zip(other_x)];
                    copies.into_iter().flatten().for_each(|(y, x)| cohort.push(self.word_of(run, y, x)));
                }
            }
        }
    }

    /// Adds the `cases` that are absent to the infected, and removes those that are present.
    #[inline(never)]
    pub fn toggle_infected(&mut self, cases: &LabelledWords) {
        let (stride, entries) = (self.stride(), self.entries.as_mut_slice());
        for (&label, &cells) in cases.labels.iter().zip(&cases.cells) {
            let (index, [first_column, .., last_column]) = (index_of(label), cells.to_le_bytes());
            entries[index - stride].infected ^= u64::from(first_column) << ((WORD_COLUMNS + 1) * WORD_ROWS);
            entries[index].infected ^= u64::from(cells) << WORD_ROWS;
            entries[index + stride].infected ^= u64::from(last_column);
        }
    }
}

fn shape_of(size: Size) -> Size {
    Size { width: size.width.div_ceil(WORD_COLUMNS), height: size.height.div_ceil(WORD_ROWS) }
}
