//! Whether a run without active cases could get one again. This is a reachability search in the graph of states: it
//! considers which states hold cells, but not where the cells are.

use super::rule_set::{RuleSet, Transition};
use crate::{Actions, state_set::StateSet};

/// The transitions that have a probability above 0.
#[derive(Clone)]
pub struct Reachability(Vec<Edge>);

#[derive(Clone)]
struct Edge {
    from: usize,
    to: usize,
    /// If given, the transition needs a cell in one of these states.
    needs: Option<StateSet>,
}

/// The states that hold someone.
#[inline]
pub fn occupied(counts: &[u64]) -> StateSet {
    (0..counts.len()).filter(|&state| counts[state] > 0).collect()
}

impl Reachability {
    pub fn new(rules: &[Transition]) -> Self {
        // For each state, the wait and the position of the first rule that is certain to empty it.
        let mut first_certain = [(u64::MAX, 0); u128::BITS as usize];
        for (index, rule) in rules.iter().enumerate().filter(|(_, rule)| rule.is_certain() && !rule.has_random_wait) {
            first_certain[rule.from] = first_certain[rule.from].min((rule.after, index));
        }
        let can_fire = |&(index, rule): &(usize, &Transition)| {
            (rule.p > 0.0 || rule.far > 0.0) && (rule.after, index) <= first_certain[rule.from]
        };
        let edge = |(_, rule): (usize, &Transition)| {
            let needs_no_neighbor =
                rule.near.is_empty() || rule.p > 0.0 && rule.count.is_some_and(|counts| counts & 1 != 0);
            Edge { from: rule.from, to: rule.to, needs: (!needs_no_neighbor).then_some(rule.near) }
        };
        Self(rules.iter().enumerate().filter(can_fire).map(edge).collect())
    }

    /// Adds the transitions that `actions` make possible.
    pub fn with_actions(mut self, rules: &RuleSet, actions: &Actions) -> Self {
        let moves = rules.valid_moves(actions).filter(|(_, change)| change.chance > 0.0);
        let moves = moves.map(|(_, change)| (change.from, change.to));
        let campaigns = actions.campaigns.iter().filter(|campaign| campaign.chance > 0.0 && campaign.capacity > 0);
        for campaign in campaigns {
            let needs = campaign.around.map(|(states, _)| states);
            self.0.extend(campaign.from.iter().map(|from| Edge { from, to: campaign.to, needs }));
        }
        let edges = rules.infection().filter(|_| actions.infect > 0).into_iter().chain(moves);
        self.0.extend(edges.map(|(from, to)| Edge { from, to, needs: None }));
        self
    }

    /// Whether a chain of transitions leads to an active state from the inactive states that hold cells. For a model
    /// without active states this is always true, so that it never dies out.
    pub fn can_reignite(&self, active: StateSet, occupied: StateSet) -> bool {
        let mut reached: StateSet = occupied.iter().filter(|&state| !active.contains(state)).collect();
        loop {
            let before = reached;
            for edge in &self.0 {
                if reached.contains(edge.from) && edge.needs.is_none_or(|needs| reached.overlaps(needs)) {
                    reached.insert(edge.to);
                }
            }
            if reached == before {
                return active.is_empty() || reached.overlaps(active);
            }
        }
    }
}
