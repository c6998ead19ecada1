//! One tile's hosts, and the changes that rules and interventions make to them.

use std::cell::RefCell;

use super::{
    Tiling,
    binomials::Binomials,
    compartment::{Compartment, Hit, LocalGroup, Scratch},
    field::Field,
};
use crate::{
    models::landscape::{
        gather::chance_of,
        hosts::{Context, Group, Step},
        population::Position,
        rules::Timing,
        stream::Purpose,
    },
    random::Draws,
    state_set::StateSet,
};

/// What reaches a tile under one rule in one step.
#[derive(Clone, Default)]
pub struct Inbox {
    pub hits: Vec<Hit>,
    pub hazards: Vec<(u16, f64)>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

#[derive(Clone)]
pub struct Tile {
    pub tiling: Tiling,
    pub number: u32,
    pub corner: Position,
    pub states: Vec<Compartment>,
    /// By rule, as are the next two.
    pub inboxes: Vec<Inbox>,
    /// The hits on other tiles, with their numbers.
    pub outboxes: Vec<Vec<(u32, Hit)>>,
    pub fired: Vec<u64>,
    /// The hosts that an intervention is about to move.
    pub chosen: Vec<LocalGroup>,
    pub infections: Vec<Group>,
}

impl Tile {
    pub fn new(context: &Context, tiling: Tiling) -> Self {
        let rules = context.rules.timings.len();
        Self {
            tiling,
            number: 0,
            corner: Position::default(),
            states: vec![Compartment::default(); context.rules.stages.len()],
            inboxes: vec![Inbox::default(); rules],
            outboxes: vec![Vec::new(); rules],
            fired: vec![0; rules],
            chosen: Vec::new(),
            infections: Vec::new(),
        }
    }

    /// Becomes the tile with this number, with all its hosts in the first state since step 0.
    pub fn reset(&mut self, step: &Step<'_>, number: u32, counted: StateSet) {
        let (population, (corner, end)) = (step.context.population(), self.tiling.bounds(number));
        (self.number, self.corner) = (number, corner);
        self.states.iter_mut().enumerate().for_each(|(index, state)| state.clear(counted.contains(index)));
        let (Compartment { total, counts, roster, .. }, stage) = (&mut self.states[0], &step.context.rules.stages[0]);
        for first in (corner.y..end.y).map(|y| Position { y, x: corner.x }) {
            counts.resize(self.tiling.cell_of(first).into(), 0);
            counts.extend_from_slice(
                &population.hosts[population.size.index(first.cell())..][..(end.x - corner.x) as usize],
            );
        }
        counts.resize(self.tiling.cells_per_tile(), 0);
        *total = self.tiling.hosts_of(population, corner);
        if stage.is_listed {
            roster
                .cells
                .extend((0..).zip(&*counts).flat_map(|(cell, &hosts)| std::iter::repeat_n(cell, hosts as usize)));
            let draws = &mut step.draws(Purpose::Start(0), number);
            SCRATCH.with_borrow_mut(|scratch| {
                roster.start_waits(stage, 0, step.context.backend, draws, &mut scratch.words)
            });
        }
    }

    #[inline]
    pub fn count(&self, state: usize, cell: u16) -> u32 {
        assert!(self.states[state].is_counted);
        self.states[state].counts.get(usize::from(cell)).copied().unwrap_or(0)
    }

    /// Visits the cells that have hosts in `state`, with their counts.
    pub fn for_each_group(&self, state: usize, mut visit: impl FnMut(Group)) {
        if self.states[state].total > 0 {
            let counts = self.states[state].current_counts(self.tiling.cells_per_tile());
            for (cell, &hosts) in (0..).zip(&*counts).filter(|&(_, &hosts)| hosts > 0) {
                visit(Group { position: self.tiling.position(self.corner, cell), hosts });
            }
        }
    }

    /// Roughly the work of [`Self::apply_rules`].
    pub fn work(&self) -> usize {
        let mail = self.inboxes.iter().map(|inbox| inbox.hits.len() + inbox.hazards.len());
        mail.chain(self.states.iter().map(|state| state.roster.cells.len().div_ceil(4))).sum()
    }

