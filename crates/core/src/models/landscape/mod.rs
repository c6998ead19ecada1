//! `landscape`: many hosts in each cell of a population raster, infected over any distance.
//!
//! Its states and rules are those of [`custom`](super::custom). A point keeps its hosts in one of two ways, chosen by
//! how crowded its cells are:
//!
//! - `tiled` lists the hosts that wait or infect, and *scatters* each source's contacts. It costs the infections.
//!   At the height of a large epidemic it finds hazards by a `convolution` instead.
//! - `crowded` counts hosts by cell and age, and *gathers* a hazard for each cell. It costs the cells. `ensemble` does
//!   the same for many runs of one cell at once.
//!
//! Both follow the same law. `outbreak` builds a simulation on either. Back ends differ only in how they make
//! random bits and search lists, and in whether they use threads. `docs/reference/landscape.md` explains the methods.

mod campaign;
mod cell_set;
mod cohorts;
mod convolution;
mod crowded;
mod discs;
mod ensemble;
mod gather;
mod hosts;
mod kernel;
mod outbreak;
mod picture;
mod population;
mod population_summary;
mod rules;
mod scatter;
mod schema;
mod sift;
mod stream;
mod tables;
mod tiled;

use std::sync::Arc;

use crowded::Crowded;
use ensemble::WellMixed;
use outbreak::Outbreak;
pub use population_summary::Summary;
use rules::Rules;
use tables::TableCache;
use tiled::Tiled;

use super::definition::{
    self, Amount, Contact, Definition, Flaw, KernelKind, Mixing, Rule, State, program::Program, validate::validate,
};
use crate::{
    Actions, Backend, Model, ParamError, Params, Point, Schema, Seed, Simulation, Tally, model::JointSimulation,
};

/// The model of a [`Definition`] whose cells hold many hosts.
pub struct Landscape {
    program: Arc<Program>,
    schema: Arc<Schema>,
    cache: Arc<TableCache>,
}

impl Landscape {
    /// The model's name in experiment files.
    pub const NAME: &str = "landscape";

    /// A definition without states or rules, to fill in.
    pub fn empty_definition() -> Definition {
        Definition::with_limits(schema::base(), u128::BITS as usize)
    }

    /// Validates a definition that began as [`Self::empty_definition`], and makes it a model.
    pub fn new(definition: Definition) -> Result<Self, Flaw> {
        validate(&definition)?;
        rules::validate(&definition)?;
        let mut schema = definition::schema::schema(&definition);
        schema.legend.extend(picture::looks());
        let program = Arc::new(Program::new(definition, &schema)?);
        Ok(Self { program, schema: Arc::new(schema), cache: Arc::default() })
    }

    /// The model that represents `landscape` in the list of built-in models.
    pub(super) fn example() -> Self {
        let infectious = State { active: true, initial_count: Some(Amount::Number(10.0)), ..State::new("infectious") };
        let contact = Contact {
            weights: vec![Amount::Number(1.0)],
            mixing: Mixing::Frequency,
            kernel: KernelKind::Power,
            scale: Some(Amount::Number(1.0)),
            exponent: Some(Amount::Number(4.0)),
            dispersion: None,
            susceptibility: None,
        };
        let mut definition = Self::empty_definition();
        definition.states = vec![State::new("susceptible"), infectious, State::new("recovered")];
        definition.rules = vec![
            Rule::by_contact(0, 1, vec![1], Amount::Number(0.4), contact),
            Rule { after: Amount::Number(5.0), ..Rule::new(1, 2) },
        ];
        Self::new(definition).expect("the example has no mistake")
    }
}

impl Model for Landscape {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn resolve(&self, params: &mut Params) -> Result<(), ParamError> {
        schema::resolve(params)
    }

    fn keep_busy(&self, params: &mut Params) {
        params.imply("hosts", 10);
        self.program.definition.keep_busy(params);
    }

    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError> {
        Ok(Box::new(Arc::new(Rules::read(&self.program, &self.cache, params)?)))
    }
}

impl Point for Arc<Rules> {
    fn memory(&self, _: Backend, max_steps: u64) -> u64 {
        tables::memory(self) + if self.is_crowded() { crowded::memory(self, max_steps) } else { tiled::memory(self) }
    }

    fn could_reignite(&self, tally: &Tally, params: &Params, actions: &Actions) -> bool {
        self.shared.could_reignite(tally, params, actions)
    }

    fn check_changed(&self, params: &Params) -> Result<(), ParamError> {
        self.shared.program.check_changed(params)
    }

    fn has_susceptibles(&self, tally: &Tally) -> bool {
        self.shared.has_susceptibles(tally)
    }

    fn simulation(&self, backend: Backend) -> Box<dyn Simulation> {
        match self.is_crowded() {
            true => Box::new(Outbreak::<Crowded>::new(self, backend)),
            false if self.source.fits_in_bytes() => Box::new(Outbreak::<Tiled<u8>>::new(self, backend)),
            false => Box::new(Outbreak::<Tiled<u32>>::new(self, backend)),
        }
    }

    fn joint_simulation(&self, backend: Backend, seeds: &[Seed]) -> Option<Box<dyn JointSimulation>> {
        let is_well_mixed = self.source.size.cells() == 1 && backend != Backend::REFERENCE;
        is_well_mixed.then(|| Box::new(WellMixed::new(Outbreak::new(self, backend), seeds)) as _)
    }
}
