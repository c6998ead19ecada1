//! A simulation of a `landscape`: its start and its interventions, on either way of keeping [`Hosts`].

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2};

use super::{
    campaign::{Choice, Chooser},
    discs::Discs,
    hosts::{Context, Group, Hosts, Step, Transient},
    picture,
    population::Position,
    rules::Rules,
    stream::Purpose,
};
use crate::{
    Actions, Backend, Cell, Params, Seed, Simulation, Tally, Value,
    campaign::Campaign,
    models::definition::run_state::{Counts, RunState},
    random::Draws,
};

#[derive(Clone)]
pub struct Outbreak<H> {
    context: Arc<Context>,
    run: RunState,
    counts: Counts,
    hosts: H,
    step: u64,
    /// The changes from outside since the latest step. Each has its own draws.
    changes: u32,
    log: Option<Vec<Group>>,
    choice: Transient<Choice>,
}

impl<H: Hosts> Outbreak<H> {
    pub fn new(rules: &Arc<Rules>, backend: Backend) -> Self {
        let context = Context { rules: rules.clone(), tables: rules.cache.tables(rules), backend };
        let (run, counts, hosts) = (RunState::new(&rules.shared), Counts::new(&rules.shared), H::new(&context));
        Self {
            context: context.into(),
            run,
            counts,
            hosts,
            step: 0,
            changes: 0,
            log: None,
            choice: Transient::default(),
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// Places the hosts of step 0. Returns the totals of the states, and the hosts.
    pub fn start(&mut self, seed: Seed) -> (&[u64], &mut H) {
        (self.run.seed, self.step, self.changes) = (seed, 0, 0);
        self.counts.states.fill(0);
        self.counts.states[0] = self.context.population().total;
        self.hosts.reset(&Step { context: &self.context, transitions: &self.run.transitions, seed, number: 0 });
        self.choice.0.forget();
        self.place_initial_hosts();
        (&self.counts.states, &mut self.hosts)
    }

    fn draws(&self, purpose: Purpose, stream: u32) -> Draws {
        purpose.draws(self.run.seed, self.step, stream)
    }

    fn transfer(&mut self, from: usize, to: usize, groups: &[Group], draws: &mut Draws) -> u64 {
        let (context, hosts) = (&*self.context, groups.iter().map(|group| u64::from(group.hosts)).sum());
        if hosts > 0 {
            let step = Step { context, transitions: &self.run.transitions, seed: self.run.seed, number: self.step };
            self.hosts.transfer(&step, from, to, groups, draws);
            self.counts.transfer(&context.rules.shared, from, to, hosts);
            self.counts.changed += hosts;
            self.log
                .iter_mut()
                .filter(|_| context.rules.shared.is_infection(from, to))
                .for_each(|log| log.extend(groups));
        }
        hosts
    }

    /// Returns how many hosts the campaign moved. `is_closed` says that no one can enter its `from` states.
    fn run_campaign(&mut self, campaign: &Campaign, is_closed: bool, mut draws: Draws) -> u64 {
        let (mut choice, draws) = (std::mem::take(&mut self.choice.0), &mut draws);
        let (context, hosts, totals) = (&*self.context, &mut self.hosts, &self.counts.states);
        let step_without_entries = is_closed.then_some(self.step);
        let known = step_without_entries.map_or(0, |step| self.run.selector.exhausted_before(campaign, step));
        let exhausted = Chooser { context, hosts, totals, campaign, step_without_entries, draws, choice: &mut choice }
            .choose(known);
        step_without_entries.inspect(|&step| self.run.selector.set_exhausted(campaign, step, exhausted));
        let moved = match choice.whole_discs(self.context.population().size) {
            Some(discs) => self.empty_discs(campaign, &discs, draws),
            None => {
                campaign.from.iter().map(|from| self.transfer(from, campaign.to, &choice.chosen[from], draws)).sum()
            }
        };
        self.choice.0 = choice;
        moved
    }

    fn empty_discs(&mut self, campaign: &Campaign, discs: &Discs<'_>, draws: &mut Draws) -> u64 {
        let (context, mut moved) = (&*self.context, vec![0; self.counts.states.len()]);
        let step = Step { context, transitions: &self.run.transitions, seed: self.run.seed, number: self.step };
        self.hosts.empty_discs(&step, campaign, discs, draws, &mut moved);
        campaign
            .from
            .iter()
            .for_each(|from| self.counts.transfer(&context.rules.shared, from, campaign.to, moved[from]));
        let total = moved.iter().sum();
        self.counts.changed += total;
        total
    }

    /// Takes the hosts of each state from the first: all shares, then all maps, and then all counts.
    fn place_initial_hosts(&mut self) {
        let (context, mut share_left) = (self.context.clone(), 1.0);
        for (state, stage) in context.rules.stages.iter().enumerate().filter(|(_, stage)| stage.initial_share > 0.0) {
            let chance = if stage.initial_share < share_left - 1e-12 { stage.initial_share / share_left } else { 1.0 };
            self.run_campaign(
                &Campaign::plain(0, state, chance, u64::MAX),
                false,
                self.draws(Purpose::Start(state), 0),
            );
            share_left -= stage.initial_share;
        }
        for (state, groups) in context.tables.of_population.initial_groups.iter().enumerate() {
            let available = |group: &Group| group.hosts.min(self.hosts.count(&context, 0, group.position));
            let groups: Vec<_> = groups.iter().map(|group| Group { hosts: available(group), ..*group }).collect();
            self.transfer(0, state, &groups, &mut self.draws(Purpose::Start(state), 1));
        }
        for (state, stage) in context.rules.stages.iter().enumerate().filter(|(_, stage)| stage.initial_count > 0) {
            let mut draws = self.draws(Purpose::Start(state), 2);
            match stage.initial_at {
                Some(center) => _ = self.transfer(0, state, &self.nearest(center, stage.initial_count), &mut draws),
                None => _ = self.run_campaign(&Campaign::plain(0, state, 1.0, stage.initial_count), false, draws),
            }
        }
    }

    /// The `wanted` hosts of the first state that are nearest to `center`, with ties in reading order.
    fn nearest(&self, center: Position, wanted: u64) -> Vec<Group> {
        let (population, [width, height]) = (self.context.population(), self.context.rules.cell_sides);
        let (mut wanted, mut radius, cell_height) = (wanted.min(self.counts.states[0]), 1.0f64, height / width);
        loop {
            let reach = [radius / cell_height, radius].map(|cells| (cells as u32).min(1 << 30));
            let cells = population.cells_near(center, reach).flatten().map(|index| {
                let position = population.occupied[index as usize].position;
                let (down, across) =
                    (f64::from(position.y.abs_diff(center.y)) * cell_height, f64::from(position.x.abs_diff(center.x)));
                (down * down + across * across, Group { position, hosts: self.hosts.count(&self.context, 0, position) })
            });
            let mut cells: Vec<_> = cells.filter(|(square, _)| *square < radius * radius).collect();
            if cells.iter().map(|(_, group)| u64::from(group.hosts)).sum::<u64>() >= wanted {
                cells.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.position.cmp(&b.1.position)));
                let take = |(_, group): (f64, Group)| {
                    let hosts = wanted.min(group.hosts.into());
                    wanted -= hosts;
                    Group { hosts: hosts as u32, ..group }
                };
                return cells.into_iter().map(take).filter(|group| group.hosts > 0).collect();
            }
            radius *= 2.0;
        }
    }

