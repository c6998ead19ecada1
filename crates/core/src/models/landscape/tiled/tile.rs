//! One tile's hosts, and the changes that rules and interventions make to them.

use std::cell::RefCell;

use super::{Tiling, roster::Roster};
use crate::{
    models::landscape::{
        gather::chance_of,
        hosts::{Context, Group, Step},
        population::Position,
        rules::Timing,
        sift::sift,
        stream::Purpose,
    },
    random::{Draws, to_unit},
};

/// A contact with the host in a slot of one of the tile's cells.
#[derive(Clone, Copy, Default)]
pub struct Hit {
    pub cell: u16,
    pub slot: u32,
}

/// Some of the hosts in one of the tile's cells.
#[derive(Clone, Copy, Default)]
pub struct LocalGroup {
    pub cell: u16,
    pub hosts: u32,
}

/// What reaches a tile under one rule in one step.
#[derive(Clone, Default)]
pub struct Inbox {
    pub hits: Vec<Hit>,
    pub hazards: Vec<(u16, f64)>,
}

#[derive(Default)]
struct Scratch {
    words: Vec<u64>,
    rows: Vec<u32>,
    /// For each cell, the hosts that are still to be found in a roster, and those that it still lists. Zero between uses.
    sought: Vec<[u32; 2]>,
    /// For each rule, the hosts that it has taken in this step.
    departures: Vec<Vec<LocalGroup>>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// The hosts of one state in a tile.
#[derive(Clone, Default)]
pub struct Compartment {
    pub total: u64,
    /// By cell. Empty until the state has had a host.
    pub counts: Vec<u32>,
    /// Empty unless the state is listed.
    pub roster: Roster,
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
    pub fn reset(&mut self, step: &Step<'_>, number: u32) {
        let (population, (corner, end)) = (step.context.population(), self.tiling.bounds(number));
        (self.number, self.corner) = (number, corner);
        for state in &mut self.states {
            state.total = 0;
            state.counts.clear();
            state.roster.clear();
        }
        let (Compartment { total, counts, roster }, stage) = (&mut self.states[0], &step.context.rules.stages[0]);
        counts.resize(self.tiling.cells_per_tile(), 0);
        for first in (corner.y..end.y).map(|y| Position { y, x: corner.x }) {
            let row = &population.hosts[population.size.index(first.cell())..][..(end.x - corner.x) as usize];
            counts[self.tiling.cell_of(first).into()..][..row.len()].copy_from_slice(row);
        }
        *total = counts.iter().map(|&hosts| u64::from(hosts)).sum();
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
        self.states[state].counts.get(usize::from(cell)).copied().unwrap_or(0)
    }

