//! The contacts that the sources of one tile make under one rule.

use std::cell::RefCell;

use super::{
    Tiling,
    tile::{Hit, Tile},
};
use crate::{
    models::{
        definition::{KernelKind, Mixing},
        landscape::{
            hosts::Step,
            population::{Population, Position},
            rules::Contact,
            scatter::{Placer, Queues, Scatter, Target},
            sift::sift,
            stream::Purpose,
            tables::KernelTables,
        },
    },
    random::{Draws, to_below},
};

/// A batch and its random bits stay in the first-level cache.
const BATCH: usize = 512;

#[derive(Default)]
struct Scratch {
    words: Vec<u64>,
    sources: Vec<Position>,
    queues: Queues,
    targets: Vec<Target>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// A rule with `near` in one step.
pub struct Transmission<'a> {
    pub rule: usize,
    pub contact: &'a Contact,
    population: &'a Population,
    /// `None` for a local or a global kernel.
    pub scatter: Option<&'a Scatter>,
    /// The rule's `rate`, times the highest susceptibility. Contacts with other cells are thinned.
    rate: f64,
}

impl<'a> Transmission<'a> {
    pub fn new(
        step: &Step<'a>,
        rule: usize,
        (contact, tables): (&'a Contact, &'a KernelTables),
        tiling: Tiling,
    ) -> Self {
        let population = step.context.population();
        let scatter = contact
            .kernel
            .is_spatial()
            .then(|| tables.scatter.get_or_init(|| Scatter::new(contact.kernel, population, tiling)));
        let rate =
            step.transitions[rule].far * contact.susceptibility.as_ref().map_or(1.0, |raster| raster.statistics().max);
        Self { rule, contact, population, scatter, rate }
    }

    /// The tile's sources, each counted with its weight.
    pub fn sources_in(&self, tile: &Tile) -> f64 {
        self.contact.sources.iter().map(|&(state, weight)| weight * tile.states[state].total as f64).sum()
    }

    /// The mean number of proposals from a source of weight 1 in this tile.
    pub fn proposals_per_source(&self, tile: &Tile) -> f64 {
        self.rate
            * match (self.contact.mixing, self.scatter) {
                (Mixing::Frequency, _) => 1.0,
                (Mixing::Density, Some(scatter)) => scatter.tables(self.population, tile.number).max_weight,
                (Mixing::Density, None) if self.contact.kernel.kind == KernelKind::Local => self.population.most.into(),
                (Mixing::Density, None) => self.population.total as f64,
            }
    }

    /// Puts the hits of the tile's sources in its inbox and its outbox.
    pub fn scatter_from(&self, step: &Step<'_>, tile: &mut Tile) {
        if self.sources_in(tile) == 0.0 {
            return;
        }
        SCRATCH.with_borrow_mut(|Scratch { words, sources, queues, targets }| {
            let (backend, draws) = (step.context.backend, &mut step.draws(Purpose::Scatter(self.rule), tile.number));
            let (population, is_thinned) = (self.population, self.contact.mixing == Mixing::Density);
            self.draw_sources(step, tile, draws, words, sources);
            for batch in sources.chunks(BATCH) {
                if let Some(scatter) = self.scatter {
                    let tables = scatter.tables(population, tile.number);
                    Placer { scatter, tables, population, is_thinned, backend, draws, words }
                        .place(batch, queues, targets);
                } else if self.contact.kernel.kind == KernelKind::Local {
                    // A slot beyond the cell's hosts hits no one, which thins the contacts under density mixing.
                    targets.extend(batch.iter().zip(draws.many(backend, batch.len(), words)).map(
                        |(&position, &word)| {
                            let slots = if is_thinned { population.most } else { population.at(position) };
                            Target { position, slot: to_below(word, slots.into()) as u32 }
                        },
                    ));
                } else {
                    let hosts = draws
                        .many(backend, batch.len(), words)
                        .iter()
                        .map(|&word| population.locate(to_below(word, population.total)));
                    targets.extend(hosts.map(|(position, slot)| Target { position, slot }));
                }
                if let Some(raster) = &self.contact.susceptibility {
                    let most = raster.statistics().max;
                    targets.retain(|target| draws.uniform() * most < raster.at(target.position.cell()));
                }
                self.deliver(tile, targets);
            }
        });
    }

    /// Lists the cell of each contact's source. The total is Poisson, and each contact comes from a random source.
    fn draw_sources(
        &self,
        step: &Step<'_>,
        tile: &Tile,
        draws: &mut Draws,
        words: &mut Vec<u64>,
        sources: &mut Vec<Position>,
    ) {
        sources.clear();
        let (proposals, tiling, corner) = (self.proposals_per_source(tile), tile.tiling, tile.corner);
        for &(state, weight) in self.contact.sources.iter().filter(|&&(state, _)| tile.states[state].total > 0) {
            let (cells, first) = (&tile.states[state].roster.cells, sources.len());
            let mean = proposals * self.contact.strength(cells.len() as u64, weight, draws);
            let (contacts, source) = (draws.poisson(mean) as usize, |word| {
                tiling.position(corner, cells[to_below(word, cells.len() as u64) as usize])
            });
            for start in (0..contacts).step_by(BATCH) {
                sources.extend(
                    draws
                        .many(step.context.backend, BATCH.min(contacts - start), words)
                        .iter()
                        .map(|&word| source(word)),
                );
            }
            // Given their sum, the sources' gamma factors are Dirichlet, so their contacts follow a Pólya urn.
            if let Some(shape) = self.contact.dispersion {
                for earlier in 1..contacts {
                    let ball = draws.uniform() * (earlier as f64 + shape * cells.len() as f64);
                    if ball < earlier as f64 {
                        sources[first + earlier] = sources[first + ball as usize];
                    }
                }
            }
        }
    }

    fn deliver(&self, tile: &mut Tile, targets: &mut Vec<Target>) {
        let (tiling, own) = (tile.tiling, tile.number);
        let (inbox, outbox) = (&mut tile.inboxes[self.rule].hits, &mut tile.outboxes[self.rule]);
        let hit = |Target { position, slot }| Hit { cell: tiling.cell_of(position), slot };
        if self.contact.kernel.kind == KernelKind::Local {
            return inbox.extend(targets.drain(..).map(hit));
        }
        let tile_of = |target: Target, []: [u64; 0]| {
            let number = tiling.tile_of(target.position);
            (number, [number == own, number != own])
        };
        sift(targets, &[], tile_of, |[inside, outside]| {
            inside.append_to(inbox, |target, _| hit(target));
            outside.append_to(outbox, |target, number| (number, hit(target)));
        });
        targets.clear();
    }
}
