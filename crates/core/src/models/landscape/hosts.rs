//! The interface of the two ways of keeping hosts.

use super::{
    cell_set::CellSet,
    discs::Discs,
    population::{Population, Position},
    rules::{Contact, Rules},
    stream::Purpose,
    tables::{KernelTables, Tables},
};
use crate::{Backend, Seed, campaign::Campaign, models::definition::rule_set::Transition, random::Draws};

/// Some of the hosts of one cell.
#[derive(Clone, Copy, Default)]
pub struct Group {
    pub position: Position,
    pub hosts: u32,
}

/// Everything about a point that stays the same in all its runs.
pub struct Context {
    pub rules: std::sync::Arc<Rules>,
    pub tables: Tables,
    pub backend: Backend,
}

impl Context {
    #[inline(always)]
    pub fn population(&self) -> &Population {
        &self.tables.of_population.population
    }

    /// A rule's contact and the tables of its kernel, if it has `near`.
    #[inline]
    pub fn contact(&self, rule: usize) -> Option<(&Contact, &KernelTables)> {
        self.rules.contacts[rule].as_ref().zip(self.tables.kernels[rule].as_deref())
    }
}

/// The inputs of one step.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub context: &'a Context,
    /// The rules with the current values of the live parameters.
    pub transitions: &'a [Transition],
    pub seed: Seed,
    pub number: u64,
}

impl Step<'_> {
    pub fn draws(&self, purpose: Purpose, stream: u32) -> Draws {
        purpose.draws(self.seed, self.number, stream)
    }

    pub fn is_infection(&self, rule: usize) -> bool {
        self.context.rules.shared.is_infection(self.transitions[rule].from, self.transitions[rule].to)
    }
}

/// The state of every host. Hosts of one cell and state differ only in their waits.
pub trait Hosts: Clone + Send + 'static {
    fn new(context: &Context) -> Self;

    /// Puts all hosts in the first state, at step 0.
    fn reset(&mut self, step: &Step<'_>);

    /// Makes [`Self::count`] and [`Self::transfer`] work for a state until the next reset. They always do for the first.
    fn start_counting(&mut self, _context: &Context, _state: usize) {}

    fn count(&self, context: &Context, state: usize, position: Position) -> u32;

    /// Visits each cell that has a host in `state`, at least once.
    fn for_each_cell(&self, context: &Context, state: usize, mut visit: impl FnMut(Position)) {
        self.for_each_group(context, state, |group| visit(group.position));
    }

    /// Visits each cell that has a host in `state` once, with its count.
    fn for_each_group(&self, context: &Context, state: usize, visit: impl FnMut(Group));

    /// Moves all of a campaign's eligible hosts in the discs, and adds their numbers to `moved`. The result depends
    /// neither on the order of the discs, nor on discs that were emptied before.
    fn empty_discs(
        &mut self,
        step: &Step<'_>,
        campaign: &Campaign,
        discs: &Discs<'_>,
        draws: &mut Draws,
        moved: &mut [u64],
    ) {
        let (mut set, mut cells) = (CellSet::default(), Vec::new());
        set.fit(discs.size);
        discs.for_each_word_in_region(campaign, |word| set.insert_word(word));
        set.list(None, &mut cells);
        cells.sort_unstable();
        for state in campaign.from.iter() {
            let group = |&position| Group { position, hosts: self.count(step.context, state, position) };
            let groups: Vec<_> = cells.iter().map(group).collect();
            moved[state] += groups.iter().map(|group| u64::from(group.hosts)).sum::<u64>();
            self.transfer(step, state, campaign.to, &groups, draws);
        }
    }

    /// Moves hosts to another state. No cell may have two groups, and which hosts of a cell move is random.
    fn transfer(&mut self, step: &Step<'_>, from: usize, to: usize, groups: &[Group], draws: &mut Draws);

    /// Makes a step by the rules, given the `totals` of the states. It adds how often each rule fired to `fired`, and
    /// appends the infections to the `log` if there is one.
    fn apply_rules(&mut self, step: &Step<'_>, totals: &[u64], fired: &mut [u64], log: Option<&mut Vec<Group>>);

    /// Draws the waits that are under way again, if any were drawn ahead.
    fn redraw_waits(&mut self, step: &Step<'_>);
}

/// Working memory, which a copy of a run does not need.
#[derive(Default)]
pub struct Transient<T>(pub T);

impl<T: Default> Clone for Transient<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}