    /// Visits the cells that have hosts in `state`, with their counts.
    pub fn for_each_group(&self, state: usize, mut visit: impl FnMut(Group)) {
        if self.states[state].total > 0 {
            for (cell, &hosts) in (0..).zip(&self.states[state].counts).filter(|&(_, &hosts)| hosts > 0) {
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
    pub fn apply_rules(&mut self, step: &Step<'_>, logs_infections: bool) {
        if self.work() == 0 {
            return;
        }
        SCRATCH.with_borrow_mut(|scratch| {
            let mut departures = std::mem::take(&mut scratch.departures);
            departures.resize(self.fired.len().max(departures.len()), Vec::new());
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
    fn fire(&mut self, step: &Step<'_>, rule: usize, taken: &mut Vec<LocalGroup>, scratch: &mut Scratch) {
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
        let (Compartment { total, counts, roster }, stage) =
            (&mut self.states[state], &step.context.rules.stages[state]);
        counts.resize(self.tiling.cells_per_tile(), 0);
        let mut hosts = 0;
        for group in groups {
            counts[usize::from(group.cell)] += group.hosts;
            hosts += u64::from(group.hosts);
        }
        *total += hosts;
        if stage.is_listed {
            match hosts == groups.len() as u64 {
                true => roster.cells.extend(groups.iter().map(|group| group.cell)),
                false => groups
                    .iter()
                    .for_each(|group| roster.cells.extend(std::iter::repeat_n(group.cell, group.hosts as usize))),
            }
            roster.start_waits(stage, step.number as u32, step.context.backend, draws, words);
        }
        hosts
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

impl Compartment {
    /// The hosts of a cell are interchangeable, so those that are left in this state can count as its first slots.
    fn take_hit(&mut self, hits: &[Hit], taken: &mut Vec<LocalGroup>) {
        let counts = self.counts.as_mut_slice();
        let take = |Hit { cell, slot }, []: [u64; 0]| {
            let count = &mut counts[usize::from(cell)];
            let is_taken = slot < *count;
            *count -= u32::from(is_taken);
            ((), [is_taken])
        };
        sift(hits, &[], take, |[hit]| hit.append_to(taken, |Hit { cell, .. }, ()| LocalGroup { cell, hosts: 1 }));
    }

    /// Takes each listed host whose wait is over with this chance.
    fn take_by_chance(
        &mut self,
        step: &Step<'_>,
        timing: Timing,
        chance: f64,
        taken: &mut Vec<LocalGroup>,
        draws: &mut Draws,
        scratch: &mut Scratch,
    ) {
        /// Below this chance, it is quicker to skip to the next host that is taken than to draw for each.
        const RARE: f64 = 0.05;
        let (Scratch { words, rows, .. }, backend) = (scratch, step.context.backend);
        let ready = if timing == Timing::Always && chance < RARE {
            rows.clear();
            self.roster.cells.len()
        } else {
            self.roster.find_ready(timing, step.number as u32, backend, rows);
            rows.len()
        };
        if chance < RARE {
            let (per_skip, mut next, mut kept) = (1.0 / libm::log1p(-chance), 0usize, 0);
            while let Some(at) =
                next.checked_add((libm::log1p(-draws.uniform()) * per_skip) as usize).filter(|&at| at < ready)
            {
                match timing {
                    Timing::Always => rows.push(at as u32),
                    _ => rows[kept] = rows[at],
                }
                (next, kept) = (at + 1, kept + 1);
            }
            rows.truncate(kept);
        } else if chance < 1.0 {
            let mut kept = 0;
            for (at, &word) in draws.many(backend, ready, words).iter().enumerate() {
                rows[kept] = rows[at];
                kept += usize::from(to_unit(word) < chance);
            }
            rows.truncate(kept);
        }
        taken.extend(rows.iter().map(|&row| LocalGroup { cell: self.roster.cells[row as usize], hosts: 1 }));
        taken.iter().for_each(|group| self.counts[usize::from(group.cell)] -= 1);
        self.roster.remove(rows);
    }

    /// Chooses the roster's rows for hosts that have been taken out of the counts, by selection sampling. A host that
    /// may not try the rule yet is put back, and dropped from `taken`.
    fn unlist(
        &mut self,
        taken: &mut Vec<LocalGroup>,
        (timing, step): (Timing, u32),
        draws: &mut Draws,
        scratch: &mut Scratch,
    ) {
        let Scratch { rows, sought, .. } = scratch;
        sought.resize(sought.len().max(self.counts.len()), [0; 2]);
        for LocalGroup { cell, hosts } in taken.drain(..) {
            let wanted = sought[usize::from(cell)][0] + hosts;
            sought[usize::from(cell)] = [wanted, wanted + self.counts[usize::from(cell)]];
        }
        rows.clear();
        for (row, &cell) in self.roster.cells.iter().enumerate() {
            let [wanted, listed] = &mut sought[usize::from(cell)];
            if *wanted == 0 {
                continue;
            }
            let is_chosen = wanted == listed || draws.below((*listed).into()) < (*wanted).into();
            (*wanted, *listed) = (*wanted - u32::from(is_chosen), *listed - 1);
            if is_chosen && self.roster.may_try(row, timing, step) {
                rows.push(row as u32);
                taken.push(LocalGroup { cell, hosts: 1 });
            } else if is_chosen {
                self.counts[usize::from(cell)] += 1;
            }
        }
        self.roster.remove(rows);
    }
}
