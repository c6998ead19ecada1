//! The three traits that make a model. Everything outside this crate works through them alone.

use std::sync::Arc;

use ndarray::ArrayViewMut2;

use crate::{Backend, ParamError, Params, Schema, Seed, Value};

/// A kind of simulation: its schema, and the way from parameter values to a [`Point`].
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

    /// Fills in the values that follow from others, such as a preset's.
    fn resolve(&self, _params: &mut Params) -> Result<(), ParamError> {
        Ok(())
    }

    /// Replaces defaults so that a grid of the given size has cases all over it from the start, for benchmarks.
    fn keep_busy(&self, _params: &mut Params) {}

    /// Checks the resolved values against each other.
    ///
    /// Every point of a sweep is prepared before the first run, so leave costly tables until they are needed.
    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError>;
}

/// A model with values for its parameters. It is read-only, and all replicas share it.
pub trait Point: Send + Sync {
    /// An upper estimate of the bytes that one simulation needs for `max_steps` steps.
    fn memory(&self, backend: Backend, max_steps: u64) -> u64;

    /// Whether a case could appear after `tally`, which has no one active, in steps with these values and actions.
    ///
    /// It keeps a run from dying out while an intervention may yet bring a case in. The default suits a model in which
    /// no parameter does that.
    fn could_reignite(&self, tally: &Tally, _params: &Params, actions: &Actions) -> bool {
        tally.can_reignite || actions.infect > 0
    }

    /// A simulation, which is reset before it is stepped.
    fn simulation(&self, backend: Backend) -> Box<dyn Simulation>;
}

/// The evolving state of one run.
///
/// What it does may depend only on the point, the seed and the calls made since the last reset: never on an earlier
/// run, the back end, or the threads of the rayon pool that it is called in.
pub trait Simulation: Send {
    /// Announces the seeds of the next runs, in order, so that a model can compute several of them at once.
    ///
    /// [`Self::reset`] and [`Self::step`] are still called for each run, and may then just report what was computed.
    /// These runs get no actions and no new values, and make at most `max_steps` steps. The caller may give up the rest
    /// of a batch and announce another. Results must be those of runs that were made one by one.
    fn begin_batch(&mut self, _seeds: &[Seed], _max_steps: u64) {}

    /// Goes to step 0 of the run with this seed, reusing memory, and tallies that step.
    fn reset(&mut self, seed: Seed, tally: &mut Tally);

    /// Makes step number `step` by the model's rules, then applies `actions`, and tallies the outcome.
    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally);

    /// Takes new values for the live parameters, from the next step until the next reset.
    fn set(&mut self, params: &Params);

    /// Fills `window`, whose top left cell is `(row, column)` of the grid, with indices into the schema's legend.
    fn paint(&self, corner: (usize, usize), window: ArrayViewMut2<'_, u8>);

    /// Infects the susceptible people in `cells` between two steps, as [`Actions::infect`] would have at the end of
    /// `step`, and brings the `counts` of the states up to date.
    ///
    /// Cells are `(row, column)`, on the grid, in reading order and without repeats. The default infects no one.
    fn infect_cells(&mut self, _step: u64, _cells: &[(usize, usize)], _counts: &mut [u64]) {}

    /// Appends the values of the schema's `run_outputs`, for the run so far.
    fn run_outputs(&self, _row: &mut Vec<Value>) {}
}

/// What is done to a population from outside at the end of a step, in this order.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Actions {
    /// How many susceptible people, chosen at random, catch the infection.
    pub infect: u64,
    /// The chance that each susceptible person is vaccinated.
    pub vaccinate: f64,
    /// Changes of state, one after another, for a model whose schema [`takes_moves`](Schema::takes_moves).
    pub moves: Vec<Move>,
}

impl Actions {
    /// Does `other` as well.
    pub(crate) fn add(&mut self, other: &Self) {
        self.infect = self.infect.saturating_add(other.infect);
        self.vaccinate += (1.0 - self.vaccinate) * other.vaccinate;
        self.moves.extend(&other.moves);
    }
}

/// Sends each cell that is in one state to another, with a chance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    /// A position in the schema's legend.
    pub from: usize,
    /// Another.
    pub to: usize,
    /// The chance for each cell.
    pub chance: f64,
}

/// What a simulation reports about its latest step.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tally {
    /// How many are in each of the schema's states.
    pub counts: Vec<u64>,
    /// Infections in this step; at step 0, the first cases.
    pub new_infections: u64,
    /// People whose state is not what it was a step ago.
    pub changed: u64,
    /// Whether a case could still appear if no one were active.
    pub can_reignite: bool,
    /// The values of the schema's `step_outputs`.
    pub outputs: Vec<Value>,
}
