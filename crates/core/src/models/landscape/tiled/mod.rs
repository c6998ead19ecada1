//! Hosts in tiles, for large maps. A step costs its contacts and its changes of state, and not the grid.
//!
//! A [`tile`] has a [`compartment`] for each state, with a [`roster`] of its hosts if they wait, infect or leave by
//! chance. It exists only once the outbreak has touched it. A step has three phases:
//!
//! 1. In parallel, each tile's sources scatter their [`contacts`] as hits on a cell and a slot. A rule that would make
//!    many contacts finds hazards instead: by gathering if there are few cells, and otherwise as a [`field`].
//! 2. Hits on other tiles are delivered, in the order of the tiles that made them.
//! 3. In parallel, each tile applies the rules in order.

mod binomials;
mod cell_count;
mod compartment;
mod contacts;
mod even_contacts;
mod field;
mod field_choice;
mod marks;
mod roster;
mod selection;
mod stamp;
mod tile;
mod tiling;

use cell_count::CellCount;
use compartment::{Hit, LocalGroup, Tracking};
use contacts::Transmission;
pub use field_choice::FieldTables;
use rayon::prelude::*;
use roster::{Roster, cell_of};
use tile::Tile;
pub use tiling::Tiling;

use super::{
    cell_set::CellWord,
    discs::Discs,
    gather::Gather,
    hosts::{Context, Group, Hosts, Step, Transient},
    population::Position,
    rules::Rules,
    stream::Purpose,
};
use crate::{Backend, campaign::Campaign, random::Draws};

const UNTOUCHED: u32 = u32::MAX;
/// With fewer nanoseconds of work than this, handing tiles to other threads costs more than it saves.
const MIN_PARALLEL_COST: f64 = 50_000.0;

pub fn memory(rules: &Rules) -> u64 {
    let per_host = rules.stages.iter().filter(|stage| stage.is_listed).map(Roster::bytes_per_host).max().unwrap_or(0);
    let size = rules.source.size;
    let padded_cells: usize =
        [size.width, size.height].map(|side| side.next_power_of_two().min(side + 255)).iter().product();
    let per_count = if rules.source.fits_in_bytes() { size_of::<u8>() } else { size_of::<u32>() };
    field_choice::memory(rules)
        + rules.source.total() as u64 * per_host
        + (padded_cells * rules.stages.len() * per_count) as u64
}

#[derive(Clone)]
pub struct Tiled<C> {
    tiling: Tiling,
    /// For each tile's number, its index in `tiles` or [`UNTOUCHED`].
    index_of: Vec<u32>,
    /// In the order in which they were touched.
    tiles: Vec<Tile<C>>,
    /// By state.
    tracking: Vec<Tracking>,
    /// The tiles of earlier runs, whose memory is used again.
    spare: Transient<Vec<Tile<C>>>,
    sums: Transient<Vec<f64>>,
    spare_sources: Transient<Vec<field::SourcePlanes>>,
}

impl<C: CellCount> Tiled<C> {
    #[inline]
    fn touch(&mut self, step: &Step<'_>, number: u32) -> &mut Tile<C> {
        if self.index_of[number as usize] == UNTOUCHED {
            self.add_tile(step, number);
        }
        &mut self.tiles[self.index_of[number as usize] as usize]
    }

    #[cold]
    fn add_tile(&mut self, step: &Step<'_>, number: u32) {
        let mut tile = self.spare.0.pop().unwrap_or_else(|| Tile::new(step.context, self.tiling));
        tile.reset(step, number, &self.tracking);
        self.index_of[number as usize] = self.tiles.len() as u32;
        self.tiles.push(tile);
    }

    fn for_each_tile(&mut self, backend: Backend, cost: f64, job: impl Fn(&mut Tile<C>) + Send + Sync) {
        if cost >= MIN_PARALLEL_COST && backend != Backend::REFERENCE {
            self.tiles.par_iter_mut().with_max_len(1).for_each(job);
        } else {
            self.tiles.iter_mut().for_each(job);
        }
    }

