//! Contacts under density mixing on a map whose cells are about equally full.
//!
//! A source makes contacts as if every cell held the most hosts, and a slot beyond a cell's hosts hits no one. The
//! proposals then do not depend on where the source is, so one small table serves the whole map and stays in the cache.

use super::{
    alias::{AliasTables, Table},
    offset,
};
use crate::{
    Size,
    models::landscape::{
        kernel::{Kernel, Staircase},
        population::{Population, Position},
    },
    random::{to_below, to_unit},
};

/// Near offsets go from minus this up to just below it.
const NEAR: i32 = 16;
/// Each size of far block reaches this many blocks from the source, and takes over from the smaller size halfway.
const BLOCKS: i32 = 8;

/// A near proposal takes its source, slot and offset from one word, which may leave only 28 bits for the offset. An offset
/// with less than this share of the near weight needs more, so it is drawn as a far block of one cell.
const MIN_NEAR_SHARE: f64 = 1e-5;
/// With more hosts in a cell, the source and the slot could leave fewer bits than that.
const MAX_SLOTS: u32 = 1 << 12;

/// A rectangle of offsets.
struct Block {
    first: [i32; 2],
    sides: [u32; 2],
    /// No offset in it has a higher weight.
    bound: f64,
}

pub struct EvenScatter {
    aliases: AliasTables,
    near: Table,
    far: Table,
    blocks: Vec<Block>,
    staircase: Staircase,
    /// The total weights of the near and of the far proposals.
    pub weights: [f64; 2],
}

impl EvenScatter {
    /// Whether few enough of the slots are empty.
    pub fn suits(population: &Population) -> bool {
        population.most <= MAX_SLOTS && u64::from(population.most) * population.size.cells() <= 8 * population.total
    }

    pub fn new(kernel: Kernel, size: Size) -> Self {
        let (staircase, mut aliases, mut blocks) =
            (Staircase::new(kernel, size), AliasTables::new(offset::NO_OFFSET), Vec::new());
        let sides = [size.height as i32, size.width as i32];
        let square = |reach: i32| (-reach..reach).flat_map(move |row| (-reach..reach).map(move |column| [row, column]));
        let weight = |[rows, columns]: [i32; 2]| kernel.at(rows.unsigned_abs(), columns.unsigned_abs());
        let near = square(NEAR).filter(|&[rows, columns]| rows.abs() < sides[0] && columns.abs() < sides[1]);
        let least = MIN_NEAR_SHARE * near.clone().map(weight).sum::<f64>();
        let (common, rare): (Vec<_>, Vec<_>) = near.partition(|&offset| weight(offset) >= least);
        let (near, near_weight) =
            aliases.add(&mut common.into_iter().map(|at| (offset::encode(at[0], at[1]), weight(at))).collect());
        blocks.extend(rare.into_iter().map(|first| Block { first, sides: [1; 2], bound: weight(first) }));
        let block_sides = (0..).map(|doublings| (2 * NEAR / BLOCKS) << doublings);
        for side in block_sides.take_while(|side| side * (BLOCKS / 2) < sides[0].max(sides[1])) {
            for block in square(BLOCKS).filter(|block| block.iter().any(|at| !(-BLOCKS / 2..BLOCKS / 2).contains(at))) {
                let ranges = [0, 1]
                    .map(|axis| (block[axis] * side).max(1 - sides[axis])..((block[axis] + 1) * side).min(sides[axis]));
                if ranges.iter().all(|range| !range.is_empty()) {
                    let [rows, columns] = ranges.each_ref().map(|range| range.start.max(1 - range.end).max(0) as u32);
                    let (first, sides) =
                        (ranges.each_ref().map(|range| range.start), ranges.map(|range| range.len() as u32));
                    blocks.push(Block { first, sides, bound: staircase.bound(rows, columns) });
                }
            }
        }
        let weights = blocks.iter().map(|block| block.bound * f64::from(block.sides[0]) * f64::from(block.sides[1]));
        let (far, far_weight) = aliases.add(&mut (0..).zip(weights).collect());
        Self { aliases, near, far, blocks, staircase, weights: [near_weight, far_weight] }
    }

    /// A function from random bits to the offset of a near proposal.
    #[inline(always)]
    pub fn near(&self) -> impl Fn(u64) -> u16 {
        self.aliases.sampler(self.near)
    }

    /// The cell of a far proposal, which may be outside the grid, unless the proposal is rejected. Its `place` in
    /// the block needs no more than 28 bits.
    #[inline(always)]
    pub fn far(&self, source: Position, place: u64, [block, level]: [u64; 2]) -> Option<Position> {
        let block = &self.blocks[usize::from(self.aliases.draw(self.far, block))];
        let [rows, columns] = [(0, place), (1, place.wrapping_mul(block.sides[0].into()))]
            .map(|(axis, bits)| block.first[axis] + to_below(bits, block.sides[axis].into()) as i32);
        let is_accepted =
            self.staircase.exceeds(rows.unsigned_abs(), columns.unsigned_abs(), to_unit(level) * block.bound);
        is_accepted
            .then_some(Position { y: source.y.wrapping_add_signed(rows), x: source.x.wrapping_add_signed(columns) })
    }
}
