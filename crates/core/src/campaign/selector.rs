//! Choosing the people whom a campaign moves, at a cost that follows the cells it touches.
//!
//! In the plain form, each eligible person draws whether they are picked and a random rank, and the best ranks win. A
//! ring, or a short list of eligible people, is handled like that. Otherwise the cells are taken *tier* by tier: all
//! cells of one priority, or else the region or the whole grid. Within a tier, two shortcuts keep the same distribution:
//!
//! - If the capacity is small, random cells are probed until it is used up.
//! - If the chance is small, geometric skips find the picked cells.
//!
//! The method depends only on counts that all back ends share, and is part of the random stream.

use std::collections::HashSet;

use super::{Campaign, ring::Disc};
use crate::{Cell, Seed, Sequence, Site, Size, random::Chance, state_set::StateSet};

/// A grid with at most one person in each cell.
pub trait People {
    fn size(&self) -> Size;

    fn is_torus(&self) -> bool {
        false
    }

    fn count(&self, states: StateSet) -> u64;

    fn is_in(&self, cell: Cell, states: StateSet) -> bool;

    /// Appends the cells that are in these states, in any order.
    fn list(&self, states: StateSet, cells: &mut Vec<Cell>) {
        cells.extend(self.size().in_reading_order().filter(|&cell| self.is_in(cell, states)));
    }

    /// Whether anyone could have entered these states since the previous step, or could before the next.
    fn can_enter(&self, states: StateSet) -> bool;
}

/// A probe or a skip takes about as long as looking at this many cells in a row.
const RANDOM_ACCESS_COST: f64 = 4.0;
/// Listing the people of a state passes over this many other cells in the time that one of them takes.
const CELLS_PER_LISTED: u64 = 256;

/// Chooses people for the campaigns of one simulation.
#[derive(Clone, Default)]
pub struct Selector {
    /// For each campaign's number, a step and how many leading tiers had no one left after it.
    exhausted: Vec<(u64, usize)>,
}

impl Selector {
    /// Call this when a run starts, and when people are moved between two steps.
    pub fn forget(&mut self) {
        self.exhausted.clear();
    }

    /// The cells whose people the campaign moves in this step, in no particular order.
    pub fn choose(&mut self, campaign: &Campaign, people: &impl People, seed: Seed, step: u64) -> Vec<Cell> {
        let (size, eligible) = (people.size(), people.count(campaign.from));
        let mut choice = Choice {
            campaign,
            people,
            size,
            cell_draws: campaign.cell_draws(seed, step),
            chance: Chance::new(campaign.chance),
            hit_rate: campaign.chance * eligible as f64 / size.cells() as f64,
            capacity: campaign.capacity.min(eligible) as usize,
            chosen: Vec::new(),
        };
        let has_no_center = campaign.around.is_some_and(|(around, _)| people.count(around) == 0);
        if choice.capacity == 0 || campaign.chance == 0.0 || has_no_center {
            return choice.chosen;
        }
        let region = campaign.region.as_ref().map(|region| region.ranking().above_zero());
        let whole = region.map_or(Tier::Grid(size.cells()), Tier::Listed);
        let mut cells = Vec::new();
        let ring =
            campaign.around.map(|(around, radius)| (around, Disc::new(size, people.is_torus(), radius, [1.0; 2])));
        if let Some((around, disc)) = ring.filter(|(_, disc)| !disc.covers_grid()) {
            let mut centers = Vec::new();
            people.list(around, &mut centers);
            disc.for_each_span(&mut centers, |y, columns| {
                cells.extend(columns.map(|x| Cell { y, x }).filter(|&cell| choice.is_eligible(cell)));
            });
            choice.pick_among(cells);
        } else if ((eligible + size.cells() / CELLS_PER_LISTED) as f64)
            < choice.costs(whole).into_iter().fold(f64::MAX, f64::min)
        {
            people.list(campaign.from, &mut cells);
            cells.retain(|&cell| campaign.is_in_region(cell));
            choice.pick_among(cells);
        } else {
            self.take_tiers(&mut choice, whole, campaign.tier_draws(seed, step), step);
        }
        choice.chosen
    }

    fn take_tiers(&mut self, choice: &mut Choice<'_, impl People>, whole: Tier<'_>, draws: Site, step: u64) {
        let campaign = choice.campaign;
        let tier = |number: usize| match &campaign.priority {
            Some(priority) => priority.ranking().tier(number).map(Tier::Listed),
            None => (number == 0).then_some(whole),
        };
        let stays_empty = !choice.people.can_enter(campaign.from);
        let mut exhausted = if stays_empty { self.exhausted_before(campaign, step) } else { 0 };
        for (number, tier) in (exhausted..).map_while(|number| Some((number, tier(number)?))) {
            let is_empty = choice.take_tier(tier, draws.sequence(number as u32));
            exhausted += usize::from(is_empty && number == exhausted);
            if choice.room() == 0 {
                break;
            }
        }
        self.set_exhausted(campaign, step, if stays_empty { exhausted } else { 0 });
    }

