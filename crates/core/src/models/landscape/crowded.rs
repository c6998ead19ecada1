//! Hosts as counts, for few or crowded cells. The cost of a step does not depend on the number of hosts.
//!
//! The hosts of a cell that entered a state with waits in the same step form a *cohort*. A step first ends the waits
//! of a binomial share of each cohort, by the wait's discrete hazard at that age. Each rule then takes a binomial share
//! of the hosts that may try it. Nothing is drawn ahead, and a cell has no entry until one of its hosts changes state.

use super::{
    gather::{CellValue, chance_of},
    hosts::{Context, Group, Hosts, Step, Transient},
    population::Position,
    rules::{Rules, Stage, Timing},
    stream::Purpose,
};
use crate::random::Draws;

const UNTOUCHED: u32 = u32::MAX;

pub fn memory(rules: &Rules, max_steps: u64) -> u64 {
    let ages = |stage: &Stage| {
        let random: u64 = stage.random_waits.iter().map(|wait| wait.rough_span()).sum();
        (random + u64::from(stage.longest_fixed_wait)).min(max_steps) + 1
    };
    let cohorts =
        rules.stages.iter().filter(|stage| stage.has_waits()).map(ages).sum::<u64>() * rules.source.occupied();
    let per_cell = size_of::<Patch>() + 4 * (rules.stages.len() + 3) + 32 * rules.contacts.len();
    rules.source.occupied() * per_cell as u64 + cohorts.min(rules.source.total() as u64) * size_of::<Cohort>() as u64
}

#[derive(Clone, Copy)]
struct Cohort {
    state: u32,
    /// It is 0 once all the cohort's waits are over, so that such cohorts can be joined.
    entered: u32,
    /// A bit for each of the state's random waits that is over.
    ended_waits: u32,
    hosts: u32,
}

impl Cohort {
    fn may_try(&self, timing: Timing, step: u64) -> bool {
        match timing {
            Timing::Always => true,
            Timing::After(steps) => step as u32 - self.entered >= steps,
            Timing::AfterRandom(wait) => self.ended_waits >> wait & 1 != 0,
        }
    }
}

/// A cell that has been touched.
#[derive(Clone)]
struct Patch {
    /// The cell's index among the occupied ones.
    cell: u32,
    cohorts: Vec<Cohort>,
}

#[derive(Default)]
struct Scratch {
    /// For each rule, the cells that its sources reach.
    hazards: Vec<Vec<CellValue>>,
    sums: Vec<f64>,
    /// A patch, a rule, and the hosts that the rule took there in this step.
    departures: Vec<(usize, usize, u32)>,
}

#[derive(Clone)]
pub struct Crowded {
    states: usize,
    /// For each occupied cell, its index in `patches` or [`UNTOUCHED`].
    patch_of: Vec<u32>,
    patches: Vec<Patch>,
    /// By patch and then by state.
    counts: Vec<u32>,
    scratch: Transient<Scratch>,
}

impl Crowded {
    fn count_at(&self, context: &Context, state: usize, cell: u32) -> u32 {
        let population = context.population();
        match self.patch_of[cell as usize] {
            UNTOUCHED if state == 0 => population.at(population.occupied[cell as usize].position),
            UNTOUCHED => 0,
            patch => self.counts[patch as usize * self.states + state],
        }
    }

    fn touch(&mut self, context: &Context, cell: u32) -> usize {
        if self.patch_of[cell as usize] == UNTOUCHED {
            let hosts = self.count_at(context, 0, cell);
            self.patch_of[cell as usize] = self.patches.len() as u32;
            self.patches.push(Patch { cell, cohorts: Vec::new() });
            self.counts.resize(self.patches.len() * self.states, 0);
            self.enter(context, self.patches.len() - 1, 0, hosts, 0);
        }
        self.patch_of[cell as usize] as usize
    }

    fn enter(&mut self, context: &Context, patch: usize, state: usize, hosts: u32, step: u64) {
        self.counts[patch * self.states + state] += hosts;
        if context.rules.stages[state].has_waits() {
            let (state, entered, cohorts) = (state as u32, step as u32, &mut self.patches[patch].cohorts);
            match cohorts.last_mut().filter(|last| (last.state, last.entered, last.ended_waits) == (state, entered, 0))
            {
                Some(last) => last.hosts += hosts,
                None => cohorts.push(Cohort { state, entered, ended_waits: 0, hosts }),
            }
        }
    }