    /// The mean number of proposals that scattering would make, and roughly the nanoseconds that they would take.
    fn proposals(&self, step: &Step<'_>, transmission: &Transmission<'_>) -> (f64, f64) {
        let with_sources = || self.tiles.iter().filter(|tile| transmission.sources_in(tile) > 0.0);
        if let Some(scatter) = transmission.scatter.filter(|_| step.context.backend != Backend::REFERENCE) {
            let mut missing: Vec<_> = with_sources().map(|tile| tile.number).collect();
            // An outbreak that is in a quarter of the tiles will reach the others, one at a time and so on one thread.
            if 4 * missing.len() >= self.index_of.len() {
                missing = (0..self.index_of.len() as u32).collect();
            }
            missing.retain(|&tile| !scatter.has_tables(tile));
            if missing.len() > 1 {
                missing.into_par_iter().for_each(|tile| _ = scatter.neighborhood(step.context.population(), tile));
            }
        }
        with_sources().fold((0.0, 0.0), |(total, cost), tile| {
            let proposals = transmission.sources_in(tile) * transmission.proposals_per_source(tile);
            (total + proposals, cost + proposals * transmission.proposal_cost(tile))
        })
    }

    fn gather(&mut self, step: &Step<'_>, &Transmission { rule, contact, .. }: &Transmission<'_>, gather: &Gather) {
        let (population, mut draws, mut cells) =
            (step.context.population(), step.draws(Purpose::Spread(rule), 0), Vec::new());
        for (tile, &(state, weight)) in
            self.tiles.iter().flat_map(|tile| contact.sources.iter().map(move |source| (tile, source)))
        {
            tile.for_each_group(population, state, |group| {
                let strength = contact.strength(group.hosts.into(), weight, &mut draws);
                cells.extend(population.index_of(group.position).map(|index| (index, strength)));
            });
        }
        gather.hazards(population, contact, step.transitions[rule].far, &mut cells, &mut self.sums.0);
        cells.into_iter().for_each(|(index, hazard)| {
            self.deliver_hazard(step, rule, population.occupied[index as usize].position, hazard)
        });
    }

    fn deliver_hazard(&mut self, step: &Step<'_>, rule: usize, position: Position, hazard: f64) {
        let tiling = self.tiling;
        self.touch(step, tiling.tile_of(position)).inboxes[rule].hazards.push((tiling.cell_of(position), hazard));
    }

    /// Prepares a rule without `near` from a state that is not listed. If it is rare, it hits random hosts.
    fn spread_evenly(&mut self, step: &Step<'_>, rule: usize) {
        let (population, tiling, hazard) =
            (step.context.population(), self.tiling, -libm::log1p(-step.transitions[rule].p));
        let (mean, mut draws) = (hazard * population.total as f64, step.draws(Purpose::Spread(rule), 0));
        if mean > population.occupied.len() as f64 {
            return population.occupied.iter().for_each(|cell| self.deliver_hazard(step, rule, cell.position, hazard));
        }
        for _ in 0..draws.poisson(mean) {
            let (position, slot) = population.locate(draws.below(population.total));
            self.touch(step, tiling.tile_of(position)).inboxes[rule]
                .hits
                .push(Hit { cell: tiling.cell_of(position), slot });
        }
    }

    #[inline(never)]
    fn mark_words(&mut self, step: &Step<'_>, campaign: &Campaign, discs: &Discs<'_>) {
        let tiling = self.tiling;
        discs.for_each_word_in_region(campaign, |word| {
            for CellWord { first, bits } in tiling.split_word(word).filter(|part| part.bits != 0) {
                self.touch(step, tiling.tile_of(first)).marks.0.inserter()(tiling.cell_of(first).into(), bits);
            }
        });
    }

