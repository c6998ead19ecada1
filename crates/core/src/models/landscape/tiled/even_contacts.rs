//! The contacts of one tile's sources on an [evenly filled map](crate::models::landscape::scatter::even).

use super::{compartment::Hit, contacts::Transmission, tile::Tile};
use crate::{
    models::landscape::{population::Position, scatter::even::EvenScatter, sift::WordSource},
    random::to_below,
    vector::prefetch,
};

impl Transmission<'_> {
    /// One pass takes each proposal from its source to its hit. A word's remainder after the source gives the slot.
    pub(super) fn scatter_evenly(&self, even: &EvenScatter, from: usize, tile: &mut Tile, words: &mut WordSource<'_>) {
        let (population, tiling, (corner, end)) = (self.population, tile.tiling, tile.tiling.bounds(tile.number));
        let (inbox, outbox, most) =
            (&mut tile.inboxes[self.rule].hits, &mut tile.outboxes[self.rule], population.most.into());
        let targets = tile.states[from].counts.as_slice();
        let mut send = |position: Position, slot: u32| {
            let is_inside =
                (position.y as usize) < population.size.height && (position.x as usize) < population.size.width;
            if is_inside {
                outbox.push((tiling.tile_of(position), Hit { cell: tiling.cell_of(position), slot }));
            }
        };
        for &(state, weight) in self.contact.sources.iter().filter(|&&(state, _)| tile.states[state].total > 0) {
            let cells = tile.states[state].roster.cells.as_slice();
            let source_and_slot = |word: u64| {
                let source = tiling.position(corner, cells[to_below(word, cells.len() as u64) as usize]);
                (source, to_below(word.wrapping_mul(cells.len() as u64), most) as u32)
            };
            let [near, far] = even
                .weights
                .map(|total| words.draws.poisson(self.rate * weight * total * (most * cells.len() as u64) as f64));
            words.for_each_chunk(&vec![(); near as usize], |_, words: &mut [[u64; 2]]| {
                let (mut hits, mut len) = ([Hit::default(); WordSource::CHUNK], 0);
                for &[first, second] in &*words {
                    let (source, slot) = source_and_slot(first);
                    let position = even.near(source, second);
                    if position.y.wrapping_sub(corner.y) < end.y - corner.y
                        && position.x.wrapping_sub(corner.x) < end.x - corner.x
                    {
                        hits[len % WordSource::CHUNK] = Hit { cell: tiling.cell_of(position), slot };
                        len += 1;
                    } else {
                        send(position, slot);
                    }
                }
                hits[..len].iter().for_each(|hit| prefetch(targets, hit.cell.into()));
                inbox.extend_from_slice(&hits[..len]);
            });
            words.for_each_chunk(&vec![(); far as usize], |_, words: &mut [[u64; 4]]| {
                for &[first, ref others @ ..] in &*words {
                    let (source, slot) = source_and_slot(first);
                    even.far(source, *others).into_iter().for_each(|position| send(position, slot));
                }
            });
        }
    }
}
