//! The combined effect of the interventions that are on in a step.

use super::intervention::Rule;
use crate::{Actions, Params, Value};

pub(super) struct Effects {
    /// The values after every `set` and then every `scale`.
    pub unclipped: Params,
    /// Each scaled parameter that follows another, with that one.
    pub followers: Vec<(usize, usize)>,
    scaled: Vec<usize>,
    actions: Actions,
}

impl Effects {
    pub fn of<'a>(base: &Params, on: impl Iterator<Item = &'a Rule> + Clone) -> Self {
        let (mut params, mut actions) = (base.clone(), Actions::default());
        for rule in on.clone() {
            rule.set.iter().for_each(|(param, value)| params.put(*param, value.clone()));
            // A model makes its plain moves before any campaign. To keep the order, later moves become campaigns too.
            match rule.campaign.as_ref().filter(|_| rule.is_targeted || !actions.campaigns.is_empty()) {
                Some(campaign) => {
                    actions.infect = actions.infect.saturating_add(rule.actions.infect);
                    actions.campaigns.push(campaign.clone());
                }
                None => actions.add(&rule.actions),
            }
        }
        let mut scaled: Vec<_> = on.clone().flat_map(|rule| &rule.scale).map(|entry| entry.0).collect();
        scaled.sort_unstable();
        scaled.dedup();
        let factor_on = |rule: &Rule, index| rule.scale.iter().find(|entry| entry.0 == index).map(|entry| entry.1);
        let mut followers = Vec::new();
        // A parameter follows an earlier one, so going backwards finds that one's value still unscaled.
        for &index in scaled.iter().rev() {
            // A follower takes the factor on its source from each rule that gives it none of its own.
            let source = params.source_of(index);
            let factors = on.clone().filter_map(|rule| factor_on(rule, index).or(factor_on(rule, source)));
            if let Some(value) = params.values()[source].number() {
                params
                    .put(index, factors.fold(value, |value, factor| (value * factor).clamp(f64::MIN, f64::MAX)).into());
                followers.extend((source != index).then_some((index, source)));
            }
        }
        Self { unclipped: params, followers, scaled, actions }
    }

    /// The values, each clipped to its domain, and the actions.
    pub fn clipped(self) -> (Params, Actions) {
        let mut params = self.unclipped;
        for index in self.scaled {
            let clipped = params.values()[index].number().map(|value| params.schema().params[index].domain.clip(value));
            params.put(index, Value::from(clipped));
        }
        (params, self.actions)
    }
}
