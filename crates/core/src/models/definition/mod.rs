//! The language of states and rules, which `custom` and `landscape` share.
//!
//! This file has states and rules as the user wrote them. They are checked by `validate`, give a `schema`, and become a
//! `program`. With values for the parameters that is a `rule_set`, and `run_state` follows one run of it.

mod contact;
pub(crate) mod program;
mod reachability;
pub(crate) mod rule_set;
pub(crate) mod run_state;
pub(crate) mod schema;
pub(crate) mod validate;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub use contact::{Contact, KernelKind, Mixing};
pub use validate::Flaw;

use crate::{
    Color, ColumnType, Domain, Params, Raster, Schema, Value, distribution::Family, expression::Expression,
    state_set::StateSet,
};

/// The states and rules of a model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Definition {
    /// The states, in the order of their columns. The first takes all cells that start in no other state.
    pub states: Vec<State>,
    /// A cell takes the first of its state's rules that fires.
    pub rules: Vec<Rule>,
    /// The expressions that amounts stand for, by the name that [`Self::amount_of`] gave each.
    pub(crate) expressions: BTreeMap<String, Expression>,
    /// The model's schema before any state or rule.
    pub(crate) base: Arc<Schema>,
    pub(crate) most_states: usize,
}

/// A state that a cell can be in.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct State {
    /// The name of the state's column.
    pub name: String,
    /// Whether people in this state carry the infection.
    pub active: bool,
    /// Whether a cell in this state holds no person.
    pub empty: bool,
    /// The probability that a cell starts in this state.
    pub initial_share: Option<Amount>,
    /// How many cells this state takes from the first state at step 0.
    pub initial_count: Option<Amount>,
    /// In a `landscape`, the hosts that this state takes from each cell at step 0.
    #[doc(hidden)]
    pub initial_map: Option<Arc<Raster>>,
    /// In a `landscape`, the row and the column nearest to which `initial_count` takes its hosts.
    #[doc(hidden)]
    pub initial_at: Option<[Amount; 2]>,
    /// The state's character in text. The default is the first unused letter of its name.
    pub symbol: Option<char>,
    /// The state's colour. The default is one that no other state has.
    pub color: Option<Color>,
}

/// A transition from one state to another. States are given by their index.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rule {
    /// The state whose cells try the rule.
    pub from: usize,
    /// The state that a cell enters when the rule fires.
    pub to: usize,
    /// If this is not empty, a cell gets one trial for each neighbour in these states.
    pub near: Vec<usize>,
    /// If given, a cell instead gets a single trial, when its number of `near` neighbours is in this list.
    pub count: Option<Vec<u8>>,
    /// The probability that a trial succeeds.
    pub p: Amount,
    /// The contacts that each cell in a `near` state makes per step with anyone on the grid.
    pub far: Amount,
    /// The steps from entering `from` to the first trial.
    pub after: Amount,
    /// If given, the wait is random, and `after` is its mean.
    #[doc(hidden)]
    pub spread: Option<Spread>,
    /// In a `landscape`, how the `near` states make the rule fire.
    #[doc(hidden)]
    pub contact: Option<Contact>,
    /// If given, steps report `new_<name>` and runs report `total_<name>`. Rules with the same name share these.
    pub name: Option<String>,
}

/// The distribution of a random wait, apart from its mean.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub struct Spread {
    pub family: Family,
    pub sd: Amount,
    /// The values at which it is truncated.
    pub ends: [f64; 2],
}

/// A number, or the parameter that gives it.
#[derive(Clone, Debug, PartialEq)]
pub enum Amount {
    /// A number that is the same at every point.
    Number(f64),
    /// The name of a parameter, which is added to the model's schema.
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
    /// The mean of a random wait.
    #[doc(hidden)]
    WaitMean,
    /// The standard deviation of a random wait.
    #[doc(hidden)]
    WaitSd,
    /// The row or the column of `initial_at`.
    #[doc(hidden)]
    InitialAt,
    /// The `rate` of a contact.
    #[doc(hidden)]
    Rate,
    /// The weight of one of a contact's `near` states.
    #[doc(hidden)]
    Weight,
    /// The `scale` of a kernel.
    #[doc(hidden)]
    Scale,
    /// The `exponent` of a kernel.
    #[doc(hidden)]
    Exponent,
    /// The `dispersion` of a contact.
    #[doc(hidden)]
    Dispersion,
}

/// A state or a rule, by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// An index into [`Definition::states`].
    State(usize),
    /// An index into [`Definition::rules`].
    Rule(usize),
}

impl Definition {
    /// The most states that a `custom` model can have.
    pub const MOST_STATES: usize = u32::BITS as usize;
    /// The most rules that a model can have.
    pub const MOST_RULES: usize = 1024;