    fn apply_actions(&mut self, actions: &Actions, tally: &mut Tally) {
        let context = self.context.clone();
        let rules = &context.rules.shared;
        if let Some((from, to)) = rules.infection().filter(|_| actions.infect > 0) {
            self.run_campaign(&Campaign::plain(from, to, 1.0, actions.infect), false, self.draws(Purpose::Infect, 0));
        }
        for (index, change) in rules.valid_moves(actions) {
            let campaign = Campaign::plain(change.from, change.to, change.chance, u64::MAX);
            self.run_campaign(&campaign, false, self.draws(Purpose::Move, index as u32));
        }
        for campaign in &actions.campaigns {
            let draws = Draws::new(campaign.tier_draws(self.run.seed, self.step), 0);
            tally.moved.push(self.run_campaign(campaign, !rules.can_enter_from_outside(campaign.from, actions), draws));
        }
    }

    /// Moves up to `most` hosts of each of these cells between two steps.
    fn change(&mut self, from: usize, to: usize, cells: impl Iterator<Item = (usize, usize)>, most: u32) {
        self.hosts.start_counting(&self.context, from);
        let group = |position| Group { position, hosts: self.hosts.count(&self.context, from, position).min(most) };
        let groups: Vec<_> =
            cells.map(|(y, x)| group(Position::of(Cell { y, x }))).filter(|group| group.hosts > 0).collect();
        self.changes += 1;
        self.run.selector.forget();
        self.choice.0.forget();
        self.transfer(from, to, &groups, &mut self.draws(Purpose::Change, self.changes));
    }
}

