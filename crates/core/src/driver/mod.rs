//! The driver: the loop that all models share. It applies interventions, derives statistics from a model's counts, and
//! decides when a run ends.

mod columns;
mod equilibrium;
mod intervention;
mod recording;
mod scenario;
mod schedule;

use equilibrium::Equilibrium;
pub use intervention::Intervention;
use intervention::combine;
use ndarray::{Array2, ArrayViewMut2};
pub use scenario::Scenario;
use schedule::Schedule;

use crate::{Actions, Backend, Cell, ParamError, Params, Seed, Simulation, Tally, Value};

/// One run of a scenario, which can be restarted with another seed without allocating.
pub struct Run {
    scenario: Scenario,
    simulation: Box<dyn Simulation>,
    /// The values in force, if [`Run::set`] has changed any.
    changed_params: Option<Params>,
    max_steps: u64,
    tally: Tally,
    history: History,
    schedule: Schedule,
    /// The combined actions of the interventions that are on in the next step.
    actions: Actions,
    /// For each intervention, the steps so far that it was on.
    steps_on: Vec<u64>,
}

/// Running totals over the steps so far.
#[derive(Default)]
struct History {
    step: u64,
    people: u64,
    active: u64,
    previous_active: u64,
    total_infections: u64,
    peak_active: u64,
    peak_step: u64,
    died_out: bool,
    equilibrium: Equilibrium,
}