    /// The hazards of a rule with `near`, from the counts of the previous step.
    fn gather(&self, step: &Step<'_>, rule: usize, cells: &mut Vec<CellValue>, sums: &mut Vec<f64>) {
        cells.clear();
        let rate = step.transitions[rule].far;
        let Some((contact, tables)) = step.context.contact(rule).filter(|_| rate > 0.0) else { return };
        let mut draws = step.draws(Purpose::Spread(rule), 0);
        for (patch, counts) in self.patches.iter().zip(self.counts.chunks(self.states)) {
            let sources = contact.sources.iter().filter(|&&(state, _)| counts[state] > 0);
            let strength: f64 =
                sources.map(|&(state, weight)| contact.strength(counts[state].into(), weight, &mut draws)).sum();
            cells.extend((strength > 0.0).then_some((patch.cell, strength)));
        }
        tables.gather.hazards(step.context.population(), contact, rate, cells, sums);
    }

    /// Takes each host of a cell that may try the rule with this chance, and returns its patch and how many it took.
    fn fire(
        &mut self,
        step: &Step<'_>,
        rule: usize,
        (cell, chance): CellValue,
        draws: &mut Draws,
    ) -> Option<(usize, u32)> {
        let (context, from) = (step.context, step.transitions[rule].from);
        let present = Some(self.count_at(context, from, cell)).filter(|&hosts| hosts > 0)?;
        let mut taken = 0;
        if context.rules.stages[from].has_waits() {
            let cohorts = self.patches[self.patch_of[cell as usize] as usize].cohorts.iter_mut();
            for cohort in cohorts.filter(|cohort| {
                cohort.state as usize == from && cohort.may_try(context.rules.timings[rule], step.number)
            }) {
                let hosts = draws.binomial(cohort.hosts.into(), chance) as u32;
                (cohort.hosts, taken) = (cohort.hosts - hosts, taken + hosts);
            }
        } else {
            taken = draws.binomial(present.into(), chance) as u32;
        }
        let patch = (taken > 0).then(|| self.touch(context, cell))?;
        self.counts[patch * self.states + from] -= taken;
        Some((patch, taken))
    }
}

impl Patch {
    /// Splits off the hosts whose random waits end in this step.
    fn end_waits(&mut self, stages: &[Stage], step: u64, draws: &mut Draws) {
        for wait in 0..stages.iter().map(|stage| stage.random_waits.len()).max().unwrap_or(0) {
            for index in 0..self.cohorts.len() {
                let cohort = self.cohorts[index];
                let Some(pending) = stages[cohort.state as usize]
                    .random_waits
                    .get(wait)
                    .filter(|_| cohort.ended_waits >> wait & 1 == 0)
                else {
                    continue;
                };
                let hosts = draws
                    .binomial(cohort.hosts.into(), pending.table().chance_of_ending(step as u32 - cohort.entered))
                    as u32;
                if hosts > 0 {
                    self.cohorts[index].hosts -= hosts;
                    self.cohorts.push(Cohort { ended_waits: cohort.ended_waits | 1 << wait, hosts, ..cohort });
                }
            }
        }
    }

    /// Drops the empty cohorts, and joins those that no rule can tell apart.
    fn tidy(&mut self, stages: &[Stage], step: u64) {
        let mut has_ended_waits = false;
        self.cohorts.retain_mut(|cohort| {
            let stage = &stages[cohort.state as usize];
            if cohort.ended_waits.count_ones() as usize == stage.random_waits.len()
                && step as u32 - cohort.entered >= stage.longest_fixed_wait
            {
                cohort.entered = 0;
            }
            has_ended_waits |= cohort.hosts > 0 && (cohort.entered == 0 || cohort.ended_waits != 0);
            cohort.hosts > 0
        });
        if has_ended_waits {
            let key = |cohort: &Cohort| (cohort.entered, cohort.state, cohort.ended_waits);
            self.cohorts.sort_by_key(key);
            self.cohorts.dedup_by(|later, earlier| {
                earlier.hosts += if key(later) == key(earlier) { later.hosts } else { 0 };
                key(later) == key(earlier)
            });
        }
    }
}

