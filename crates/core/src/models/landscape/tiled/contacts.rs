//! The contacts that the sources of one tile make under one rule.

use std::cell::RefCell;

use super::{
    Tiling,
    cell_count::CellCount,
    compartment::Hit,
    roster::{Host, cell_of},
    tile::Tile,
};
use crate::{
    models::{
        definition::{KernelKind, Mixing},
        landscape::{
            hosts::Step,
            population::{Population, Position},
            rules::Contact,
            scatter::{Queues, Scatter, Target, density, even::EvenScatter, frequency},
            sift::{WordSource, sift},
            stream::Purpose,
            tables::KernelTables,
        },
    },
    random::to_below,
};

/// The queues of a batch of contacts stay in the second-level cache.
const BATCH: usize = 8192;

#[derive(Default)]
struct Scratch {
    words: Vec<u64>,
    sources: Vec<Position>,
    queues: Queues,
    targets: Vec<Target>,
    joined_rosters: Vec<Host>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// A rule with `near` in one step.
pub struct Transmission<'a> {
    pub rule: usize,
    pub contact: &'a Contact,
    pub population: &'a Population,
    pub tables: &'a KernelTables,
    /// A kernel that is neither local nor global has one of these two.
    pub scatter: Option<&'a Scatter>,
    even: Option<&'a EvenScatter>,
    /// The rule's `rate`, times the highest susceptibility. Contacts with other cells are thinned.
    pub rate: f64,
}

impl<'a> Transmission<'a> {
    pub fn new(
        step: &Step<'a>,
        rule: usize,
        (contact, tables): (&'a Contact, &'a KernelTables),
        tiling: Tiling,
    ) -> Self {
        let population = step.context.population();
        let is_plain =
            contact.mixing == Mixing::Density && contact.dispersion.is_none() && contact.susceptibility.is_none();
        let even = (contact.kernel.is_spatial() && is_plain && EvenScatter::suits(population))
            .then(|| tables.even.get_or_init(|| EvenScatter::new(contact.kernel, population.size)));
        let scatter = (contact.kernel.is_spatial() && even.is_none()).then(|| {
            tables.scatter[contact.mixing as usize]
                .get_or_init(|| Scatter::new(contact.kernel, contact.mixing, population, tiling))
        });
        let rate =
            step.transitions[rule].far * contact.susceptibility.as_ref().map_or(1.0, |raster| raster.statistics().max);
        Self { rule, contact, population, tables, scatter, even, rate }
    }

    /// Roughly the nanoseconds that one of a tile's [proposals](Self::proposals_per_source) takes, with any repeats.
    pub fn proposal_cost(&self, tile: &Tile<impl CellCount>) -> f64 {
        match (self.scatter, self.contact.mixing) {
            (Some(scatter), Mixing::Frequency) => {
                let (around, hosts) = (
                    scatter.neighborhood(self.population, tile.number),
                    tile.tiling.hosts_of(self.population, tile.corner),
                );
                80.0 + 6.0 * frequency::proposals_per_contact(around, hosts)
            }
            (Some(_), Mixing::Density) => 25.0,
            (None, _) => 12.0,
        }
    }

    /// The tile's sources, each counted with its weight.
    pub fn sources_in(&self, tile: &Tile<impl CellCount>) -> f64 {
        self.contact.sources.iter().map(|&(state, weight)| weight * tile.states[state].total as f64).sum()
    }

    /// The mean number of proposals from a source of weight 1 in this tile.
    pub fn proposals_per_source(&self, tile: &Tile<impl CellCount>) -> f64 {
        self.rate
            * match (self.contact.mixing, self.scatter) {
                (Mixing::Frequency, _) => 1.0,
                (Mixing::Density, Some(scatter)) => {
                    density::proposals(scatter.neighborhood(self.population, tile.number))
                }
                (Mixing::Density, None) if let Some(even) = self.even => {
                    (even.weights[0] + even.weights[1]) * f64::from(self.population.most)
                }
                (Mixing::Density, None) if self.contact.kernel.kind == KernelKind::Local => self.population.most.into(),
                (Mixing::Density, None) => self.population.total as f64,
            }
    }

