//! Which interventions are on in which step.

use super::intervention::{Rule, Start};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    AwaitingTrigger,
    StartsAt(u64),
    On { since: u64 },
    Over,
}

/// The phase of each of a scenario's interventions in the next step.
#[derive(Clone, Default)]
pub(super) struct Schedule {
    phases: Vec<Phase>,
}

impl Schedule {
    pub fn restart(&mut self, rules: &[Rule]) {
        self.phases.clear();
        self.phases.extend(rules.iter().map(|rule| match rule.start {
            _ if !rule.enabled => Phase::Over,
            Start::Step(step) => Phase::StartsAt(step),
            Start::Above { .. } => Phase::AwaitingTrigger,
        }));
    }

    /// Updates the phases for step `next`, given what each rule watches in the step before. Returns whether any
    /// intervention comes on or goes off.
    pub fn advance(&mut self, rules: &[Rule], next: u64, watched: impl Fn(&Rule) -> f64) -> bool {
        let mut switched = false;
        for (rule, phase) in rules.iter().zip(&mut self.phases) {
            let was_on = matches!(phase, Phase::On { .. });
            if let Phase::On { since } = *phase
                && (rule.duration.is_some_and(|steps| next >= since + steps)
                    || rule.end_below.is_some_and(|threshold| watched(rule) < threshold))
            {
                *phase = if matches!(rule.start, Start::Step(_)) { Phase::Over } else { Phase::AwaitingTrigger };
            }
            if let (Phase::AwaitingTrigger, Start::Above { threshold, delay, armed_from }) = (*phase, rule.start)
                && next >= armed_from
                && watched(rule) > threshold
            {
                *phase = Phase::StartsAt(next + delay);
            }
            if *phase == Phase::StartsAt(next) {
                *phase = Phase::On { since: next };
            }
            switched |= was_on != matches!(phase, Phase::On { .. });
        }
        switched
    }

    pub fn is_on(&self) -> impl Iterator<Item = bool> + Clone {
        self.phases.iter().map(|phase| matches!(phase, Phase::On { .. }))
    }

    pub fn on<'a>(&self, rules: &'a [Rule]) -> impl Iterator<Item = &'a Rule> + Clone {
        rules.iter().zip(self.is_on()).filter_map(|(rule, is_on)| is_on.then_some(rule))
    }

    /// Whether `holds` may be true at step `next` or any later step, assuming that prevalence stays at zero.
    pub fn holds_now_or_later(&self, rules: &[Rule], mut next: u64, holds: impl Fn(&Self) -> bool) -> bool {
        let mut future = self.clone();
        while !holds(&future) && !future.with_a_watcher_switched(rules).any(|switched| holds(&switched)) {
            let change = |(rule, phase): (&Rule, &Phase)| match *phase {
                Phase::StartsAt(step) => Some(step),
                Phase::On { .. } if rule.watch.is_none() && rule.end_below > Some(0.0) => Some(next + 1),
                Phase::On { since } => rule.duration.map(|steps| since + steps),
                Phase::AwaitingTrigger | Phase::Over => None,
            };
            let Some(step) = rules.iter().zip(&future.phases).filter_map(change).min() else { return false };
            next = step;
            future.advance(rules, next, |rule| if rule.watch.is_some() { f64::NAN } else { 0.0 });
        }
        true
    }

    /// A watched expression can change without any case, so each rule that has one may switch at any time.
    fn with_a_watcher_switched(&self, rules: &[Rule]) -> impl Iterator<Item = Self> {
        rules.iter().enumerate().filter(|(_, rule)| rule.watch.is_some()).filter_map(|(index, rule)| {
            let switched = match self.phases[index] {
                Phase::AwaitingTrigger => Phase::On { since: 0 },
                Phase::On { .. } if rule.end_below.is_some() => Phase::Over,
                _ => return None,
            };
            let mut other = self.clone();
            other.phases[index] = switched;
            Some(other)
        })
    }
}
