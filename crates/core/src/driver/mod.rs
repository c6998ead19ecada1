//! The driver: the loop that all models share. It applies interventions, derives statistics from a model's counts, and
//! decides when a run ends.

mod cell_outputs;
mod columns;
mod effects;
mod ensemble;
mod equilibrium;
mod external_changes;
mod intervention;
mod live_params;
mod measuring;
mod recording;
mod replay;
mod reporting;
mod scenario;
mod schedule;

pub use ensemble::Ensemble;
use equilibrium::Equilibrium;
pub use intervention::Intervention;
use intervention::Rule;
use measuring::Measures;
use ndarray::{Array2, ArrayViewMut2};
pub use replay::Past;
use replay::Replay;
use reporting::ReportedEvents;
pub use scenario::Scenario;
use schedule::Schedule;

use crate::{Actions, Backend, Cell, Params, Seed, Simulation, Tally, Value, study::ForcingState};

/// One run of a scenario, which can be restarted with another seed without allocating.
pub struct Run {
    scenario: Scenario,
    simulation: Box<dyn Simulation>,
    seed: Seed,
    /// The values before interventions and forcing, if [`Run::set`] has changed any.
    changed_params: Option<Params>,
    /// The values of the latest step, unless they are still the scenario's own.
    current_params: Option<Params>,
    /// Whether `current_params` and `actions` must be worked out again for the next step.
    is_stale: bool,
    max_steps: u64,
    tally: Tally,
    history: History,
    schedule: Schedule,
    /// The combined actions of the interventions that are on.
    actions: Actions,
    forcing: ForcingState,
    measures: Measures,
    /// One entry for each of the schema's reports.
    reported: Vec<ReportedEvents>,
    replay: Option<Replay>,
    /// Whether it goes on when no case is left.
    is_endless: bool,
    /// The sum of each of the schema's `step_outputs` that is a whole number.
    output_totals: Vec<u64>,
    /// For each intervention, the steps so far that it was on.
    steps_on: Vec<u64>,
    /// For each campaign's number, the people that it has moved.
    moved: Vec<u64>,
    failure: Option<String>,
}

/// Running totals over the steps so far.
#[derive(Clone, Default)]
struct History {
    step: u64,
    people: u64,
    active: u64,
    previous_active: u64,
    total_infections: u64,
    peak_active: u64,
    peak_step: u64,
    /// The latest step with an active case.
    last_active_step: u64,
    died_out: bool,
    equilibrium: Equilibrium,
}

impl History {
    /// Records the number of active cases and of new infections in the latest step.
    fn record(&mut self, active: u64, infections: u64) {
        self.active = active;
        self.total_infections += infections;
        self.last_active_step = if active > 0 { self.step } else { self.last_active_step };
        if active > self.peak_active {
            (self.peak_active, self.peak_step) = (active, self.step);
        }
    }
}

impl Run {
    /// A run at step 0, which ends when it dies out or after `max_steps`.
    pub fn new(scenario: &Scenario, backend: Backend, seed: Seed, max_steps: u64) -> Self {
        let mut run = Self::unstarted(scenario, backend, max_steps);
        run.restart(seed);
        run
    }

    /// A run at step 0 that never ends, since people still recover and cases are still reported after the last infection.
    #[doc(hidden)]
    pub fn endless(scenario: &Scenario, backend: Backend, seed: Seed) -> Self {
        let mut run = Self { is_endless: true, ..Self::unstarted(scenario, backend, u64::MAX) };
        run.restart(seed);
        run
    }

    /// The first run of a batch, at step 0. See [`Self::restart_batch`].
    #[doc(hidden)]
    pub fn first_of_batch(scenario: &Scenario, backend: Backend, seeds: &[Seed], max_steps: u64) -> Self {
        let mut run = Self::unstarted(scenario, backend, max_steps);
        run.restart_batch(seeds);
        run
    }

