//! The values of the parameters in each step: the user's changes, then the interventions, and then the forcing.

use super::{Run, Scenario, effects::Effects, intervention::Rule};
use crate::{
    Params, Seed, Value,
    study::{Factor, ForcingState},
};

impl Run {
    /// The values before interventions and forcing.
    pub(super) fn base_params(&self) -> &Params {
        self.changed_params.as_ref().unwrap_or(self.scenario.params())
    }

    /// The values that the latest step was made with.
    #[inline]
    pub(super) fn params(&self) -> &Params {
        self.current_params.as_ref().unwrap_or(self.scenario.params())
    }

    /// Gives the simulation its values for `step`, if they differ from those of the step before.
    #[inline]
    pub(super) fn update_params(&mut self, step: u64) -> Result<(), String> {
        let was_stale = std::mem::take(&mut self.is_stale);
        if was_stale {
            let effects = Effects::of(self.base_params(), self.schedule.on(self.scenario.rules()));
            self.forcing.rebase(&effects.unclipped, &effects.followers);
            let (params, actions) = effects.clipped();
            (self.current_params, self.actions) = (Some(params), actions);
        } else if self.scenario.schema().study.forcing.is_empty() {
            return Ok(());
        }
        let params = self.current_params.as_mut().expect("a forced run starts stale");
        if self.forcing.apply(&self.scenario, params, self.seed, step)? || was_stale {
            self.scenario.point().check_changed(params).map_err(|error| error.message)?;
            self.simulation.set(params);
        }
        Ok(())
    }

    /// Whether a new case could appear in the next step or a later one, although no case is active.
    ///
    /// The model is asked about the values before forcing, since a factor that is 0 now may not be later.
    pub(super) fn could_reignite_later(&self) -> bool {
        let (rules, next) = (self.scenario.rules(), self.history.step + 1);
        self.schedule.holds_now_or_later(rules, next, |schedule| {
            let (mut params, actions) = Effects::of(self.base_params(), schedule.on(rules)).clipped();
            let ceased = self
                .scenario
                .schema()
                .study
                .forcing
                .iter()
                .filter(|forcing| forcing.has_ceased(next, self.scenario.day_of_step_zero()));
            ceased.for_each(|forcing| params.put(forcing.param, Value::Real(0.0)));
            self.scenario.point().could_reignite(&self.tally, &params, &actions)
        })
    }
}

impl Scenario {
    /// Looks for values that would fail every run: under each intervention by itself, and in the forcing of the first
    /// `steps` steps. Forcing that depends on chance or on an intervention is left to the runs.
    #[doc(hidden)]
    pub fn check_ahead(&self, steps: u64) -> Result<(), String> {
        let (schema, enabled) =
            (self.schema(), self.rules().iter().zip(self.interventions()).filter(|(rule, _)| rule.enabled));
        let check = |params: &Params| self.point().check_changed(params).map_err(|error| error.message);
        for (rule, intervention) in enabled.clone().filter(|(rule, _)| rule.changed_params().next().is_some()) {
            let (params, _) = Effects::of(self.params(), [rule].into_iter()).clipped();
            check(&params).map_err(|problem| format!("under the intervention `{}`, {problem}", intervention.name))?;
        }
        let changed: Vec<_> = enabled.flat_map(|(rule, _): (&Rule, _)| rule.changed_params()).collect();
        let all = &schema.study.forcing;
        let walks: Vec<_> =
            all.iter().filter(|one| matches!(one.factor, Factor::RandomWalk { .. })).map(|one| one.param).collect();
        let is_uncertain = |used: usize| changed.contains(&used) || walks.contains(&used);
        if all.is_empty() || all.iter().any(|forcing| forcing.factor.params().any(is_uncertain)) {
            return Ok(());
        }
        let (mut forcing, mut params) = (ForcingState::default(), self.params().clone());
        forcing.restart(schema);
        forcing.rebase(&params, &[]);
        (1..=steps).try_for_each(|step| {
            let forced = forcing.apply(self, &mut params, Seed(0), step);
            let checked =
                forced.and_then(|_| if changed.is_empty() && walks.is_empty() { check(&params) } else { Ok(()) });
            checked.map_err(|problem| format!("at step {step}, {problem}"))
        })
    }
}