impl History {
    /// Records the number of active cases and of new infections in the latest step.
    fn record(&mut self, active: u64, infections: u64) {
        self.active = active;
        self.total_infections += infections;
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

    /// The first run of a batch, at step 0. See [`Self::restart_batch`].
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
            changed_params: None,
            max_steps,
            tally,
            history: History::default(),
            schedule: Schedule::default(),
            actions: Actions::default(),
            steps_on: vec![0; scenario.rules().len()],
        }
    }

    /// Restarts with the first of `seeds`, and offers them all to [`Simulation::begin_batch`].
    ///
    /// The caller then makes the other runs in order, with [`Self::restart`], and changes none of them from outside.
    ///
    /// # Panics
    /// If there is no seed.
    pub fn restart_batch(&mut self, seeds: &[Seed]) {
        if !self.scenario.rules().iter().any(|rule| rule.enabled) {
            self.simulation.begin_batch(seeds, self.max_steps);
        }
        self.restart(seeds[0]);
    }

    /// Goes back to step 0, with another seed and the scenario's own values.
    pub fn restart(&mut self, seed: Seed) {
        (self.changed_params, self.actions) = (None, Actions::default());
        self.schedule.restart(self.scenario.rules());
        self.steps_on.fill(0);
        self.simulation.reset(seed, &mut self.tally);
        self.history = History { people: self.people_by_state().sum(), ..History::default() };
        self.observe();
    }

    /// Makes the next step. Returns false, and does nothing, if the run has ended.
    pub fn step(&mut self) -> bool {
        self.advance(None)
    }

    /// Like [`Self::step`], with additional actions at the end of the step.
    pub fn step_with(&mut self, actions: &Actions) -> bool {
        let mut all = self.actions.clone();
        all.add(actions);
        self.advance(Some(&all))
    }

    fn advance(&mut self, actions: Option<&Actions>) -> bool {
        if self.has_ended() {
            return false;
        }
        self.history.step += 1;
        self.simulation.step(self.history.step, actions.unwrap_or(&self.actions), &mut self.tally);
        self.steps_on.iter_mut().zip(self.schedule.is_on()).for_each(|(steps, is_on)| *steps += u64::from(is_on));
        self.observe();
        true
    }

    /// Changes a live parameter from the next step on. A run that had died out continues if a case can now appear.
    ///
    /// Null makes a parameter that [follows](crate::Param::follows) another do so again.
    pub fn set(&mut self, name: &str, value: Value) -> Result<(), ParamError> {
        let schema = self.scenario.schema();
        if let Some(param) = schema.find_param(name).map(|index| &schema.params[index]).filter(|param| !param.live) {
            return Err(ParamError::new(&[&param.name], format!("`{}` cannot change during a run", param.name)));
        }
        let params = self.changed_params.get_or_insert_with(|| self.scenario.params().clone());
        match schema.find_param(name).filter(|&index| schema.params[index].follows.is_some()) {
            Some(index) if value == Value::Null => params.put(index, value),
            _ => params.set(name, value)?,
        }
        self.apply_schedule();
        if self.history.died_out && self.could_reignite_later() {
            self.history.died_out = false;
            self.history.equilibrium.observe(self.history.step, 0, false);
        }
        Ok(())
    }

    /// Changes the step at which the run is cut short.
    #[doc(hidden)]
    pub fn set_max_steps(&mut self, max_steps: u64) {
        self.max_steps = max_steps;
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

    /// Infects the susceptible people at these `(row, column)` pairs now, and returns their number.
    ///
    /// They count among the latest step's infections, though not towards its `stability`, and interventions notice them
    /// a step later. A run that had died out continues. Cells outside the grid are ignored.
    pub fn infect_cells(&mut self, cells: impl IntoIterator<Item = (usize, usize)>) -> u64 {
        let size = self.scenario.size();
        let mut cells: Vec<_> = cells.into_iter().filter(|&(y, x)| y < size.height && x < size.width).collect();
        cells.sort_unstable();
        cells.dedup();
        self.simulation.infect_cells(self.history.step, &cells, &mut self.tally.counts);
        let active = self.count_active();
        let infections = active.saturating_sub(self.history.active);
        if infections > 0 {
            self.tally.new_infections += infections;
            self.history.record(active, infections);
            self.history.died_out = false;
            self.history.equilibrium.observe(self.history.step, active, false);
        }
        infections
    }

    fn params_and_actions(&self, schedule: &Schedule) -> (Params, Actions) {
        combine(self.changed_params.as_ref().unwrap_or(self.scenario.params()), schedule.on(self.scenario.rules()))
    }

    fn apply_schedule(&mut self) {
        let (params, actions) = self.params_and_actions(&self.schedule);
        self.simulation.set(&params);
        self.actions = actions;
    }

    /// Whether a new case could still appear, although no case is active.
    fn can_reignite(&self) -> bool {
        let has_interventions = self.scenario.rules().iter().any(|rule| rule.enabled);
        if has_interventions { self.could_reignite_later() } else { self.tally.can_reignite }
    }

    /// Asks the model about the values and actions of the next step, and of every later one.
    fn could_reignite_later(&self) -> bool {
        self.schedule.holds_now_or_later(self.scenario.rules(), self.history.step + 1, |schedule| {
            let (params, actions) = self.params_and_actions(schedule);
            self.scenario.point().could_reignite(&self.tally, &params, &actions)
        })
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
        let (step, rules) = (history.step, self.scenario.rules());
        if !rules.is_empty() && self.schedule.advance(rules, step + 1, active as f64 / history.people.max(1) as f64) {
            self.apply_schedule();
        }
        self.history.died_out = active == 0 && !self.can_reignite();
        self.history.equilibrium.observe(step, active, self.history.died_out);
    }

    /// The number of the latest step.
    pub fn steps(&self) -> u64 {
        self.history.step
    }

    /// The infections so far divided by the population at step 0, or `None` for an empty population.
    pub fn attack_rate(&self) -> Option<f64> {
        columns::share(self.history.total_infections, self.history.people)
    }

    /// Whether no case is active and no new case can appear.
    pub fn died_out(&self) -> bool {
        self.history.died_out
    }

    /// Whether the run has died out or reached `max_steps`.
    pub fn has_ended(&self) -> bool {
        self.died_out() || self.steps() >= self.max_steps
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
