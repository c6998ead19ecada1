//! The contacts of one tile's sources on an [evenly filled map](crate::models::landscape::scatter::even).

use super::{
    Tiling,
    cell_count::CellCount,
    compartment::Hit,
    contacts::Transmission,
    roster::{Host, cell_of},
    tile::Tile,
};
use crate::{
    Size,
    backend::dispatch,
    models::landscape::{
        population::Position,
        scatter::{even::EvenScatter, offset},
        sift::WordSource,
    },
    vector::{Portable, Simd, prefetch, set_bits},
};

const GROUP: usize = u64::BITS as usize;

/// The sources of one weight in one tile, and where their hits go.
struct Sources<'a, C> {
    even: &'a EvenScatter,
    hosts: &'a [Host],
    /// The slots of every cell.
    slots: u64,
    grid: Size,
    tiling: Tiling,
    /// The tile's first cell, and the row and column after its last.
    bounds: (Position, Position),
    /// The tile's hosts that a hit can take, by cell.
    targets: &'a [C],
    inbox: &'a mut Vec<Hit>,
    outbox: &'a mut Vec<(u32, Hit)>,
}

impl Transmission<'_> {
    pub(super) fn scatter_evenly(
        &self,
        even: &EvenScatter,
        from: usize,
        tile: &mut Tile<impl CellCount>,
        words: &mut WordSource<'_>,
        joined: &mut Vec<Host>,
    ) {
        for states in self.contact.sources.chunk_by(|a, b| a.1 == b.1) {
            // Successive states of the same weight share their draws.
            let rosters = states.iter().map(|&(state, _)| tile.states[state].roster.hosts.as_slice());
            let Some(hosts) = join(rosters, joined) else { continue };
            let weight = states[0].1;
            let mut sources = Sources {
                even,
                hosts,
                slots: self.population.most.into(),
                grid: self.population.size,
                tiling: tile.tiling,
                bounds: tile.tiling.bounds(tile.number),
                targets: &tile.states[from].counts,
                inbox: &mut tile.inboxes[self.rule].hits,
                outbox: &mut tile.outboxes[self.rule],
            };
            let pairs = (sources.slots * sources.hosts.len() as u64) as f64;
            let [near, far] =
                even.weights.map(|total| words.draws.poisson(self.rate * weight * total * pairs) as usize);
            let backend = words.backend;
            words.for_each_chunk(&vec![(); near], |_, words: &mut [[u64; 1]]| {
                for words in words.as_flattened().chunks(GROUP) {
                    dispatch!(backend,
                        simd => simd.vectorize(#[inline(always)] || sources.propose_near(simd, words)),
                        else sources.propose_near(Portable, words));
                }
            });
            words.for_each_chunk(&vec![(); far], |_, words| words.iter().for_each(|&words| sources.propose_far(words)));
        }
    }
}

/// The hosts of some rosters, if there are any. They are copied to the `buffer` only if several rosters have hosts.
fn join<'a>(rosters: impl Iterator<Item = &'a [Host]>, buffer: &'a mut Vec<Host>) -> Option<&'a [Host]> {
    let mut rosters = rosters.filter(|hosts| !hosts.is_empty()).peekable();
    let first = rosters.next()?;
    if rosters.peek().is_none() {
        return Some(first);
    }
    buffer.clear();
    [first].into_iter().chain(rosters).for_each(|hosts| buffer.extend_from_slice(hosts));
    Some(buffer)
}

/// A source's cell, a slot, and the bits of the word that are left after these two.
#[inline(always)]
fn source_and_slot(hosts: &[Host], slots: u64, word: u64) -> (u16, u32, u64) {
    let source = u128::from(word) * hosts.len() as u128;
    let slot = u128::from(source as u64) * u128::from(slots);
    (cell_of(hosts[(source >> u64::BITS) as usize]), (slot >> u64::BITS) as u32, slot as u64)
}

impl<C: CellCount> Sources<'_, C> {
    /// Makes a proposal for each of up to 64 words. Lookups and arithmetic have separate loops, so that vectors can do
    /// the arithmetic. A hit in this tile is dropped at once if its slot is empty.
    #[inline(always)]
    fn propose_near<S: Simd>(&mut self, simd: S, words: &[u64]) {
        let ([mut sources, mut offsets, mut cells], [mut slots, mut counts]) = ([[0; GROUP]; 3], [[0; GROUP]; 2]);
        let Self { even, hosts, slots: most, targets, tiling, .. } = *self;
        let offset_of = even.near();
        for (at, &word) in words.iter().enumerate().take(GROUP) {
            let rest;
            (sources[at], slots[at], rest) = source_and_slot(hosts, most, word);
            offsets[at] = offset_of(rest);
            prefetch(targets, tiling.shifted(sources[at], offset::add(Position::default(), offsets[at])));
        }
        let ((corner, end), [mut is_outside, mut is_hit]) = (self.bounds, [[0; GROUP]; 2]);
        let target = |at: usize| offset::add(self.tiling.position(Position::default(), sources[at]), offsets[at]);
        for at in 0..GROUP {
            let Position { y, x } = target(at);
            is_outside[at] = u8::from((y >= end.y - corner.y) | (x >= end.x - corner.x));
            cells[at] = self.tiling.cell_of(Position { y, x });
        }
        for (count, &cell) in counts.iter_mut().zip(&cells).take(words.len()) {
            *count = targets.get(usize::from(cell)).map_or(0, |count| count.get());
        }
        for at in 0..GROUP {
            is_hit[at] = u8::from(slots[at] < counts[at]);
        }
        let outside = simd.nonzero_bytes(&is_outside) & u64::MAX >> (GROUP - words.len());
        let mut inside = simd.nonzero_bytes(&is_hit) & !outside;
        self.inbox.extend((0..inside.count_ones()).map(|_| {
            let at = inside.trailing_zeros() as usize % GROUP;
            inside &= inside - 1;
            Hit { cell: cells[at], slot: slots[at] }
        }));
        for at in set_bits(outside) {
            self.send(offset::add(self.tiling.position(corner, sources[at]), offsets[at]), slots[at]);
        }
    }

    #[inline]
    fn propose_far(&mut self, [first, others @ ..]: [u64; 3]) {
        let (source, slot, rest) = source_and_slot(self.hosts, self.slots, first);
        if let Some(position) = self.even.far(self.tiling.position(self.bounds.0, source), rest, others) {
            self.send(position, slot);
        }
    }

    /// Puts a hit in the outbox, unless it is outside the grid.
    #[inline(always)]
    fn send(&mut self, position: Position, slot: u32) {
        if (position.y as usize) < self.grid.height && (position.x as usize) < self.grid.width {
            self.outbox.push((self.tiling.tile_of(position), Hit { cell: self.tiling.cell_of(position), slot }));
        }
    }
}
