//! Whether a run with no one active can still get a case, judged by which states hold cells and not by where.

use super::{
    definition::StateSet,
    rules::{Rules, Transition},
};
use crate::Actions;

/// The ways from one state to another that have a chance.
pub struct Prospects(Vec<Way>);

struct Way {
    from: usize,
    to: usize,
    /// The states of which one must hold cells, if it takes any.
    needs: Option<StateSet>,
}

impl Prospects {
    pub fn new(rules: &[Transition]) -> Self {
        let is_open = |&(position, rule): &(usize, &Transition)| {
            let forestalls = |(at, other): (usize, &Transition)| {
                other.from == rule.from && other.is_certain() && (other.after, at) < (rule.after, position)
            };
            (rule.p > 0.0 || rule.far > 0.0) && !rules.iter().enumerate().any(forestalls)
        };
        let way = |(_, rule): (usize, &Transition)| {
            let fires_alone = rule.near.is_empty() || rule.p > 0.0 && rule.count.is_some_and(|counts| counts & 1 != 0);
            Way { from: rule.from, to: rule.to, needs: (!fires_alone).then_some(rule.near) }
        };
        Self(rules.iter().enumerate().filter(is_open).map(way).collect())
    }

    /// Adds the ways that these actions open.
    pub fn with(mut self, rules: &Rules, actions: &Actions) -> Self {
        let moves =
            rules.moves(actions).filter(|(_, shift)| shift.chance > 0.0).map(|(_, shift)| (shift.from, shift.to));
        let ways = rules.infection().filter(|_| actions.infect > 0).into_iter().chain(moves);
        self.0.extend(ways.map(|(from, to)| Way { from, to, needs: None }));
        self
    }

    /// Whether some chain leads to an active state from the others that hold cells. Without active states, it is
    /// always true: such a model never dies out.
    pub fn can_reignite(&self, active: StateSet, counts: &[u64]) -> bool {
        let mut reached: StateSet =
            (0..counts.len()).filter(|&state| counts[state] > 0 && !active.has(state)).collect();
        loop {
            let before = reached;
            for way in &self.0 {
                if reached.has(way.from) && way.needs.is_none_or(|needs| reached.overlaps(needs)) {
                    reached.insert(way.to);
                }
            }
            if reached == before {
                return active.is_empty() || reached.overlaps(active);
            }
        }
    }
}