    fn deliver_hits(&mut self, step: &Step<'_>, rule: usize) {
        for index in 0..self.tiles.len() {
            let mut outbox = std::mem::take(&mut self.tiles[index].outboxes[rule]);
            for (number, hit) in outbox.drain(..) {
                // A hit on an empty slot is no reason to set up a tile.
                let hosts =
                    || step.context.population().at(self.tiling.position(self.tiling.bounds(number).0, hit.cell));
                if self.index_of[number as usize] != UNTOUCHED || hit.slot < hosts() {
                    self.touch(step, number).inboxes[rule].hits.push(hit);
                }
            }
            self.tiles[index].outboxes[rule] = outbox;
        }
    }
}

impl<C: CellCount> Hosts for Tiled<C> {
    fn new(context: &Context) -> Self {
        let tiling = Tiling::new(context.population());
        let index_of = vec![UNTOUCHED; tiling.tiles()];
        Self {
            tiling,
            index_of,
            tiles: Vec::new(),
            tracking: Vec::new(),
            spare: Transient::default(),
            sums: Transient::default(),
            spare_sources: Transient::default(),
        }
    }

    fn reset(&mut self, step: &Step<'_>) {
        self.tiles.iter().for_each(|tile| self.index_of[tile.number as usize] = UNTOUCHED);
        self.spare.0.extend(self.tiles.drain(..).rev());
        let stages = &step.context.rules.stages;
        self.tracking.clear();
        self.tracking.resize(stages.len(), Tracking::Uncounted);
        let with_contact = (0..step.transitions.len()).filter(|&rule| step.context.contact(rule).is_some());
        for state in with_contact.map(|rule| step.transitions[rule].from).chain([0]) {
            self.tracking[state] = Tracking::Counted;
        }
        let is_logged = |&state: &usize| self.tracking[state] == Tracking::Uncounted && !stages[state].is_listed;
        if let Some(last) = (0..stages.len()).rfind(is_logged) {
            self.tracking[last] = Tracking::Remainder;
        }
        if stages[0].is_listed {
            (0..self.index_of.len() as u32).for_each(|number| self.add_tile(step, number));
        }
    }

    fn start_counting(&mut self, context: &Context, state: usize) {
        if std::mem::replace(&mut self.tracking[state], Tracking::Counted) != Tracking::Counted {
            for tile in &mut self.tiles {
                let counts = tile.current_counts(context.population(), state).into_owned();
                tile.states[state].start_counting(counts);
            }
        }
    }

    #[inline]
    fn count(&self, context: &Context, state: usize, position: Position) -> u32 {
        match self.tiles.get(self.index_of[self.tiling.tile_of(position) as usize] as usize) {
            Some(tile) => tile.count(state, self.tiling.cell_of(position)),
            None if state == 0 => context.population().at(position),
            None => 0,
        }
    }

    fn for_each_cell(&self, context: &Context, state: usize, mut visit: impl FnMut(Position)) {
        if context.rules.stages[state].is_listed {
            for tile in &self.tiles {
                for &host in &tile.states[state].roster.hosts {
                    visit(self.tiling.position(tile.corner, cell_of(host)));
                }
            }
        } else {
            self.for_each_group(context, state, |group| visit(group.position));
        }
    }

    fn for_each_group(&self, context: &Context, state: usize, mut visit: impl FnMut(Group)) {
        if state == 0 {
            let cells = context.population().occupied.iter().map(|cell| cell.position);
            let groups = cells.map(|position| Group { position, hosts: self.count(context, 0, position) });
            groups.filter(|group| group.hosts > 0).for_each(visit);
        } else {
            self.tiles.iter().for_each(|tile| tile.for_each_group(context.population(), state, &mut visit));
        }
    }