impl<H: Hosts> Simulation for Outbreak<H> {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        self.start(seed);
        self.counts.start_step();
        self.log.iter_mut().for_each(Vec::clear);
        self.run.begin(&self.context.rules.shared, seed, &self.counts, tally);
    }

    fn step(&mut self, number: u64, actions: &Actions, tally: &mut Tally) {
        (self.step, self.changes) = (number, 0);
        self.counts.start_step();
        let step = Step { context: &self.context, transitions: &self.run.transitions, seed: self.run.seed, number };
        self.hosts.apply_rules(&step, &self.counts.states, &mut self.counts.fired, self.log.as_mut());
        for (index, rule) in self.run.transitions.iter().enumerate() {
            self.counts.transfer(&self.context.rules.shared, rule.from, rule.to, self.counts.fired[index]);
            self.counts.changed += self.counts.fired[index];
        }
        if *actions != Actions::default() {
            self.apply_actions(actions, tally);
        }
        self.run.report(&self.context.rules.shared, &self.counts, tally);
    }

    fn set(&mut self, params: &Params) {
        self.run.set(&self.context.rules.shared, params);
    }

    fn paint(&self, corner: (usize, usize), window: ArrayViewMut2<'_, u8>) {
        picture::paint(&self.context, &self.hosts, corner, window);
    }

    fn count_by_cell(&self, state: usize, visit: &mut dyn FnMut(Cell, u32)) -> bool {
        self.hosts.for_each_group(&self.context, state, |group| visit(group.position.cell(), group.hosts));
        true
    }

    fn log_infections(&mut self) -> bool {
        self.log = Some(Vec::new());
        true
    }

    fn drain_infections(&mut self, visit: &mut dyn FnMut(Cell, u32)) {
        let groups = self.log.iter_mut().flat_map(|log| log.drain(..));
        groups.filter(|group| group.hosts > 0).for_each(|group| visit(group.position.cell(), group.hosts));
    }

    /// Infects one host in each cell.
    fn infect_cells(&mut self, _: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        let Some((from, to)) = self.context.rules.shared.infection() else { return };
        self.change(from, to, cells.iter().copied(), 1);
        counts.copy_from_slice(&self.counts.states);
    }

    fn assign(&mut self, _: u64, mask: ArrayView2<'_, bool>, to: usize, counts: &mut [u64]) -> Option<u64> {
        self.counts.start_step();
        let cells: Vec<_> = mask.indexed_iter().filter_map(|(cell, &is_chosen)| is_chosen.then_some(cell)).collect();
        (0..counts.len())
            .filter(|&from| from != to)
            .for_each(|from| self.change(from, to, cells.iter().copied(), u32::MAX));
        counts.copy_from_slice(&self.counts.states);
        Some(self.counts.new_infections)
    }

    fn copy(&self) -> Option<Box<dyn Simulation>> {
        Some(Box::new(self.clone()))
    }

    fn reseed(&mut self, number: u64, seed: Seed) {
        self.run.seed = seed;
        self.hosts.redraw_waits(&Step { context: &self.context, transitions: &self.run.transitions, seed, number });
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        self.run.run_outputs(row);
    }
}
