//! A definition and its parameters, turned into the constants of a point.

use std::sync::Arc;

use super::{
    kernel::Kernel,
    population::{Position, Source},
    schema,
    tables::TableCache,
};
use crate::{
    ParamError, Params, Raster,
    distribution::Wait,
    models::definition::{self, Definition, Flaw, Mixing, Part, Quantity, program::Program, rule_set::RuleSet},
};

/// The most different random waits that one state can have.
const MAX_RANDOM_WAITS: usize = u32::BITS as usize;

/// Finds the mistakes that only a `landscape` can have.
pub fn validate(Definition { states, rules, .. }: &Definition) -> Result<(), Flaw> {
    let mut waits = vec![0; states.len()];
    for (index, rule) in rules.iter().enumerate().filter(|(_, rule)| rule.spread.is_some()) {
        waits[rule.from] += usize::from(!rules[..index].iter().any(|earlier| earlier.shares_wait(rule)));
        if waits[rule.from] > MAX_RANDOM_WAITS {
            return Part::Rule(index)
                .flaw("after", format!("a state has at most {MAX_RANDOM_WAITS} different random waits"));
        }
    }
    match states.iter().position(|state| state.initial_at.is_some() && state.initial_count.is_none()) {
        Some(state) => {
            Part::State(state).flaw("initial_at", "`initial_at` needs `initial_count`, to say how many start there")
        }
        None => Ok(()),
    }
}

/// A [`definition::Contact`] with values in place of its parameters.
pub struct Contact {
    /// The states whose hosts are sources, each with its weight, which is above 0.
    pub sources: Vec<(usize, f64)>,
    pub mixing: Mixing,
    pub kernel: Kernel,
    pub dispersion: Option<f64>,
    pub susceptibility: Option<Arc<Raster>>,
}

/// When a host may try a rule.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Always,
    /// From this many steps after it entered the state.
    After(u32),
    /// From the end of this one of the state's [`Stage::random_waits`].
    AfterRandom(usize),
}

/// What the rules need to know about the hosts of one state.
#[derive(Default)]
pub struct Stage {
    pub random_waits: Vec<Arc<Wait>>,
    pub longest_fixed_wait: u32,
    /// Whether [`Tiled`](super::tiled::Tiled) keeps a list of the state's hosts, and not only their counts.
    pub is_listed: bool,
    pub initial_share: f64,
    pub initial_count: u64,
    pub initial_at: Option<Position>,
}

impl Stage {
    pub fn has_waits(&self) -> bool {
        !self.random_waits.is_empty() || self.longest_fixed_wait > 0
    }
}

pub(crate) struct Rules {
    pub shared: RuleSet,
    pub source: Source,
    /// The width and the height of a cell, in the unit of `distances`.
    pub cell_sides: [f64; 2],
    /// One entry for each state.
    pub stages: Vec<Stage>,
    /// One entry for each rule.
    pub timings: Vec<Timing>,
    pub contacts: Vec<Option<Contact>>,
    pub cache: Arc<TableCache>,
}

impl Rules {
    pub fn read(program: &Arc<Program>, cache: &Arc<TableCache>, params: &Params) -> Result<Self, ParamError> {
        let (shared, source) = (RuleSet::read(program, params)?, Source::read(params));
        source.check()?;
        let states = 0..shared.state_count();
        let mut stages = states.map(|state| read_stage(program, state, params)).collect::<Result<Vec<_>, _>>()?;
        let contacts = (0..shared.transitions.len()).map(|rule| read_contact(program, rule, params));
        let contacts = contacts.collect::<Result<Vec<_>, _>>()?;
        let mut timings = Vec::new();
        for ((rule, wait), contact) in shared.transitions.iter().zip(&shared.waits).zip(&contacts) {
            let stage = &mut stages[rule.from];
            timings.push(match wait {
                Some((owner, _)) if *owner < timings.len() => timings[*owner],
                Some((_, wait)) => {
                    stage.random_waits.push(wait.clone());
                    Timing::AfterRandom(stage.random_waits.len() - 1)
                }
                None if rule.after > 1 => {
                    stage.longest_fixed_wait = stage.longest_fixed_wait.max(rule.after as u32);
                    Timing::After(rule.after as u32)
                }
                None => Timing::Always,
            });
            // Listing the first state would make every run cost the whole population.
            stage.is_listed |= stage.has_waits() || contact.is_none() && rule.from != 0;
            contact.iter().flat_map(|contact| &contact.sources).for_each(|&(state, _)| stages[state].is_listed = true);
        }
        let rules = Self {
            shared,
            source,
            cell_sides: schema::cell_sides(params),
            stages,
            timings,
            contacts,
            cache: cache.clone(),
        };
        cache.check_initial_maps(&rules, params).map(|()| rules)
    }

    /// Whether counting hosts by cell is cheaper than listing them, or a list would not fit in memory.
    pub fn is_crowded(&self) -> bool {
        const FEW_CELLS: f64 = 16.0;
        const CROWDED_CELL: f64 = 1000.0;
        const MAX_LISTED: f64 = (1u64 << 30) as f64;
        let (hosts, cells) = (self.source.total(), self.source.occupied() as f64);
        let is_spatial = self.contacts.iter().flatten().any(|contact| contact.kernel.is_spatial());
        cells <= FEW_CELLS
            || hosts > MAX_LISTED
            || hosts >= cells * CROWDED_CELL.max(if is_spatial { cells } else { 0.0 })
    }
}

fn read_stage(program: &Program, state: usize, params: &Params) -> Result<Stage, ParamError> {
    let (part, size) = (Part::State(state), params.size());
    let initial_at = match program.values(part, Quantity::InitialAt, params)?[..] {
        [row, column] if row >= size.height as f64 || column >= size.width as f64 => {
            let (name, last) = (&program.definition.states[state].name, [size.height - 1, size.width - 1]);
            let message =
                format!("the `initial_at` of `{name}` is [{row}, {column}], but the last row and column are {last:?}");
            return Err(ParamError::new(&["population", "height"], message));
        }
        [row, column] => Some(Position { y: row as u32, x: column as u32 }),
        _ => None,
    };
    let value = |quantity| program.value(part, quantity, params);
    let (initial_share, initial_count) = (value(Quantity::InitialShare)?, value(Quantity::InitialCount)? as u64);
    Ok(Stage { initial_share, initial_count, initial_at, ..Stage::default() })
}

fn read_contact(program: &Program, index: usize, params: &Params) -> Result<Option<Contact>, ParamError> {
    let (part, rule) = (Part::Rule(index), &program.definition.rules[index]);
    let Some(definition::Contact { mixing, kernel, dispersion, susceptibility, .. }) = &rule.contact else {
        return Ok(None);
    };
    let (value, weights) =
        (|quantity| program.value(part, quantity, params), program.values(part, Quantity::Weight, params)?);
    Ok(Some(Contact {
        sources: rule.near.iter().copied().zip(weights).filter(|&(_, weight)| weight > 0.0).collect(),
        mixing: *mixing,
        kernel: Kernel::new(*kernel, value(Quantity::Scale)?, value(Quantity::Exponent)?, schema::cell_sides(params)),
        dispersion: dispersion.as_ref().map(|_| value(Quantity::Dispersion)).transpose()?,
        susceptibility: susceptibility.clone(),
    }))
}