impl Hosts for Crowded {
    fn new(context: &Context) -> Self {
        let (states, patch_of) = (context.rules.stages.len(), vec![UNTOUCHED; context.population().occupied.len()]);
        Self { states, patch_of, patches: Vec::new(), counts: Vec::new(), scratch: Transient::default() }
    }

    fn reset(&mut self, &Step { context, .. }: &Step<'_>) {
        self.patches.drain(..).for_each(|patch| self.patch_of[patch.cell as usize] = UNTOUCHED);
        self.counts.clear();
        if context.rules.stages[0].is_listed {
            (0..self.patch_of.len() as u32).for_each(|cell| _ = self.touch(context, cell));
        }
    }

    fn count(&self, context: &Context, state: usize, position: Position) -> u32 {
        context.population().index_of(position).map_or(0, |cell| self.count_at(context, state, cell))
    }

    fn for_each_group(&self, context: &Context, state: usize, mut visit: impl FnMut(Group)) {
        for number in 0..if state == 0 { self.patch_of.len() } else { self.patches.len() } {
            let cell = if state == 0 { number as u32 } else { self.patches[number].cell };
            let hosts = self.count_at(context, state, cell);
            if hosts > 0 {
                visit(Group { position: context.population().occupied[cell as usize].position, hosts });
            }
        }
    }

    fn transfer(&mut self, step: &Step<'_>, from: usize, to: usize, groups: &[Group], draws: &mut Draws) {
        for group in groups.iter().filter(|group| group.hosts > 0) {
            let cell = step.context.population().index_of(group.position).expect("a group's cell has hosts");
            let patch = self.touch(step.context, cell);
            let mut cohorts: Vec<_> =
                self.patches[patch].cohorts.iter_mut().filter(|cohort| cohort.state as usize == from).collect();
            let mut leaving: Vec<_> = cohorts.iter().map(|cohort| cohort.hosts).collect();
            draws.choose_among(&mut leaving, group.hosts.into());
            cohorts.iter_mut().zip(leaving).for_each(|(cohort, hosts)| cohort.hosts -= hosts);
            self.counts[patch * self.states + from] -= group.hosts;
            self.enter(step.context, patch, to, group.hosts, step.number);
        }
    }

    fn apply_rules(&mut self, step: &Step<'_>, totals: &[u64], fired: &mut [u64], mut log: Option<&mut Vec<Group>>) {
        let (context, mut scratch) = (step.context, std::mem::take(&mut self.scratch.0));
        let Scratch { hazards, sums, departures } = &mut scratch;
        let rules = || (0..fired.len()).filter(|&rule| totals[step.transitions[rule].from] > 0);
        hazards.resize(fired.len(), Vec::new());
        rules().for_each(|rule| self.gather(step, rule, &mut hazards[rule], sums));
        let mut draws = step.draws(Purpose::Waits, 0);
        self.patches.iter_mut().for_each(|patch| patch.end_waits(&context.rules.stages, step.number, &mut draws));

        for rule in rules() {
            let (chances, transition) = (&mut hazards[rule], &step.transitions[rule]);
            chances.iter_mut().for_each(|(_, hazard)| *hazard = chance_of(*hazard));
            match transition.from {
                _ if transition.p == 0.0 => {}
                0 => chances.extend((0..self.patch_of.len() as u32).map(|cell| (cell, transition.p))),
                _ => chances.extend(self.patches.iter().map(|patch| (patch.cell, transition.p))),
            }
            let mut draws = step.draws(Purpose::Fire(rule), 0);
            let taken = chances.iter().filter_map(|&cell| self.fire(step, rule, cell, &mut draws));
            departures.extend(taken.map(|(patch, hosts)| (patch, rule, hosts)));
        }
        for (patch, rule, hosts) in departures.drain(..) {
            self.enter(context, patch, step.transitions[rule].to, hosts, step.number);
            fired[rule] += u64::from(hosts);
            if let Some(log) = log.as_mut().filter(|_| step.is_infection(rule)) {
                log.push(Group {
                    position: context.population().occupied[self.patches[patch].cell as usize].position,
                    hosts,
                });
            }
        }
        self.patches.iter_mut().for_each(|patch| patch.tidy(&context.rules.stages, step.number));
        self.scratch.0 = scratch;
    }

    fn redraw_waits(&mut self, _: &Step<'_>) {}
}
