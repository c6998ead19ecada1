//! What a model declares about itself. Validation, help, table columns and pictures all come from here.

use std::{fmt, sync::Arc};

use crate::{ColumnType, Domain, Raster, Value, names, study::Study};

/// A model's parameters, states and outputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Schema {
    /// The name that experiment files use.
    pub name: String,
    /// One line on what is modelled.
    pub summary: String,
    /// The version of the model's random stream, which says which random numbers each event uses. A run replays
    /// only under the same version.
    pub stream_version: u32,
    /// For a model that a file defines, its states and rules as canonical text. This is part of a run's identity.
    pub definition: String,
    /// Whether interventions move people between states, in place of vaccinating them.
    pub takes_moves: bool,
    /// The parameters, in the order of their columns.
    pub params: Vec<Param>,
    /// The states that are counted, in the order of their columns.
    pub states: Vec<State>,
    /// The kinds of cell that pictures show. [`Simulation::paint`](crate::Simulation::paint) writes indices into this list.
    pub legend: Vec<Look>,
    /// The name of a quantity from 0 to 1, such as health, by which the viewer shades cells. Lower is darker.
    #[doc(hidden)]
    pub shade: Option<String>,
    /// What each step reports beyond the columns that all models have.
    pub step_outputs: Vec<Column>,
    /// What each run reports beyond the columns that all models have.
    pub run_outputs: Vec<Column>,
    /// Whether the model's simulations carry out campaigns.
    pub(crate) takes_campaigns: bool,
    pub(crate) has_many_hosts_per_cell: bool,
    /// The rasters of the model's states and rules, each with its key.
    pub(crate) rasters: Vec<(&'static str, Arc<Raster>)>,
    /// The forcing and the measures that an experiment adds to the model.
    pub(crate) study: Arc<Study>,
}

impl Schema {
    /// A schema with `width` and `height`, which every model has, and nothing else yet.
    pub fn new(name: &str, summary: &str) -> Self {
        let side = |name, meaning| Param::new(name, Domain::Int(1, 1 << 32), 100, meaning);
        Self {
            name: name.into(),
            summary: summary.into(),
            stream_version: 1,
            definition: String::new(),
            takes_moves: false,
            params: vec![side("width", "Columns of the grid."), side("height", "Rows of the grid.")],
            states: Vec::new(),
            legend: Vec::new(),
            shade: None,
            step_outputs: Vec::new(),
            run_outputs: Vec::new(),
            takes_campaigns: false,
            has_many_hosts_per_cell: false,
            rasters: Vec::new(),
            study: Arc::default(),
        }
    }

    /// The number that stands for each entry of the legend in a user's arrays.
    pub fn labels(&self) -> Vec<u8> {
        self.legend.iter().enumerate().map(|(position, look)| look.label.unwrap_or(position as u8)).collect()
    }

    /// Whether an entry of the legend represents an active case.
    #[doc(hidden)]
    pub fn shows_case(&self, look: &Look) -> bool {
        let is_active = || self.states.iter().any(|state| state.active && state.name == look.name);
        look.shading.map_or_else(is_active, |shading| shading == Shading::Prevalence)
    }

    /// The looks that a `move` can name, which come first in the legend.
    pub(crate) fn movable_looks(&self) -> Vec<Arc<str>> {
        self.legend.iter().filter(|look| look.shading.is_none()).map(|look| look.name.as_str().into()).collect()
    }

    /// The position of the parameter that `typed` names, in any of its spellings.
    pub fn find_param(&self, typed: &str) -> Option<usize> {
        let spelt = |param: &Param| {
            !param.verbatim && names::same(typed, &param.name)
                || param.alias.as_ref().is_some_and(|alias| names::same(typed, alias))
        };
        self.params.iter().position(|param| param.name == typed).or_else(|| self.params.iter().position(spelt))
    }
}

/// One parameter of a model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Param {
    /// Its name in files, flags and columns.
    pub name: String,
    /// Another spelling that is accepted.
    pub alias: Option<String>,
    /// The values that it allows.
    pub domain: Domain,
    /// Its value unless one is given.
    pub default: Value,
    /// The name of an earlier parameter. While this parameter is null, it takes that one's current value.
    pub follows: Option<String>,
    /// What it means, in a sentence or two.
    pub meaning: String,
    /// Whether it may change during a run.
    pub live: bool,
    /// Whether the parameter only sets other parameters, as a preset does, and so is not part of a run's identity.
    pub shorthand: bool,
    /// Whether the name must match exactly, letter case included. This holds for names that a user defined.
    pub verbatim: bool,
    /// Whether the parameter only affects what is reported about a run, and so is not part of its seed.
    #[doc(hidden)]
    pub reporting_only: bool,
}