    /// Puts the hits of the tile's sources in its inbox and its outbox.
    pub fn scatter_from(&self, step: &Step<'_>, tile: &mut Tile<impl CellCount>) {
        if self.sources_in(tile) == 0.0 {
            return;
        }
        SCRATCH.with_borrow_mut(|Scratch { words, sources, queues, targets, joined_rosters }| {
            let draws = &mut step.draws(Purpose::Scatter(self.rule), tile.number);
            let words = &mut WordSource { backend: step.context.backend, draws, buffer: words };
            if let Some(even) = self.even {
                return self.scatter_evenly(even, step.transitions[self.rule].from, tile, words, joined_rosters);
            }
            self.draw_sources(tile, words, sources);
            for batch in sources.chunks(BATCH) {
                self.place(tile.number, batch, words, queues, targets);
                if let Some(raster) = &self.contact.susceptibility {
                    let most = raster.statistics().max;
                    targets.retain(|target| words.draws.uniform() * most < raster.at(target.position.cell()));
                }
                self.deliver(tile, targets);
            }
        });
    }

    fn place(
        &self,
        tile: u32,
        sources: &[Position],
        words: &mut WordSource<'_>,
        queues: &mut Queues,
        targets: &mut Vec<Target>,
    ) {
        let population = self.population;
        match (self.scatter.map(|scatter| scatter.neighborhood(population, tile)), self.contact.mixing) {
            (Some(around), Mixing::Frequency) => frequency::place(around, sources, words, queues, targets),
            (Some(around), Mixing::Density) => density::place(around, sources, words, queues, targets),
            (None, mixing) if self.contact.kernel.kind == KernelKind::Local => {
                words.map_into(sources, targets, |position, word| {
                    // A slot beyond the cell's hosts hits no one, which thins the contacts under density mixing.
                    let slots = if mixing == Mixing::Density { population.most } else { population.at(position) };
                    Target { position, slot: to_below(word, slots.into()) as u32 }
                });
            }
            (None, _) => words.map_into(sources, targets, |_, word| {
                let (position, slot) = population.locate(to_below(word, population.total));
                Target { position, slot }
            }),
        }
    }

    /// Lists the cell of each contact's source. The total is Poisson, and each contact comes from a random source.
    fn draw_sources(&self, tile: &Tile<impl CellCount>, words: &mut WordSource<'_>, sources: &mut Vec<Position>) {
        sources.clear();
        let (proposals, tiling, corner) = (self.proposals_per_source(tile), tile.tiling, tile.corner);
        for &(state, weight) in self.contact.sources.iter().filter(|&&(state, _)| tile.states[state].total > 0) {
            let (hosts, first) = (&tile.states[state].roster.hosts, sources.len());
            let mean = proposals * self.contact.strength(hosts.len() as u64, weight, words.draws);
            let contacts = words.draws.poisson(mean) as usize;
            let source =
                |(), word| tiling.position(corner, cell_of(hosts[to_below(word, hosts.len() as u64) as usize]));
            words.map_into(&vec![(); contacts], sources, source);
            // Given their sum, the sources' gamma factors are Dirichlet, so their contacts follow a Pólya urn.
            if let Some(shape) = self.contact.dispersion {
                for earlier in 1..contacts {
                    let ball = words.draws.uniform() * (earlier as f64 + shape * hosts.len() as f64);
                    if ball < earlier as f64 {
                        sources[first + earlier] = sources[first + ball as usize];
                    }
                }
            }
        }
    }

    fn deliver(&self, tile: &mut Tile<impl CellCount>, targets: &mut Vec<Target>) {
        let (tiling, own) = (tile.tiling, tile.number);
        let (inbox, outbox) = (&mut tile.inboxes[self.rule].hits, &mut tile.outboxes[self.rule]);
        let hit = |Target { position, slot }| Hit { cell: tiling.cell_of(position), slot };
        if self.contact.kernel.kind == KernelKind::Local {
            return inbox.extend(targets.drain(..).map(hit));
        }
        let tile_of = |_, target: Target| {
            let number = tiling.tile_of(target.position);
            (number, [number == own, number != own])
        };
        sift(targets, tile_of, |[inside, outside]| {
            inside.append_to(inbox, |target, _| hit(target));
            outside.append_to(outbox, |target, number| (number, hit(target)));
        });
        targets.clear();
    }
}
