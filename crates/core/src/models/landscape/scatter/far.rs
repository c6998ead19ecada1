//! Proposals in the far zone.

use super::{
    Neighborhood, Queues, Target, next_round,
    offset::FURTHER,
    tile_tables::{far_block, gap},
};
use crate::{
    models::landscape::{
        population::Position,
        sift::{WordSource, sift},
    },
    random::{to_below, to_unit},
};

/// Makes one proposal for each contact in `by_far_table`. The rejected ones go to the end of `by_near_table`.
pub fn propose(around: Neighborhood<'_>, words: &mut WordSource<'_>, queues: &mut Queues, targets: &mut Vec<Target>) {
    while !queues.by_far_table[0].is_empty() {
        draw_blocks(around, words, queues);
    }
    propose_in_blocks(around, words, queues, targets);
}

/// Draws a block from each contact's far table, or else sends it on to the table of larger blocks.
#[inline(never)]
fn draw_blocks(Neighborhood { tables, .. }: Neighborhood<'_>, words: &mut WordSource<'_>, queues: &mut Queues) {
    let ((again, contacts), far) = (next_round(&mut queues.by_far_table), |index: u32| &tables.far[index as usize]);
    words.for_each_chunk(contacts, |contacts, words: &mut [[u64; 1]]| {
        contacts.iter().zip(&*words).for_each(|(&(_, index), &[word])| tables.aliases.prefetch(far(index).table, word));
        let draw = |at: usize, (_, index)| {
            let outcome = tables.aliases.draw(far(index).table, words[at][0]);
            (outcome, [outcome == FURTHER, outcome != FURTHER])
        };
        sift(contacts, draw, |[further, found]| {
            further.append_to(again, |(source, index), _| (source, far(index).parent));
            found.append_to(&mut queues.in_far_block, |(source, index), block| (source, far(index).bits as u16, block));
        });
    });
}

#[inline(never)]
fn propose_in_blocks(
    around: Neighborhood<'_>,
    words: &mut WordSource<'_>,
    queues: &mut Queues,
    targets: &mut Vec<Target>,
) {
    let (staircase, population) = (&around.scatter.staircase, around.population);
    words.for_each_chunk(&queues.in_far_block, |contacts, words| {
        // Each pair of words becomes a host's number and a level.
        for (&(source, bits, outcome), [host, level]) in contacts.iter().zip(&mut *words) {
            let bits = u32::from(bits);
            let own @ [own_row, own_column] = [source.y >> bits, source.x >> bits];
            let [row, column] = far_block(own, outcome);
            let block = population.level(bits).block(row, column);
            let bound = staircase.bound(gap(own_row, row, bits), gap(own_column, column, bits));
            (*host, *level) = (block.first_host + to_below(*host, block.hosts), (to_unit(*level) * bound).to_bits());
        }
        words.iter().for_each(|&[host, _]| population.prefetch(host));
        let propose = |at: usize, (source, ..): (Position, u16, u16)| {
            let ((position, slot), level) = (population.locate(words[at][0]), f64::from_bits(words[at][1]));
            let is_accepted = staircase.exceeds(position.y.abs_diff(source.y), position.x.abs_diff(source.x), level);
            (Target { position, slot }, [is_accepted, !is_accepted])
        };
        sift(contacts, propose, |[accepted, rejected]| {
            accepted.append_to(targets, |_, target| target);
            rejected.append_to(&mut queues.by_near_table[0], |(source, ..), _| source);
        });
    });
    queues.in_far_block.clear();
}
