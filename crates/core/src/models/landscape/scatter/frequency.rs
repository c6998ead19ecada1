//! Contacts under frequency mixing, each of which is proposed until it reaches a host.
//!
//! A crowded block has a table of its near cells, by their hosts times the kernel at the block's nearest point. Other
//! sources draw an offset from one of a few square *rings*, and a slot below the most hosts that a cell of that ring has.
//! They reach the host in that slot, if there is one.

use std::hint::select_unpredictable;

use super::{
    Neighborhood, Queues, RINGS, Target,
    alias::Table,
    far, next_round,
    offset::{self, FURTHER, NO_TABLE, OFFSETS},
};
use crate::{
    models::landscape::{
        population::Position,
        sift::{WordSource, sift},
    },
    random::{to_below, to_unit},
};

/// Roughly the proposals that a contact needs, in a tile with so many hosts. An uneven map rejects many.
pub fn proposals_per_contact(around: Neighborhood<'_>, hosts: u64) -> f64 {
    around.tables.proposals_per_contact(around.scatter, hosts)
}

/// Appends the target of a contact from each of the `sources`.
pub fn place(
    around: Neighborhood<'_>,
    sources: &[Position],
    words: &mut WordSource<'_>,
    queues: &mut Queues,
    targets: &mut Vec<Target>,
) {
    queues.by_near_table[0].extend_from_slice(sources);
    while !queues.by_near_table[0].is_empty() {
        if around.tables.has_near_tables {
            while !queues.by_near_table[0].is_empty() {
                propose_by_near_tables(around, words, queues);
            }
        }
        queues.by_rings[0].append(&mut queues.by_near_table[0]);
        while !queues.by_rings[0].is_empty() {
            propose_by_rings(around, words, queues, targets);
        }
        far::propose(around, words, queues, targets);
    }
    let in_cell =
        |position, word| Target { position, slot: to_below(word, around.population.at(position).into()) as u32 };
    words.map_into(&queues.reached, targets, in_cell);
    queues.reached.clear();
}

#[inline(never)]
fn propose_by_near_tables(
    Neighborhood { scatter, tables, .. }: Neighborhood<'_>,
    words: &mut WordSource<'_>,
    queues: &mut Queues,
) {
    let ((again, sources), inside) = (next_round(&mut queues.by_near_table), (1 << scatter.block_bits) - 1);
    words.for_each_chunk(sources, |sources, words: &mut [[u64; 2]]| {
        for (&source, &[outcome, _]) in sources.iter().zip(&*words) {
            tables.aliases.prefetch(tables.block_of(source).near, outcome);
        }
        let propose = |at: usize, source: Position| {
            let [outcome, level] = words[at];
            let offset = tables.aliases.draw(tables.block_of(source).near, outcome);
            let weight =
                scatter.near_weights[offset::rebase(offset, Position { y: source.y & inside, x: source.x & inside })];
            let is_accepted = to_unit(level) * scatter.near_bounds[usize::from(offset) % OFFSETS] < weight;
            (offset, [is_accepted, !is_accepted & (offset < NO_TABLE), offset == FURTHER, offset == NO_TABLE])
        };
        sift(sources, propose, |[accepted, rejected, far, without_table]| {
            accepted.append_to(&mut queues.reached, |source, offset| {
                offset::add(Position { y: source.y & !inside, x: source.x & !inside }, offset)
            });
            rejected.append_to(again, |source, _| source);
            far.append_to(&mut queues.by_far_table[0], |source, _| (source, tables.block_of(source).far));
            without_table.append_to(&mut queues.by_rings[0], |source, _| source);
        });
    });
}

#[inline(never)]
fn propose_by_rings(
    around: Neighborhood<'_>,
    words: &mut WordSource<'_>,
    queues: &mut Queues,
    targets: &mut Vec<Target>,
) {
    let (Neighborhood { scatter, tables, population }, (again, sources)) = (around, next_round(&mut queues.by_rings));
    // The zones are the far one, the rings, and the source's own cell.
    let zone_tables: [_; RINGS + 2] =
        std::array::from_fn(|zone| scatter.rings.get(zone.wrapping_sub(1)).map_or(Table::default(), |ring| ring.table));
    words.for_each_chunk(sources, |sources, words: &mut [[u64; 3]]| {
        sources.iter().for_each(|&source| tables.prefetch_rings(population, source));
        let propose = |at: usize, source: Position| {
            let ([level, offset, slot], rings, own_hosts) = (words[at], tables.rings_of(source), population.at(source));
            let level = to_unit(level) * (rings.cumulative[RINGS] + f64::from(own_hosts));
            let zone = rings.cumulative.iter().map(|&end| usize::from(level >= end)).sum::<usize>();
            let most_hosts = select_unpredictable(zone > RINGS, own_hosts, rings.most_hosts[zone.min(RINGS)]);
            let position = offset::add(source, scatter.ring_aliases.draw(zone_tables[zone], offset));
            let (slot, is_inside) = (to_below(slot, most_hosts.into()) as u32, around.is_near(source, position));
            let is_accepted = is_inside & (slot < population.at(select_unpredictable(is_inside, position, source)));
            (Target { position, slot }, [zone == 0, (zone > 0) & is_accepted, (zone > 0) & !is_accepted])
        };
        sift(sources, propose, |[far, accepted, rejected]| {
            far.append_to(&mut queues.by_far_table[0], |source, _| (source, tables.block_of(source).far));
            accepted.append_to(targets, |_, target| target);
            rejected.append_to(again, |source, _| source);
        });
    });
}