    fn empty_discs(
        &mut self,
        step: &Step<'_>,
        campaign: &Campaign,
        discs: &Discs<'_>,
        draws: &mut Draws,
        moved: &mut [u64],
    ) {
        let (&Campaign { from, to, .. }, tiling, known) = (campaign, self.tiling, self.tiles.len());
        for state in from.iter().filter(|&state| !step.context.rules.stages[state].is_listed) {
            self.start_counting(step.context, state);
        }
        let half_widths = discs.disc.half_widths();
        let reach = Position { y: half_widths.len() as u32 - 1, x: half_widths[0] as u32 };
        for &centers in discs.centers {
            if campaign.region.is_none() && tiling.has_room_around(centers, reach) {
                self.touch(step, tiling.tile_of(centers.first)).mark_discs(centers, half_widths);
            } else {
                self.mark_words(step, campaign, &Discs { centers: &[centers], ..*discs });
            }
        }
        // The order of the tiles is part of the stream, and must not depend on that of the discs.
        self.tiles[known..].sort_by_key(|tile| tile.number);
        (known..self.tiles.len()).for_each(|index| self.index_of[self.tiles[index].number as usize] = index as u32);
        let tiles = self.tiles.iter_mut().filter(|tile| !tile.marks.0.is_empty());
        tiles.for_each(|tile| tile.empty_marked(step, from, to, draws, moved));
    }

    fn transfer(&mut self, step: &Step<'_>, from: usize, to: usize, groups: &[Group], draws: &mut Draws) {
        let tiling = self.tiling;
        for &Group { position, hosts } in groups.iter().filter(|group| group.hosts > 0) {
            self.touch(step, tiling.tile_of(position))
                .chosen
                .groups
                .push(LocalGroup { cell: tiling.cell_of(position), hosts });
        }
        self.tiles
            .iter_mut()
            .filter(|tile| !tile.chosen.is_empty())
            .for_each(|tile| tile.move_chosen(step, from, to, draws));
    }

    fn apply_rules(&mut self, step: &Step<'_>, totals: &[u64], fired: &mut [u64], mut log: Option<&mut Vec<Group>>) {
        /// A proposal takes about as long as this many of a gather's pairs, when that is shared among a few threads.
        const PAIRS_PER_PROPOSAL: f64 = 0.25;
        let (context, mut scattered) = (step.context, Vec::new());
        for (rule, transition) in
            step.transitions.iter().enumerate().filter(|(_, transition)| totals[transition.from] > 0)
        {
            match context.contact(rule) {
                Some(contact @ (_, tables)) if transition.far > 0.0 => {
                    let (transmission, sources) =
                        (Transmission::new(step, rule, contact, self.tiling), transition.near.total(totals));
                    let (proposals, cost) = self.proposals(step, &transmission);
                    if PAIRS_PER_PROPOSAL * proposals
                        <= sources as f64 + tables.gather.cost(context.population(), sources)
                    {
                        scattered.push((transmission, cost));
                    } else {
                        self.gather(step, &transmission, &tables.gather);
                    }
                }
                None if transition.p > 0.0 && !context.rules.stages[transition.from].is_listed => {
                    self.spread_evenly(step, rule)
                }
                _ => {}
            }
        }
        let fields = self.make_fields(step, &mut scattered);
        self.for_each_tile(context.backend, scattered.iter().map(|(_, cost)| cost).sum(), |tile| {
            scattered.iter().for_each(|(rule, _)| rule.scatter_from(step, tile))
        });
        scattered.iter().for_each(|(transmission, _)| self.deliver_hits(step, transmission.rule));
        let field_cells = fields.len() * self.tiles.len() * self.tiling.cells_per_tile();
        let (cost, logs_infections) =
            (4 * self.tiles.iter().map(Tile::work).sum::<usize>() + field_cells, log.is_some());
        self.for_each_tile(context.backend, cost as f64, |tile| tile.apply_rules(step, &fields, logs_infections));
        self.spare_sources.0.extend(fields.into_iter().filter_map(|field| field.convolved).map(|(_, sources)| sources));
        for tile in &mut self.tiles {
            fired.iter_mut().zip(&mut tile.fired).for_each(|(total, own)| *total += std::mem::take(own));
            log.iter_mut().for_each(|log| log.append(&mut tile.infections));
        }
    }

    fn redraw_waits(&mut self, step: &Step<'_>) {
        for tile in &mut self.tiles {
            let mut draws = step.draws(Purpose::WaitsAgain, tile.number);
            for (state, stage) in tile.states.iter_mut().zip(&step.context.rules.stages) {
                state.roster.redraw_waits(stage, step.number as u32, &mut draws);
            }
        }
    }
}
