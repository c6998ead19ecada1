//! What follows from the size of the grid and of the population: the bands, the method for moves, and the memory.

use std::sync::LazyLock;

use super::{
    super::{rules::Rules, selection::Priority, strip_layout::StripLayout},
    dense_moves::{MAX_GROUP_ROWS, initial_overlap},
    person_table::Person,
    subgrids::HALO,
};
use crate::{Size, vector::MAX_LANES};

/// The number of bands. Each has enough rows to outweigh an overlap, and enough work to be worth a thread. Few threads
/// get taller bands, between which fewer people move.
pub fn bands(&Rules { size, people, .. }: &Rules, threads: usize) -> usize {
    const BANDS_PER_THREAD: usize = 32;
    const MIN_CELLS: u64 = 1 << 16;
    const MIN_PEOPLE: u64 = 1 << 10;
    let rows = (size.height / threads / BANDS_PER_THREAD).clamp(32, 128);
    (size.height / rows).min((size.cells() / MIN_CELLS).min(people / MIN_PEOPLE) as usize).max(1)
}

/// Whether it is quicker to move so many people one by one than to pass over all cells.
pub fn is_sparse(size: Size, people: u64) -> bool {
    /// At this density the two methods take the same time.
    const CELLS_PER_PERSON: u64 = 80;
    people * CELLS_PER_PERSON < size.cells()
}

pub fn memory(rules: &Rules) -> u64 {
    static THREADS: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    /// Allows for the spare capacity of lists.
    const SLACK: f64 = 2.0;
    /// Four for the grid, and at most one for finding company on a sparse grid, with its slack.
    const GRID_PLANES: f64 = 4.0 + SLACK;
    /// The grid after the moves, and the steps with their margins.
    const MOVE_PLANES: f64 = 9.0;
    const SCRATCH_PLANES: f64 = 60.0;
    const SCRATCH_PER_PERSON: f64 = 60.0;

    let (size, people, words) = (rules.size, rules.people as f64, StripLayout::new(rules.size.width).words as usize);
    let plane = |rows: usize| ((words + 2 * HALO) * rows * size_of::<u32>()) as f64;
    // Everyone draws a priority when the first cases are selected. Later, a denser grid has more contacts per person.
    let priorities = 1.0f64.max(2.0 * people / size.cells() as f64);
    let per_person = (size_of::<Person>() + size_of::<u32>()) as f64 + priorities * size_of::<Priority>() as f64;
    let bands = bands(rules, *THREADS);
    let jobs = bands.min(*THREADS + 1);
    let lists = per_person * people + jobs as f64 * SCRATCH_PER_PERSON * people / bands as f64;
    let group_rows = size.height.div_ceil(bands).max(MAX_GROUP_ROWS).min(size.height);
    let scratch =
        jobs as f64 * SCRATCH_PLANES * plane(group_rows + 4 * initial_overlap(size.width) + 2 * HALO * MAX_LANES);
    let dense = if is_sparse(size, rules.people) { 0.0 } else { SLACK * scratch + MOVE_PLANES * plane(size.height) };
    (GRID_PLANES * plane(size.height) + SLACK * lists + dense) as u64
}