    /// How many of a campaign's leading tiers had no one left after the previous step.
    pub fn exhausted_before(&self, campaign: &Campaign, step: u64) -> usize {
        self.exhausted.get(campaign.number).filter(|(known_at, _)| known_at + 1 == step).map_or(0, |&(_, tiers)| tiers)
    }

    pub fn set_exhausted(&mut self, campaign: &Campaign, step: u64, tiers: usize) {
        self.exhausted.resize(self.exhausted.len().max(campaign.number + 1), (0, 0));
        self.exhausted[campaign.number] = (step, tiers);
    }
}

#[derive(Clone, Copy)]
enum Tier<'a> {
    Grid(u64),
    /// Indices in reading order.
    Listed(&'a [u32]),
}

impl Tier<'_> {
    fn len(self) -> u64 {
        match self {
            Self::Grid(cells) => cells,
            Self::Listed(cells) => cells.len() as u64,
        }
    }

    fn cell(self, size: Size, position: u64) -> Cell {
        size.cell(if let Self::Listed(cells) = self { cells[position as usize].into() } else { position })
    }
}

/// The selection of one campaign in one step.
struct Choice<'a, P> {
    campaign: &'a Campaign,
    people: &'a P,
    size: Size,
    cell_draws: Site,
    chance: Chance,
    /// The share of the grid's cells that are expected to be picked.
    hit_rate: f64,
    capacity: usize,
    chosen: Vec<Cell>,
}

impl<P: People> Choice<'_, P> {
    fn room(&self) -> usize {
        self.capacity - self.chosen.len()
    }

    #[inline]
    fn is_eligible(&self, cell: Cell) -> bool {
        self.people.is_in(cell, self.campaign.from) && self.campaign.is_in_region(cell)
    }

    fn draws(&self, cell: Cell) -> [u32; 4] {
        self.cell_draws.block(self.size.index(cell) as u32, 0)
    }

    fn is_picked(&self, cell: Cell) -> bool {
        self.chance == Chance::ALWAYS || self.chance.happens(self.draws(cell)[0])
    }

    /// The expected costs of probing, skipping through and scanning a tier.
    fn costs(&self, tier: Tier<'_>) -> [f64; 3] {
        let (probes, cells) = (self.room() as f64 / self.hit_rate, tier.len() as f64);
        [RANDOM_ACCESS_COST * probes, RANDOM_ACCESS_COST * self.campaign.chance * cells, cells]
    }

    fn pick_among(&mut self, mut eligible: Vec<Cell>) {
        eligible.retain(|&cell| self.is_picked(cell));
        self.take_best(eligible);
    }

    /// Takes as many of the `picked` as there is room for: by priority, and then by their random ranks.
    fn take_best(&mut self, picked: Vec<Cell>) {
        let room = self.room();
        if picked.len() <= room {
            return self.chosen.extend(picked);
        }
        // The bits of non-negative floats are ordered like the numbers.
        let rank = |cell| (!self.campaign.priority_of(cell).to_bits(), self.draws(cell)[1], cell);
        let mut ranked: Vec<_> = picked.into_iter().map(rank).collect();
        ranked.select_nth_unstable(room);
        self.chosen.extend(ranked[..room].iter().map(|&(.., cell)| cell));
    }

    /// Takes people from a tier, and returns whether it is known to have no eligible person left.
    fn take_tier(&mut self, tier: Tier<'_>, mut draws: Sequence) -> bool {
        let ([probing, skipping, scanning], mut probed) = (self.costs(tier), HashSet::new());
        if probing < skipping.min(scanning) {
            // This tier may have fewer eligible people than the grid's average. The scan below then finds the rest.
            for _ in 0..(4.0 * probing).min(scanning / RANDOM_ACCESS_COST) as u64 {
                let cell = tier.cell(self.size, draws.below(tier.len()));
                if self.is_eligible(cell) && self.is_picked(cell) && probed.insert(self.size.index(cell)) {
                    self.chosen.push(cell);
                    if self.room() == 0 {
                        return false;
                    }
                }
            }
        } else if skipping < scanning {
            let (hazard, mut next, mut picked) = (-libm::log1p(-self.campaign.chance), 0u64, Vec::new());
            while let Some(position) =
                next.checked_add((draws.exponential() / hazard) as u64).filter(|&at| at < tier.len())
            {
                picked.extend(Some(tier.cell(self.size, position)).filter(|&cell| self.is_eligible(cell)));
                next = position + 1;
            }
            self.take_best(picked);
            return false;
        }
        let cells = (0..tier.len()).map(|position| tier.cell(self.size, position));
        let rest: Vec<_> =
            cells.filter(|&cell| self.is_eligible(cell) && !probed.contains(&self.size.index(cell))).collect();
        let if_all_were_taken = self.chosen.len() + rest.len();
        self.pick_among(rest);
        self.chosen.len() == if_all_were_taken
    }
}