impl Param {
    /// A parameter that is fixed for the length of a run.
    pub fn new(name: &str, domain: Domain, default: impl Into<Value>, meaning: &str) -> Self {
        let default = default.into();
        let default = domain.admit(&default).unwrap_or(default);
        Self {
            name: name.into(),
            alias: None,
            follows: None,
            domain,
            default,
            meaning: meaning.into(),
            live: false,
            shorthand: false,
            verbatim: false,
            reporting_only: false,
        }
    }

    /// Lets the parameter change during a run.
    pub fn live(self) -> Self {
        Self { live: true, ..self }
    }

    pub(crate) fn also_spelt(self, alias: &str) -> Self {
        Self { alias: Some(alias.into()), ..self }
    }

    pub(crate) fn following(self, other: &str) -> Self {
        Self { follows: Some(other.into()), ..self }
    }

    pub(crate) fn shorthand(self) -> Self {
        Self { shorthand: true, ..self }
    }
}

/// A state that people are counted in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct State {
    /// The name of its column.
    pub name: String,
    /// Whether people in this state carry the infection.
    pub active: bool,
    /// Whether cells in this state count towards `people`. It is false for a state such as empty ground.
    pub holds_people: bool,
}

impl State {
    /// A state without the infection.
    pub fn inactive(name: &str) -> Self {
        Self { name: name.into(), active: false, holds_people: true }
    }

    /// A state that carries the infection, contagious yet or not.
    pub fn active(name: &str) -> Self {
        Self { active: true, ..Self::inactive(name) }
    }
}

/// How one kind of cell appears in text and pictures.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Look {
    /// What the cell holds.
    pub name: String,
    /// Its character in text.
    pub symbol: char,
    /// Its colour in a colour map.
    pub color: Color,
    /// Its shape in a picture of the `fancy` style.
    pub shape: Shape,
    /// The colour of that shape.
    pub ink: Color,
    /// The number that stands for it in a user's arrays, if not its position in the legend.
    pub label: Option<u8>,
    pub(crate) shading: Option<Shading>,
}

/// What a look stands for, if it summarises the many hosts of a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shading {
    Population,
    Prevalence,
}

impl Look {
    /// A kind of cell that a fancy picture shows as a circle in its colour, as suits a person.
    pub fn new(name: &str, symbol: char, color: Color) -> Self {
        Self { name: name.into(), symbol, color, shape: Shape::Circle, ink: color, label: None, shading: None }
    }

    /// Gives it another shape in fancy pictures.
    pub fn with_shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// Gives it another colour in fancy pictures than in colour maps.
    pub fn with_ink(self, ink: Color) -> Self {
        Self { ink, ..self }
    }

    pub(crate) fn labelled(self, label: u8) -> Self {
        Self { label: Some(label), ..self }
    }
}

/// What a fancy picture draws in a cell, on white.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// A filled circle. A pale one gets an outline.
    Circle,
    /// The whole cell, for ground that holds no one.
    Square,
    /// A bold `+`.
    Plus,
    /// A ring with an `x` inside.
    CrossedCircle,
}

/// Red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Color(pub [u8; 3]);

#[allow(missing_docs)]
impl Color {
    pub const WHITE: Self = Self([255, 255, 255]);
    pub const LIGHT_GREY: Self = Self([211, 211, 211]);
    pub const GREY: Self = Self([128, 128, 128]);
    pub const BLACK: Self = Self([0, 0, 0]);
    pub const RED: Self = Self([255, 0, 0]);
    pub const ORANGE: Self = Self([255, 165, 0]);
    pub const GREEN: Self = Self([0, 128, 0]);
    pub const BLUE: Self = Self([0, 0, 255]);
    pub const MAGENTA: Self = Self([255, 0, 255]);
}

/// Formats the colour as in CSS: `#ffa500`.
impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}

/// A column of a results table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Column {
    /// Its name.
    pub name: String,
    /// How it is stored.
    pub kind: ColumnType,
    /// What it means.
    pub meaning: String,
    /// Whether the column counts events within a step. Such a column is 0 after the run has ended.
    pub counts_events: bool,
    /// The standard epidemiological quantity that the column holds, if any.
    pub role: Option<Role>,
}

/// A standard quantity that summaries, comparisons and the viewer look for among the outputs of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The number of infections.
    Infections,
    /// Infections divided by the population.
    AttackRate,
    /// The number of deaths.
    Deaths,
}

impl Column {
    /// A column that describes the current state, such as a number of people.
    pub fn new(name: &str, kind: ColumnType, meaning: &str) -> Self {
        Self { name: name.into(), kind, meaning: meaning.into(), counts_events: false, role: None }
    }

    /// A column that counts events within a step.
    pub fn events(name: &str, meaning: &str) -> Self {
        Self { counts_events: true, ..Self::new(name, ColumnType::Int, meaning) }
    }

    /// Declares that the column holds a standard quantity.
    pub fn with_role(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
    }
}
