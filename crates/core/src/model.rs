//! The three traits that a model implements. The rest of epigrid uses a model only through them.

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::{Backend, Cell, ParamError, Params, Schema, Seed, Value, campaign::Campaign, expression::Source};

/// A kind of simulation: it has a schema, and turns parameter values into a [`Point`].
pub trait Model: Send + Sync {
    /// The model's parameters, states and outputs.
    fn schema(&self) -> &Arc<Schema>;

    /// The same model with another version of its random stream, if it keeps that version.
    ///
    /// The two schemas must differ only in `stream_version`. A results folder is replayed and extended with the
    /// version that wrote it.
    fn with_stream(&self, _version: u32) -> Option<Arc<dyn Model>> {
        None
    }

    /// Fills in the parameter values that follow from others, such as those of a preset.
    fn resolve(&self, _params: &mut Params) -> Result<(), ParamError> {
        Ok(())
    }

    /// Changes the defaults so that cases cover the whole grid from step 0. Benchmarks use this.
    fn keep_busy(&self, _params: &mut Params) {}

    /// Checks the resolved values against each other.
    ///
    /// Every point of a sweep is prepared before the first run, so do not build costly lookup tables here.
    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError>;
}

/// A model with values for its parameters. A point is read-only, and all its replicas share it.
pub trait Point: Send + Sync {
    /// An upper estimate of the bytes that one simulation needs for `max_steps` steps.
    fn memory(&self, backend: Backend, max_steps: u64) -> u64;

    /// Whether a new case could appear under these values and actions, although `tally` has no active case.
    ///
    /// The driver asks so that it does not end a run that an intervention may still restart. Override the default if a
    /// parameter, such as an import rate, can introduce cases.
    fn could_reignite(&self, tally: &Tally, _params: &Params, actions: &Actions) -> bool {
        tally.can_reignite || actions.infect > 0
    }

    /// Checks values that have changed during a run, before [`Simulation::set`] gets them. An error fails the run.
    #[doc(hidden)]
    fn check_changed(&self, _params: &Params) -> Result<(), ParamError> {
        Ok(())
    }

    /// Whether there is anyone whom [`Simulation::infect_cells`] could infect. By default these are the first state.
    #[doc(hidden)]
    fn has_susceptibles(&self, tally: &Tally) -> bool {
        tally.counts.first().is_some_and(|&count| count > 0)
    }

    /// Creates a simulation. The driver calls [`Simulation::reset`] before the first step.
    fn simulation(&self, backend: Backend) -> Box<dyn Simulation>;

    /// Starts a simulation for each seed, if the model can step them together more quickly than one by one.
    #[doc(hidden)]
    fn joint_simulation(&self, _backend: Backend, _seeds: &[Seed]) -> Option<Box<dyn JointSimulation>> {
        None
    }
}

/// Simulations of one point that step together, without actions. Each equals the [`Simulation`] with its seed.
pub trait JointSimulation {
    fn step(&mut self, step: u64);

    fn set(&mut self, params: &Params);

    /// Adds each run's count of a state, its new infections or one of its outputs to its sum. Call it after a step.
    fn add_tallies(&self, source: Source, sums: &mut [f64]);

    /// For each entry, copies the first run over the second, which goes on with the seed.
    fn copy_runs(&mut self, copies: &[(usize, usize, Seed)]);
}

/// The evolving state of one run.
///
/// Its results may depend only on the point, the seed and the calls made since the last reset. They must not depend on
/// an earlier run, the back end, or the number of threads in the rayon pool.
pub trait Simulation: Send {
    /// Announces the seeds of the next runs, in order, so that a model can compute several of them at once.
    ///
    /// [`Self::reset`] and [`Self::step`] are still called for each run, and may then just report what was computed.
    /// These runs get no actions and no new values, and make at most `max_steps` steps. The caller may abandon the rest
    /// of a batch and announce another. Results must equal those of runs made one at a time.
    fn begin_batch(&mut self, _seeds: &[Seed], _max_steps: u64) {}

    /// Goes to step 0 of the run with this seed, reusing memory, and fills in `tally`.
    fn reset(&mut self, seed: Seed, tally: &mut Tally);