    /// Each rule takes its hosts from those that earlier rules have left. Only then do they enter their new states.
    pub fn apply_rules(&mut self, step: &Step<'_>, fields: &[Field<'_>], logs_infections: bool) {
        if self.work() == 0 && fields.is_empty() {
            return;
        }
        SCRATCH.with_borrow_mut(|scratch| {
            let mut departures = std::mem::take(&mut scratch.departures);
            departures.resize(self.fired.len().max(departures.len()), Vec::new());
            for (rule, taken) in departures.iter_mut().enumerate().take(self.fired.len()) {
                taken.clear();
                let own = fields.chunk_by(|a, b| a.fired_as == b.fired_as).find(|fields| fields[0].fired_as == rule);
                self.fire(step, rule, own, taken, scratch);
            }
            let mut draws = step.draws(Purpose::Waits, self.number);
            for (rule, taken) in
                departures.iter().enumerate().take(self.fired.len()).filter(|(_, taken)| !taken.is_empty())
            {
                self.fired[rule] = self.enter(step, step.transitions[rule].to, taken, &mut draws, &mut scratch.words);
                self.states[step.transitions[rule].from].total -= self.fired[rule];
                if logs_infections && step.is_infection(rule) {
                    let (tiling, corner) = (self.tiling, self.corner);
                    self.infections.extend(
                        taken
                            .iter()
                            .map(|group| Group { position: tiling.position(corner, group.cell), hosts: group.hosts }),
                    );
                }
            }
            scratch.departures = departures;
        });
    }

    /// Takes the hosts for which a rule fires out of their state's counts and roster.
    fn fire(
        &mut self,
        step: &Step<'_>,
        rule: usize,
        fields: Option<&[Field<'_>]>,
        taken: &mut Vec<LocalGroup>,
        scratch: &mut Scratch,
    ) {
        let (transition, timing) = (&step.transitions[rule], step.context.rules.timings[rule]);
        let (state, Inbox { hits, hazards }) = (&mut self.states[transition.from], &mut self.inboxes[rule]);
        let (is_listed, mut draws) =
            (step.context.rules.stages[transition.from].is_listed, step.draws(Purpose::Fire(rule), self.number));
        if state.total > 0 {
            state.take_hit(hits, taken);
            for &(cell, hazard) in &*hazards {
                let count = &mut state.counts[usize::from(cell)];
                let hosts = draws.binomial((*count).into(), chance_of(hazard)) as u32;
                *count -= hosts;
                taken.extend((hosts > 0).then_some(LocalGroup { cell, hosts }));
            }
            if let Some(fields) = fields {
                let (backend, counts) = (step.context.backend, state.counts.as_mut_slice());
                Binomials { backend, counts, draws: &mut draws, taken }.take(self.tiling, self.number, fields);
            }
            if is_listed && !taken.is_empty() {
                state.unlist(taken, (timing, step.number as u32), &mut draws, scratch);
            } else if is_listed && transition.p > 0.0 && !state.roster.cells.is_empty() {
                state.take_by_chance(step, timing, transition.p, taken, &mut draws, scratch);
            }
        }
        hits.clear();
        hazards.clear();
    }

    /// Adds hosts to a state, and returns their number.
    fn enter(
        &mut self,
        step: &Step<'_>,
        state: usize,
        groups: &[LocalGroup],
        draws: &mut Draws,
        words: &mut Vec<u64>,
    ) -> u64 {
        let (compartment, stage) = (&mut self.states[state], &step.context.rules.stages[state]);
        let hosts = compartment.add(stage, self.tiling.cells_per_tile(), groups);
        compartment.roster.start_waits(stage, step.number as u32, step.context.backend, draws, words);
        hosts
    }

    /// Moves all hosts of the `from` states in the `chosen` cells, and adds their numbers to `moved`.
    pub fn empty_chosen(&mut self, step: &Step<'_>, from: StateSet, to: usize, draws: &mut Draws, moved: &mut [u64]) {
        SCRATCH.with_borrow_mut(|scratch| {
            let mut taken = scratch.departures.pop().unwrap_or_default();
            scratch.marked.resize(scratch.marked.len().max(self.tiling.cells_per_tile()), false);
            self.chosen.iter().for_each(|group| scratch.marked[usize::from(group.cell)] = true);
            for state in from.iter() {
                taken.clear();
                if self.states[state].total > 0 {
                    self.states[state].take_cells(&step.context.rules.stages[state], &self.chosen, &mut taken, scratch);
                    let hosts = self.enter(step, to, &taken, draws, &mut scratch.words);
                    self.states[state].total -= hosts;
                    moved[state] += hosts;
                }
            }
            self.chosen.drain(..).for_each(|group| scratch.marked[usize::from(group.cell)] = false);
            scratch.departures.push(taken);
        });
    }

    /// Moves the `chosen` hosts.
    pub fn move_chosen(&mut self, step: &Step<'_>, from: usize, to: usize, draws: &mut Draws) {
        let (mut chosen, state) = (std::mem::take(&mut self.chosen), &mut self.states[from]);
        chosen.iter().for_each(|group| state.counts[usize::from(group.cell)] -= group.hosts);
        SCRATCH.with_borrow_mut(|scratch| {
            if step.context.rules.stages[from].is_listed {
                self.states[from].unlist(&mut chosen, (Timing::Always, 0), draws, scratch);
            }
            self.states[from].total -= self.enter(step, to, &chosen, draws, &mut scratch.words);
        });
        chosen.clear();
        self.chosen = chosen;
    }
}
