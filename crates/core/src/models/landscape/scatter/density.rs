//! Contacts under density mixing, as if every cell were as full as the fullest that the tile's sources can reach.
//!
//! A near proposal is an offset and a slot, and needs no look at the population: a slot beyond the cell's hosts hits no
//! one. One uniform level chooses between near and far, and then gives the slot or thins the far proposal.

use super::{Neighborhood, Queues, Target, far, offset};
use crate::{
    models::landscape::{
        population::Position,
        sift::{WordSource, sift},
    },
    random::to_unit,
};

fn near_weight(Neighborhood { scatter, tables, .. }: Neighborhood<'_>) -> f64 {
    scatter.square.weight * f64::from(tables.most_near_hosts)
}

/// The mean number of proposals from a source, at a rate of 1.
pub fn proposals(around: Neighborhood<'_>) -> f64 {
    near_weight(around) + around.tables.most_far_weight
}

/// Makes one proposal from each of the `sources`.
#[inline(never)]
pub fn place(
    around @ Neighborhood { scatter, tables, .. }: Neighborhood<'_>,
    sources: &[Position],
    words: &mut WordSource<'_>,
    queues: &mut Queues,
    targets: &mut Vec<Target>,
) {
    let (near_weight, total) = (near_weight(around), proposals(around));
    words.for_each_chunk(sources, |sources, words: &mut [[u64; 2]]| {
        let propose = |at: usize, source| {
            let position = offset::add(source, scatter.ring_aliases.draw(scatter.square.table, words[at][0]));
            let level = to_unit(words[at][1]) * total;
            ((position, level), [(level < near_weight) & around.is_near(source, position), level >= near_weight])
        };
        let slots_per_level = 1.0 / scatter.square.weight;
        sift(sources, propose, |[near, far]| {
            near.append_to(targets, |_, (position, level)| Target {
                position,
                slot: (level * slots_per_level) as i64 as u32,
            });
            far.for_each(|source, (_, level)| {
                let far = tables.block_of(source).far;
                if level - near_weight < tables.far[far as usize].weight {
                    queues.by_far_table[0].push((source, far));
                }
            });
        });
    });
    far::propose(around, words, queues, targets);
    queues.by_near_table[0].clear();
}