    /// A definition, which [`Custom::new`](crate::models::custom::Custom::new) validates.
    pub fn new(states: Vec<State>, rules: Vec<Rule>) -> Self {
        Self { states, rules, ..Self::with_limits(super::custom::base_schema(), Self::MOST_STATES) }
    }

    pub(crate) fn with_limits(base: Schema, most_states: usize) -> Self {
        Self { states: Vec::new(), rules: Vec::new(), expressions: BTreeMap::new(), base: base.into(), most_states }
    }

    /// The model's schema before any state or rule, and the most states that it can have.
    #[doc(hidden)]
    pub fn limits(&self) -> (&Schema, usize) {
        (&self.base, self.most_states)
    }

    pub(crate) fn has_many_hosts_per_cell(&self) -> bool {
        self.base.has_many_hosts_per_cell
    }

    /// Gives the user's parameters values under which cases cover the grid.
    pub(crate) fn keep_busy(&self, params: &mut Params) {
        for (_, quantity, name) in self.mentions() {
            let busy = match quantity {
                Quantity::InitialCount => params.size().cells().div_ceil(100).into(),
                Quantity::InitialShare => Value::Real(0.01),
                Quantity::InitialAt => Value::Int(0),
                Quantity::P | Quantity::Far | Quantity::Rate => Value::Real(0.1),
                Quantity::After => Value::Int(5),
                _ => Value::Real(5.0),
            };
            params.imply(name, busy);
        }
    }

    /// An amount that stands for an expression of parameters.
    #[doc(hidden)]
    pub fn amount_of(&mut self, expression: Expression) -> Amount {
        // No parameter of an experiment file has `=` in its name.
        let name = format!("={}", expression.canonical());
        self.expressions.entry(name.clone()).or_insert(expression);
        Amount::Param(name)
    }

    pub(crate) fn expression(&self, amount: &Amount) -> Option<&Expression> {
        self.expressions.get(amount.param()?)
    }

    /// Each use of a parameter: where it is, what it stands for, and the parameter's name.
    pub fn mentions(&self) -> impl Iterator<Item = (Part, Quantity, &str)> + Clone {
        self.amounts()
            .flat_map(|(part, quantity, amount)| self.params_of(amount).map(move |name| (part, quantity, name)))
    }

    /// The user's parameters that an amount uses. An expression may also use the model's own numbers.
    pub(crate) fn params_of<'a>(&'a self, amount: &'a Amount) -> impl Iterator<Item = &'a str> + Clone {
        let expression = self.expression(amount);
        let variables = expression.into_iter().flat_map(Expression::variables).map(|(name, _)| name);
        let is_built_in = |name: &str| {
            self.base.params.iter().any(|own| own.name == name && own.domain.column_type() != ColumnType::Text)
        };
        variables.filter(move |name| !is_built_in(name)).chain(amount.param().filter(|_| expression.is_none()))
    }

    pub(crate) fn amounts(&self) -> impl Iterator<Item = (Part, Quantity, &Amount)> + Clone {
        let of_states = self.states.iter().enumerate().flat_map(|(index, state)| {
            let starts =
                [(Quantity::InitialShare, &state.initial_share), (Quantity::InitialCount, &state.initial_count)];
            starts
                .into_iter()
                .filter_map(move |(quantity, amount)| Some((Part::State(index), quantity, amount.as_ref()?)))
                .chain(state.initial_at.iter().flatten().map(move |at| (Part::State(index), Quantity::InitialAt, at)))
        });
        of_states.chain(self.rules.iter().enumerate().flat_map(|(index, rule)| {
            let after = if rule.spread.is_some() { Quantity::WaitMean } else { Quantity::After };
            let sd = rule.spread.iter().map(|spread| (Quantity::WaitSd, &spread.sd));
            let amounts =
                [(Quantity::P, &rule.p), (rule.far_quantity(), &rule.far), (after, &rule.after)].into_iter().chain(sd);
            amounts
                .chain(rule.contact.iter().flat_map(Contact::amounts))
                .map(move |(quantity, amount)| (Part::Rule(index), quantity, amount))
        }))
    }

    /// The distinct names of the rules, in order.
    pub(crate) fn counter_names(&self) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        self.rules.iter().filter_map(|rule| rule.name.as_deref()).filter(|name| seen.insert(*name)).collect()
    }

    /// The states that count as `people`. Empty states count too if any rule enters or leaves one.
    pub(crate) fn people(&self) -> StateSet {
        let all_cells = self.rules.iter().any(|rule| self.states[rule.from].empty || self.states[rule.to].empty);
        self.states_where(|state| all_cells || !state.empty)
    }

    pub(crate) fn states_where(&self, test: impl Fn(&State) -> bool) -> StateSet {
        (0..self.states.len()).filter(|&index| test(&self.states[index])).collect()
    }
}