    /// Makes step number `step` by the model's rules, then applies `actions`, and fills in `tally`.
    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally);

    /// Takes new values for the live parameters, from the next step until the next reset.
    fn set(&mut self, params: &Params);

    /// Fills `window`, whose top left cell is `(row, column)` of the grid, with indices into the schema's legend.
    fn paint(&self, corner: (usize, usize), window: ArrayViewMut2<'_, u8>);

    /// Visits each cell whose [`Schema::shade`] is below 1, with that value, in any order.
    #[doc(hidden)]
    fn for_each_shade(&self, _visit: &mut dyn FnMut(Cell, f64)) {}

    /// Visits each cell that holds people in `state`, with their number. The default, false, means that a cell holds
    /// at most one person, whose state [`Self::paint`] shows.
    fn count_by_cell(&self, _state: usize, _visit: &mut dyn FnMut(Cell, u32)) -> bool {
        false
    }

    /// Starts recording where infections happen, for maps of risk. With the default, false, the driver compares the
    /// painted grids of successive steps, which is slower and needs people who stay in their cells.
    fn log_infections(&mut self) -> bool {
        false
    }

    /// Visits the cells in which the latest step infected people, with their number. It is called once after each step.
    fn drain_infections(&mut self, _visit: &mut dyn FnMut(Cell, u32)) {}

    /// Infects the susceptible people in `cells` between two steps, as [`Actions::infect`] would have at the end of
    /// `step`, and brings the `counts` of the states up to date.
    ///
    /// Cells are `(row, column)`, on the grid, in reading order and without repeats. The default infects no one.
    fn infect_cells(&mut self, _step: u64, _cells: &[(usize, usize)], _counts: &mut [u64]) {}

    /// Puts the people of the cells where `mask` is true in `state` between two steps, and brings the `counts` of the
    /// states up to date. People who are in that state already are left as they are.
    ///
    /// Returns how many of them went from an inactive state to an active one. The default, `None`, means that the model
    /// cannot do this.
    fn assign(&mut self, _step: u64, _mask: ArrayView2<'_, bool>, _state: usize, _counts: &mut [u64]) -> Option<u64> {
        None
    }

    /// An independent copy, or `None` if the model cannot make one. A model that can must also [`Self::reseed`].
    fn copy(&self) -> Option<Box<dyn Simulation>> {
        None
    }

    /// Makes the steps after `step` use another seed. Whatever was drawn ahead of time must be drawn again.
    fn reseed(&mut self, _step: u64, _seed: Seed) {}

    /// Appends the values of the schema's `run_outputs`, for the run so far.
    fn run_outputs(&self, _row: &mut Vec<Value>) {}
}

/// External actions on the population. They are applied at the end of a step, in the order of the fields.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Actions {
    /// How many susceptible people, chosen at random, are infected.
    pub infect: u64,
    /// The probability that each susceptible person is vaccinated.
    pub vaccinate: f64,
    /// Changes of state, one after another, for a model whose schema [`takes_moves`](Schema::takes_moves).
    pub moves: Vec<Move>,
    pub(crate) campaigns: Vec<Campaign>,
}

impl Actions {
    /// Adds the actions of `other` to these.
    pub(crate) fn add(&mut self, other: &Self) {
        self.infect = self.infect.saturating_add(other.infect);
        self.vaccinate += (1.0 - self.vaccinate) * other.vaccinate;
        self.moves.extend(&other.moves);
    }
}

/// Moves each cell that is in one state to another state, with some probability.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    /// The old state, as an index into the schema's legend.
    pub from: usize,
    /// The new state, as an index into the schema's legend.
    pub to: usize,
    /// The probability for each cell.
    pub chance: f64,
}

/// What a simulation reports about its latest step.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tally {
    /// The number of people in each of the schema's states.
    pub counts: Vec<u64>,
    /// Infections in this step; at step 0, the first cases.
    pub new_infections: u64,
    /// The number of people whose state changed in this step.
    pub changed: u64,
    /// Whether a new case could appear even without an active case, for example by import.
    pub can_reignite: bool,
    /// The values of the schema's `step_outputs`.
    pub outputs: Vec<Value>,
    /// The people whom each campaign of the step's actions moved. The driver empties it.
    pub(crate) moved: Vec<u64>,
}
