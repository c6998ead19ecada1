//! The lookup tables of a point. Points with the same population or the same kernel share them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use super::{
    gather::Gather,
    hosts::Group,
    kernel::Kernel,
    population::{Population, Position, Source, round_keeping_total},
    rules::Rules,
    scatter::{Scatter, even::EvenScatter},
    tiled::FieldTables,
};
use crate::{ParamError, Params};

/// The tables that depend only on the population.
pub struct PopulationTables {
    pub population: Population,
    /// For each state, the hosts of its `initial_map`.
    pub initial_groups: Vec<Vec<Group>>,
    /// A state and a cell in which the initial maps up to that state's ask for more hosts than there are.
    excess: Option<(usize, Position)>,
    kernels: WeakCache<Kernel, KernelTables>,
}

/// The tables of one kernel on one population. Each part is built when it is first needed.
pub struct KernelTables {
    pub gather: Gather,
    /// For frequency and for density mixing.
    pub scatter: [OnceLock<Scatter>; 2],
    pub even: OnceLock<EvenScatter>,
    pub field: FieldTables,
}

#[derive(Clone)]
pub struct Tables {
    pub of_population: Arc<PopulationTables>,
    /// One entry for each rule.
    pub kernels: Vec<Option<Arc<KernelTables>>>,
}

/// An upper estimate of the bytes of a point's tables.
pub fn memory(rules: &Rules) -> u64 {
    let spatial = rules.contacts.iter().flatten().filter(|contact| contact.kernel.is_spatial()).count() as u64;
    let of_kernel = if rules.is_crowded() { Gather::memory(&rules.source) } else { Scatter::memory(&rules.source) };
    Population::memory(&rules.source) + spatial * of_kernel
}

/// Finds the tables that a simulation is still using, and keeps the latest for the next point.
#[derive(Default)]
pub struct TableCache {
    populations: WeakCache<Source, PopulationTables>,
    latest: Mutex<Option<Tables>>,
}

impl TableCache {
    pub fn tables(&self, rules: &Rules) -> Tables {
        let of_population = self.populations.get(&rules.source, || PopulationTables::new(rules));
        let kernels = rules.contacts.iter().map(|contact| {
            let kernel = contact.as_ref()?.kernel;
            let new = || KernelTables {
                gather: Gather::new(kernel, rules.source.size),
                scatter: Default::default(),
                even: OnceLock::new(),
                field: FieldTables::default(),
            };
            Some(of_population.kernels.get(&kernel, new))
        });
        let tables = Tables { kernels: kernels.collect(), of_population };
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(tables.clone());
        tables
    }

    /// Refuses initial maps that take more hosts from a cell than it has.
    pub fn check_initial_maps(&self, rules: &Rules, params: &Params) -> Result<(), ParamError> {
        let states = &rules.shared.program.definition.states;
        let mut maps = states.iter().filter_map(|state| state.initial_map.as_ref()).peekable();
        if maps.peek().is_none() {
            return Ok(());
        }
        maps.try_for_each(|map| map.check_size("initial_map", params.size()))?;
        let tables = self.tables(rules).of_population;
        let Some((state, position @ Position { y, x })) = tables.excess else { return Ok(()) };
        let (name, hosts) = (&states[state].name, tables.population.at(position));
        let message =
            format!("the `initial_map` of `{name}` asks for more hosts than the {hosts} in row {y} and column {x}");
        Err(ParamError::new(&["population", "hosts"], message))
    }
}

impl PopulationTables {
    fn new(rules: &Rules) -> Self {
        let (population, mut taken, mut excess) = (Population::new(&rules.source), Vec::new(), None);
        let mut initial_groups = Vec::new();
        for (index, state) in rules.shared.program.definition.states.iter().enumerate() {
            let values = state.initial_map.as_ref().map_or(&[][..], |raster| raster.map().in_reading_order());
            taken.resize(taken.len().max(values.len()), 0.0);
            let counts = (0..).zip(round_keeping_total(values.iter().copied())).filter(|&(_, hosts)| hosts > 0);
            let groups = counts.map(|(at, hosts)| {
                let position = Position::of(population.size.cell(at));
                // Rounding alone can leave a cell short by less than a host. A run then takes those that are there.
                taken[at as usize] += values[at as usize];
                let is_excess = taken[at as usize] >= f64::from(population.at(position)) + 1.0;
                excess = excess.or(is_excess.then_some((index, position)));
                Group { position, hosts }
            });
            initial_groups.push(groups.collect());
        }
        Self { population, initial_groups, excess, kernels: WeakCache::default() }
    }
}

struct WeakCache<K, V>(Mutex<Vec<(K, Weak<V>)>>);

impl<K, V> Default for WeakCache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + PartialEq, V> WeakCache<K, V> {
    fn get(&self, key: &K, new: impl FnOnce() -> V) -> Arc<V> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|(_, value)| value.strong_count() > 0);
        entries.iter().filter(|(known, _)| known == key).find_map(|(_, value)| value.upgrade()).unwrap_or_else(|| {
            let value = Arc::new(new());
            entries.push((key.clone(), Arc::downgrade(&value)));
            value
        })
    }
}