impl State {
    /// An inactive state that holds a person. No cell starts in it, unless it is the first state.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

impl Rule {
    /// A rule that always fires.
    pub fn new(from: usize, to: usize) -> Self {
        let (p, far, after) = (Amount::Number(1.0), Amount::Number(0.0), Amount::Number(1.0));
        Self { from, to, near: Vec::new(), count: None, p, far, after, spread: None, contact: None, name: None }
    }

    /// A rule of a `landscape` that fires on contact with hosts in the `near` states.
    #[doc(hidden)]
    pub fn by_contact(from: usize, to: usize, near: Vec<usize>, rate: Amount, contact: Contact) -> Self {
        Self { near, p: Amount::Number(0.0), far: rate, contact: Some(contact), ..Self::new(from, to) }
    }

    /// What [`Self::far`] stands for.
    pub(crate) fn far_quantity(&self) -> Quantity {
        if self.contact.is_some() { Quantity::Rate } else { Quantity::Far }
    }

    /// Whether both rules wait in the same state, and write their `after` in the same way.
    pub(crate) fn shares_wait(&self, other: &Self) -> bool {
        (self.from, &self.after, &self.spread) == (other.from, &other.after, &other.spread)
    }

    /// The `after`, if it is a plain number.
    pub(crate) fn fixed_wait(&self) -> Option<f64> {
        self.after.number().filter(|_| self.spread.is_none())
    }

    pub(crate) fn near_set(&self) -> StateSet {
        self.near.iter().copied().collect()
    }

    /// `count` as a bit set.
    pub(crate) fn count_bits(&self) -> Option<u16> {
        self.count.as_ref().map(|counts| counts.iter().fold(0, |bits, count| bits | 1 << count))
    }
}

impl Amount {
    pub(crate) fn param(&self) -> Option<&str> {
        if let Self::Param(name) = self { Some(name) } else { None }
    }

    pub(crate) fn number(&self) -> Option<f64> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }
}

/// Writes the amount as it appears in an experiment file.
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
    /// The quantity's key in an experiment file.
    pub fn key(self) -> &'static str {
        match self {
            Self::InitialShare => "initial_share",
            Self::InitialCount => "initial_count",
            Self::P => "p",
            Self::Far => "far",
            Self::After => "after",
            Self::WaitMean => "mean",
            Self::WaitSd => "sd",
            Self::InitialAt => "initial_at",
            Self::Rate => "rate",
            Self::Weight => "near",
            Self::Scale => "scale",
            Self::Exponent => "exponent",
            Self::Dispersion => "dispersion",
        }
    }

    /// The values that the quantity can have.
    pub fn domain(self) -> Domain {
        match self {
            Self::InitialShare | Self::P => Domain::CHANCE,
            Self::InitialCount | Self::InitialAt => Domain::Int(0, i64::MAX),
            Self::Far | Self::Rate | Self::Weight | Self::Scale => Domain::Real(0.0, f64::INFINITY),
            Self::Exponent | Self::Dispersion => Domain::Positive(f64::INFINITY),
            Self::After => Domain::Int(0, Domain::LONGEST),
            Self::WaitMean => Domain::Positive(Domain::LONGEST as f64),
            Self::WaitSd => Domain::Real(0.0, Domain::LONGEST as f64),
        }
    }

    /// Whether the quantity may change during a run.
    pub(crate) fn is_live(self) -> bool {
        matches!(self, Self::P | Self::Far | Self::Rate)
    }

    /// The value that an expression's result stands for, or `None` if it is not allowed. Rounding errors are forgiven,
    /// so that `0.1 * 30` is a whole number.
    #[doc(hidden)]
    pub fn admit_result(self, result: f64) -> Option<f64> {
        const TOLERANCE: f64 = 1e-12;
        let (domain, whole) = (self.domain(), libm::round(result));
        let admit = |number: f64| domain.admit(&number.into())?.number();
        admit(result).or_else(|| admit(whole).filter(|_| (result - whole).abs() <= TOLERANCE * whole.abs().max(1.0)))
    }

    /// The message for a result that [`Self::admit_result`] refuses.
    #[doc(hidden)]
    pub fn refusal(self, expression: &dyn fmt::Display, result: f64) -> String {
        let found = if result.is_nan() { "not a number".into() } else { result.to_string() };
        format!("`{}` = \"{expression}\" is {found}, but must be {}", self.key(), self.domain())
    }
}
