//! States and rules as the user wrote them, before any parameter has a value.

use std::fmt;

use crate::{Color, Domain, Params};

/// The states and rules of a model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Definition {
    /// In the order of their columns. The first takes all cells that no other starts in.
    pub states: Vec<State>,
    /// A cell takes the first of its state's rules that fires.
    pub rules: Vec<Rule>,
}

/// Something that a cell can hold.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct State {
    /// The name of its column.
    pub name: String,
    /// Whether those in it carry the infection.
    pub active: bool,
    /// Whether it is no person.
    pub empty: bool,
    /// The chance that a cell starts in it.
    pub initial_share: Option<Amount>,
    /// How many cells of the first state it takes at the start.
    pub initial_count: Option<Amount>,
    /// Its character in text, or else the first unused letter of its name.
    pub symbol: Option<char>,
    /// Its colour, or else one that no other state has.
    pub color: Option<Color>,
}

/// A way from one state to another. States are given by their position.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rule {
    /// The state whose cells try it.
    pub from: usize,
    /// The state that they enter if it fires.
    pub to: usize,
    /// If there are any, the rule gets a try for each neighbour in these states.
    pub near: Vec<usize>,
    /// Makes that one try, if the number of such neighbours is among these.
    pub count: Option<Vec<u8>>,
    /// The chance of a try.
    pub p: Amount,
    /// The contacts that each cell in a `near` state makes in a step with anyone anywhere.
    pub far: Amount,
    /// The steps from entering `from` to the first try.
    pub after: Amount,
    /// With one, steps report `new_<name>` and runs `total_<name>`.
    pub name: Option<String>,
}

/// A number, or the parameter that gives it.
#[derive(Clone, Debug, PartialEq)]
pub enum Amount {
    /// The same at every point.
    Number(f64),
    /// The name of a parameter, which the model then has.
    Param(String),
}

/// What an [`Amount`] can stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantity {
    /// [`State::initial_share`].
    InitialShare,
    /// [`State::initial_count`].
    InitialCount,
    /// [`Rule::p`].
    P,
    /// [`Rule::far`].
    Far,
    /// [`Rule::after`].
    After,
}

/// A state or a rule, by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// In [`Definition::states`].
    State(usize),
    /// In [`Definition::rules`].
    Rule(usize),
}

impl Definition {
    /// The most states that a model can have.
    pub const MOST_STATES: usize = u32::BITS as usize;
    /// The most rules.
    pub const MOST_RULES: usize = 1024;

    /// A definition, which [`Custom::new`](super::Custom::new) checks.
    pub fn new(states: Vec<State>, rules: Vec<Rule>) -> Self {
        Self { states, rules }
    }

    /// Each place that names a parameter, and the name.
    pub fn mentions(&self) -> impl Iterator<Item = (Part, Quantity, &str)> + Clone {
        self.amounts().filter_map(|(part, quantity, amount)| Some((part, quantity, amount.param()?)))
    }

    pub(super) fn amounts(&self) -> impl Iterator<Item = (Part, Quantity, &Amount)> + Clone {
        let of_states = self.states.iter().enumerate().flat_map(|(index, state)| {
            let starts =
                [(Quantity::InitialShare, &state.initial_share), (Quantity::InitialCount, &state.initial_count)];
            starts
                .into_iter()
                .filter_map(move |(quantity, amount)| Some((Part::State(index), quantity, amount.as_ref()?)))
        });
        of_states.chain(self.rules.iter().enumerate().flat_map(|(index, rule)| {
            [(Quantity::P, &rule.p), (Quantity::Far, &rule.far), (Quantity::After, &rule.after)]
                .map(|(quantity, amount)| (Part::Rule(index), quantity, amount))
        }))
    }

    /// The states whose cells are the `people`: all of them, if a rule enters or leaves an empty one.
    pub(super) fn people(&self) -> StateSet {
        let all_cells = self.rules.iter().any(|rule| self.states[rule.from].empty || self.states[rule.to].empty);
        self.states_that(|state| all_cells || !state.empty)
    }

    pub(super) fn states_that(&self, test: impl Fn(&State) -> bool) -> StateSet {
        (0..self.states.len()).filter(|&index| test(&self.states[index])).collect()
    }
}

impl State {
    /// A person without the infection, in which no cell starts unless it is the first state.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

impl Rule {
    /// A rule that always fires.
    pub fn new(from: usize, to: usize) -> Self {
        let (p, far, after) = (Amount::Number(1.0), Amount::Number(0.0), Amount::Number(1.0));
        Self { from, to, near: Vec::new(), count: None, p, far, after, name: None }
    }

    pub(super) fn near_set(&self) -> StateSet {
        self.near.iter().copied().collect()
    }

    /// A bit for each number of neighbours in `count`.
    pub(super) fn count_bits(&self) -> Option<u16> {
        self.count.as_ref().map(|counts| counts.iter().fold(0, |bits, count| bits | 1 << count))
    }
}

impl Amount {
    pub(super) fn param(&self) -> Option<&str> {
        if let Self::Param(name) = self { Some(name) } else { None }
    }

    pub(super) fn number(&self) -> Option<f64> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }

    /// The parameter, if it is one, must have a value.
    pub(super) fn value(&self, params: &Params) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Param(name) => params.real(name),
        }
    }
}

/// As an experiment file has it.
impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Adding zero turns -0 into 0.
            Self::Number(number) => write!(f, "{}", number + 0.0),
            Self::Param(name) => write!(f, "\"{name}\""),
        }
    }
}

impl Quantity {
    /// Its key in an experiment file.
    pub fn key(self) -> &'static str {
        match self {
            Self::InitialShare => "initial_share",
            Self::InitialCount => "initial_count",
            Self::P => "p",
            Self::Far => "far",
            Self::After => "after",
        }
    }

    /// The values that it allows.
    pub fn domain(self) -> Domain {
        match self {
            Self::InitialShare | Self::P => Domain::CHANCE,
            Self::InitialCount => Domain::Int(0, i64::MAX),
            Self::Far => Domain::Real(0.0, f64::INFINITY),
            Self::After => Domain::Int(0, Domain::LONGEST),
        }
    }
}

/// Some of a model's states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct StateSet(u32);

impl StateSet {
    pub fn has(self, state: usize) -> bool {
        self.0 >> state & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn insert(&mut self, state: usize) {
        self.0 |= 1 << state;
    }

    /// The cells in these states, given the count of each.
    pub fn total(self, counts: &[u64]) -> u64 {
        counts.iter().enumerate().filter(|&(state, _)| self.has(state)).map(|(_, count)| count).sum()
    }
}

impl FromIterator<usize> for StateSet {
    fn from_iter<I: IntoIterator<Item = usize>>(states: I) -> Self {
        Self(states.into_iter().fold(0, |bits, state| bits | 1 << state))
    }
}