    fn unstarted(scenario: &Scenario, backend: Backend, max_steps: u64) -> Self {
        let schema = scenario.schema();
        let tally = Tally {
            counts: vec![0; schema.states.len()],
            outputs: vec![Value::Null; schema.step_outputs.len()],
            ..Tally::default()
        };
        let simulation = scenario.point().simulation(backend);
        Self {
            scenario: scenario.clone(),
            simulation,
            seed: Seed(0),
            changed_params: None,
            current_params: None,
            is_stale: false,
            max_steps,
            tally,
            history: History::default(),
            schedule: Schedule::default(),
            actions: Actions::default(),
            forcing: ForcingState::default(),
            measures: Measures::default(),
            reported: vec![ReportedEvents::default(); schema.study.reports.len()],
            replay: None,
            is_endless: false,
            output_totals: vec![0; schema.step_outputs.len()],
            steps_on: vec![0; scenario.rules().len()],
            moved: vec![0; scenario.rules().len()],
            failure: None,
        }
    }

    /// Restarts with the first of `seeds`, and offers them all to [`Simulation::begin_batch`].
    ///
    /// The caller then makes the other runs in order, with [`Self::restart`], and changes none of them from outside.
    ///
    /// # Panics
    /// If there is no seed.
    #[doc(hidden)]
    pub fn restart_batch(&mut self, seeds: &[Seed]) {
        if !self.has_changing_params() && self.scenario.past().is_none() {
            self.simulation.begin_batch(seeds, self.max_steps);
        }
        self.restart(seeds[0]);
    }

    /// Goes back to step 0, with another seed and the scenario's own values.
    pub fn restart(&mut self, seed: Seed) {
        let (seed, schema) = (self.start_replay(seed), self.scenario.schema());
        (self.seed, self.changed_params, self.current_params, self.failure) = (seed, None, None, None);
        (self.actions, self.is_stale) = (Actions::default(), !schema.study.forcing.is_empty());
        self.schedule.restart(self.scenario.rules());
        self.forcing.restart(schema);
        self.measures.restart(schema);
        [&mut self.output_totals, &mut self.steps_on, &mut self.moved]
            .into_iter()
            .flatten()
            .for_each(|total| *total = 0);
        self.simulation.reset(seed, &mut self.tally);
        self.history = History { people: self.people_by_state().sum(), ..History::default() };
        self.observe();
    }

    /// Makes the next step. Returns false, and does nothing, if the run has ended or [fails](Self::failure).
    pub fn step(&mut self) -> bool {
        self.advance(None)
    }

    /// Like [`Self::step`], with additional actions at the end of the step.
    pub fn step_with(&mut self, actions: &Actions) -> bool {
        self.advance(Some(actions))
    }

    fn advance(&mut self, additional: Option<&Actions>) -> bool {
        if self.has_ended() {
            return false;
        }
        self.follow_past();
        let step = self.history.step + 1;
        if !self.prepare_step(step) {
            return false;
        }
        self.measures.close_step();
        match additional {
            None => self.simulation.step(step, &self.actions, &mut self.tally),
            Some(additional) => {
                let mut all = self.actions.clone();
                all.add(additional);
                self.simulation.step(step, &all, &mut self.tally);
            }
        }
        if !self.steps_on.is_empty() {
            self.steps_on.iter_mut().zip(self.schedule.is_on()).for_each(|(steps, is_on)| *steps += u64::from(is_on));
            let moved = self.actions.campaigns.iter().zip(self.tally.moved.drain(..));
            moved.for_each(|(campaign, people)| self.moved[campaign.number] += people);
        }
        self.observe();
        true
    }

    /// Takes the values of `step`, and makes it the latest one. Returns false if the run fails instead.
    #[inline]
    fn prepare_step(&mut self, step: u64) -> bool {
        match self.update_params(step) {
            Ok(()) => self.history.step = step,
            Err(problem) => self.failure = Some(format!("at step {step}, {problem}")),
        }
        self.failure.is_none()
    }

