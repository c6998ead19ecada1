//! One tile's hosts, and the changes that rules and interventions make to them.

use std::{borrow::Cow, cell::RefCell};

use super::{
    Tiling,
    binomials::Binomials,
    cell_count::CellCount,
    compartment::{Compartment, Departures, Hit, LocalGroup, Scratch, Tracking},
    field::Field,
    marks::Marks,
};
use crate::{
    models::landscape::{
        cell_set::CellWord,
        gather::chance_of,
        hosts::{Context, Group, Step, Transient},
        population::{Population, Position},
        rules::Timing,
        stream::Purpose,
    },
    random::Draws,
    state_set::StateSet,
    vector::prefetch,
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
pub struct Tile<C> {
    pub tiling: Tiling,
    pub number: u32,
    pub corner: Position,
    pub states: Vec<Compartment<C>>,
    /// By rule, as are the next two.
    pub inboxes: Vec<Inbox>,
    /// The hits on other tiles, with their numbers.
    pub outboxes: Vec<Vec<(u32, Hit)>>,
    pub fired: Vec<u64>,
    /// The hosts that an intervention is about to move, and the cells that it is about to empty.
    pub chosen: Departures,
    pub marks: Transient<Marks>,
    pub infections: Vec<Group>,
}

impl<C: CellCount> Tile<C> {
    pub fn new(context: &Context, tiling: Tiling) -> Self {
        let rules = context.rules.timings.len();
        Self {
            tiling,
            number: 0,
            corner: Position::default(),
            states: context.rules.stages.iter().map(Compartment::new).collect(),
            inboxes: vec![Inbox::default(); rules],
            outboxes: vec![Vec::new(); rules],
            fired: vec![0; rules],
            chosen: Departures::default(),
            marks: Transient::default(),
            infections: Vec::new(),
        }
    }

    /// Becomes the tile with this number, with all its hosts in the first state since step 0.
    pub fn reset(&mut self, step: &Step<'_>, number: u32, tracking: &[Tracking]) {
        let (population, stage) = (step.context.population(), &step.context.rules.stages[0]);
        (self.number, self.corner) = (number, self.tiling.bounds(number).0);
        self.states.iter_mut().zip(tracking).for_each(|(state, &tracking)| state.clear(tracking));
        let Compartment { total, counts, roster, .. } = &mut self.states[0];
        self.tiling.copy_cells(number, C::of_population(population), counts);
        *total = self.tiling.hosts_of(population, self.corner);
        if stage.is_listed {
            let hosts = (0..).zip(&*counts).flat_map(|(cell, hosts)| std::iter::repeat_n(cell, hosts.get() as usize));
            roster.hosts.extend(hosts);
            let draws = &mut step.draws(Purpose::Start(0), number);
            SCRATCH.with_borrow_mut(|scratch| {
                roster.start_waits(0, stage, (0, step.context.backend), draws, &mut scratch.words)
            });
        }
    }

    #[inline]
    pub fn count(&self, state: usize, cell: u16) -> u32 {
        assert!(self.states[state].tracking == Tracking::Counted);
        self.states[state].counts.get(usize::from(cell)).map_or(0, |count| count.get())
    }

    /// The true counts of a state, or nothing in place of all zeros.
    pub fn current_counts(&self, population: &Population, state: usize) -> Cow<'_, [C]> {
        let cells = self.tiling.cells_per_tile();
        if self.states[state].tracking != Tracking::Remainder || self.states[state].total == 0 {
            return self.states[state].current_counts(cells);
        }
        let mut counts = Vec::new();
        self.tiling.copy_cells(self.number, C::of_population(population), &mut counts);
        for other in self.states.iter().filter(|other| other.tracking != Tracking::Remainder) {
            let others = other.current_counts(cells);
            counts.iter_mut().zip(&*others).for_each(|(count, other)| count.subtract(other.get()));
        }
        Cow::Owned(counts)
    }

    /// Visits the cells that have hosts in `state`, with their counts.
    pub fn for_each_group(&self, population: &Population, state: usize, mut visit: impl FnMut(Group)) {
        if self.states[state].total > 0 {
            let counts = self.current_counts(population, state);
            for (cell, hosts) in counts.iter().map(|count| count.get()).enumerate().filter(|&(_, hosts)| hosts > 0) {
                visit(Group { position: self.tiling.position(self.corner, cell as u16), hosts });
            }
        }
    }

    /// Roughly the work of [`Self::apply_rules`].
    pub fn work(&self) -> usize {
        let mail = self.inboxes.iter().map(|inbox| inbox.hits.len() + inbox.hazards.len());
        mail.chain(self.states.iter().map(|state| state.roster.hosts.len().div_ceil(4))).sum()
    }

    /// Each rule takes its hosts from those that earlier rules have left. Only then do they enter their new states.
    pub fn apply_rules(&mut self, step: &Step<'_>, fields: &[Field<'_>], logs_infections: bool) {
        if self.work() == 0 && fields.is_empty() {
            return;
        }
        self.states.iter_mut().for_each(|state| state.roster.renew_stamps(step.number as u32));
        SCRATCH.with_borrow_mut(|scratch| {
            self.add_up_fields(step, fields, scratch);
            let mut departures = std::mem::take(&mut scratch.departures);
            departures.resize(self.fired.len().max(departures.len()), Departures::default());
            for (rule, taken) in departures.iter_mut().enumerate().take(self.fired.len()) {
                taken.clear();
                self.fire(step, rule, taken, scratch);
            }
            let mut draws = step.draws(Purpose::Waits, self.number);
            for (rule, taken) in
                departures.iter().enumerate().take(self.fired.len()).filter(|(_, taken)| !taken.is_empty())
            {
                self.fired[rule] = self.enter(step, step.transitions[rule].to, taken, &mut draws, &mut scratch.words);
                self.states[step.transitions[rule].from].total -= self.fired[rule];
                if logs_infections && step.is_infection(rule) {
                    let position = |group: LocalGroup| self.tiling.position(self.corner, group.cell);
                    self.infections
                        .extend(taken.iter().map(|group| Group { position: position(group), hosts: group.hosts }));
                }
            }
            scratch.departures = departures;
        });
    }

    fn add_up_fields(&self, step: &Step<'_>, fields: &[Field<'_>], Scratch { hazards, sums, .. }: &mut Scratch) {
        hazards.resize(self.fired.len().max(hazards.len()), Vec::new());
        hazards.iter_mut().for_each(Vec::clear);
        for field in fields.iter().filter(|field| self.states[step.transitions[field.rule].from].total > 0) {
            hazards[field.fired_as].resize(self.tiling.cells_per_tile(), 0.0);
            field.add_to(step, self, &mut hazards[field.fired_as], sums);
        }
    }

    /// Takes the hosts for which a rule fires out of their state's counts and roster.
    fn fire(&mut self, step: &Step<'_>, rule: usize, taken: &mut Departures, scratch: &mut Scratch) {
        let (transition, timing) = (&step.transitions[rule], step.context.rules.timings[rule]);
        let (state, Inbox { hits, hazards }) = (&mut self.states[transition.from], &mut self.inboxes[rule]);
        let (is_listed, mut draws) =
            (step.context.rules.stages[transition.from].is_listed, step.draws(Purpose::Fire(rule), self.number));
        if state.total > 0 {
            state.take_hit(hits, &mut taken.singles);
            for &(cell, hazard) in &*hazards {
                let count = &mut state.counts[usize::from(cell)];
                let hosts = draws.binomial(count.get().into(), chance_of(hazard)) as u32;
                count.subtract(hosts);
                taken.groups.extend((hosts > 0).then_some(LocalGroup { cell, hosts }));
            }
            if !scratch.hazards[rule].is_empty() {
                let (backend, counts, taken) = (step.context.backend, state.counts.as_mut_slice(), &mut taken.groups);
                Binomials { backend, counts, draws: &mut draws, taken }.take(&scratch.hazards[rule]);
            }
            if is_listed && !taken.is_empty() {
                state.unlist(step, timing, taken, &mut draws, scratch);
            } else if is_listed && transition.p > 0.0 && !state.roster.hosts.is_empty() {
                state.take_by_chance(step, timing, transition.p, &mut taken.singles, &mut draws, scratch);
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
        arrived: &Departures,
        draws: &mut Draws,
        words: &mut Vec<u64>,
    ) -> u64 {
        let (compartment, stage) = (&mut self.states[state], &step.context.rules.stages[state]);
        let first = compartment.roster.hosts.len();
        let hosts = compartment.add(stage, self.tiling.cells_per_tile(), arrived);
        compartment.roster.start_waits(first, stage, (step.number as u32, step.context.backend), draws, words);
        hosts
    }

    /// Marks discs that [have room](Tiling::has_room_around). The first state's counts will most likely be needed.
    #[inline(always)]
    pub fn mark_discs(&mut self, CellWord { first, bits }: CellWord, half_widths: &[usize]) {
        let (center, stride) = (usize::from(self.tiling.cell_of(first)), self.tiling.cells_per_row());
        let (counts, mut insert, mut widened, mut reach) =
            (self.states[0].counts.as_slice(), self.marks.0.inserter(), bits, 0);
        for (rows, &half_width) in half_widths.iter().enumerate().rev() {
            while reach < half_width {
                (widened, reach) = (widened << 1 | widened | widened >> 1, reach + 1);
            }
            for first in [center - rows * stride, center + rows * stride] {
                prefetch(counts, first + bits.trailing_zeros() as usize);
                insert(first, widened);
            }
        }
    }

    /// Moves all hosts of the `from` states in the marked cells, and adds their numbers to `moved`.
    pub fn empty_marked(&mut self, step: &Step<'_>, from: StateSet, to: usize, draws: &mut Draws, moved: &mut [u64]) {
        let (mut taken, only_total_matters) =
            (std::mem::take(&mut self.chosen), self.states[to].tracking == Tracking::Remainder);
        SCRATCH.with_borrow_mut(|scratch| {
            for state in from.iter() {
                let (compartment, marks, mut hosts) = (&mut self.states[state], &self.marks.0, 0);
                if compartment.total == 0 {
                    continue;
                } else if step.context.rules.stages[state].is_listed {
                    compartment.take_listed(marks, step.context.backend, &mut taken.singles, scratch);
                } else if only_total_matters {
                    compartment.take_counted(marks, |group| hosts += u64::from(group.hosts));
                    self.states[to].total += hosts;
                } else {
                    compartment.take_counted(marks, |group| taken.groups.push(group));
                }
                hosts += self.enter(step, to, &taken, draws, &mut scratch.words);
                self.states[state].total -= hosts;
                moved[state] += hosts;
                taken.clear();
            }
        });
        self.marks.0.clear();
        self.chosen = taken;
    }

    /// Moves the `chosen` hosts.
    pub fn move_chosen(&mut self, step: &Step<'_>, from: usize, to: usize, draws: &mut Draws) {
        let (mut chosen, state) = (std::mem::take(&mut self.chosen), &mut self.states[from]);
        chosen.groups.iter().for_each(|group| state.counts[usize::from(group.cell)].subtract(group.hosts));
        SCRATCH.with_borrow_mut(|scratch| {
            if step.context.rules.stages[from].is_listed {
                self.states[from].unlist(step, Timing::Always, &mut chosen, draws, scratch);
            }
            self.states[from].total -= self.enter(step, to, &chosen, draws, &mut scratch.words);
        });
        chosen.clear();
        self.chosen = chosen;
    }
}