    /// Whether there is anyone whom [`Self::infect_cells`] could infect.
    #[doc(hidden)]
    pub fn has_susceptibles(&self) -> bool {
        self.scenario.point().has_susceptibles(&self.tally)
    }

    /// See [`Simulation::for_each_shade`].
    #[doc(hidden)]
    pub fn for_each_shade(&self, visit: &mut dyn FnMut(Cell, f64)) {
        self.simulation.for_each_shade(visit);
    }

    fn has_changing_params(&self) -> bool {
        self.scenario.rules().iter().any(|rule| rule.enabled) || !self.scenario.schema().study.forcing.is_empty()
    }

    /// Whether a new case could still appear, although no case is active.
    fn can_reignite(&self) -> bool {
        if self.has_changing_params() { self.could_reignite_later() } else { self.tally.can_reignite }
    }

    fn count_active(&self) -> u64 {
        let states = self.scenario.schema().states.iter().zip(&self.tally.counts);
        states.map(|(state, &count)| if state.active { count } else { 0 }).sum()
    }

    fn observe(&mut self) {
        let active = self.count_active();
        let history = &mut self.history;
        history.previous_active = history.active;
        history.record(active, self.tally.new_infections);
        for (total, output) in self.output_totals.iter_mut().zip(&self.tally.outputs) {
            *total = total.wrapping_add_signed(if let Value::Int(count) = *output { count } else { 0 });
        }
        let (step, equilibrium_since) = (history.step, history.equilibrium.since);
        history.equilibrium.observe(step, active, false);
        self.update_measures();
        self.update_reports();
        if !self.scenario.rules().is_empty() {
            let (mut schedule, prevalence) =
                (std::mem::take(&mut self.schedule), active as f64 / self.history.people.max(1) as f64);
            let watched = |rule: &Rule| rule.watch.as_ref().map_or(prevalence, |formula| self.evaluate(formula));
            self.is_stale |= schedule.advance(self.scenario.rules(), step + 1, watched);
            self.schedule = schedule;
        }
        // Whether the run dies out depends on the schedule, which may watch a measure. So the step is revised if it does.
        self.history.died_out = active == 0 && !self.is_endless && !self.has_more_to_report() && !self.can_reignite();
        if self.history.died_out {
            self.history.equilibrium.since = equilibrium_since.or(Some(step));
            self.update_measures();
        }
    }

    /// The number of the latest step.
    pub fn steps(&self) -> u64 {
        self.history.step
    }

    /// The infections so far divided by the population at step 0, or `None` for an empty population.
    #[doc(hidden)]
    pub fn attack_rate(&self) -> Option<f64> {
        columns::share(self.history.total_infections, self.history.people)
    }

    /// Whether no case is active and no new case can appear.
    pub fn died_out(&self) -> bool {
        self.history.died_out
    }

    /// Whether the run has died out, reached `max_steps` or failed.
    pub fn has_ended(&self) -> bool {
        self.died_out() || self.steps() >= self.max_steps || self.failure.is_some()
    }

    /// Why the run could not make its next step, if an expression gave a value that is not allowed.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// The seed of the run's next steps.
    #[doc(hidden)]
    pub fn seed(&self) -> Seed {
        self.seed
    }

    /// What the model reported about the latest step.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// The grid, as indices into the schema's legend. Row 0 is the top.
    pub fn grid(&self) -> Array2<u8> {
        let size = self.scenario.size();
        let mut grid = Array2::zeros((size.height, size.width));
        self.paint((0, 0), grid.view_mut());
        grid
    }

    /// Fills `window` with the part of [`Self::grid`] whose top left cell is `(row, column)`.
    ///
    /// # Panics
    /// If the window reaches beyond the grid.
    pub fn paint(&self, (top, left): (usize, usize), window: ArrayViewMut2<'_, u8>) {
        let (size, (rows, columns)) = (self.scenario.size(), window.dim());
        assert!(top + rows <= size.height && left + columns <= size.width, "the window reaches beyond the grid");
        self.simulation.paint((top, left), window);
    }
}
