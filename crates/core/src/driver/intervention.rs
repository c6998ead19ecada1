//! Interventions: their keys, and the checks that turn the keys' values into a [`Rule`].

use std::sync::Arc;

use crate::{
    Actions, Domain, Move, Param, ParamError, Params, Raster, Schema, Size, Value,
    campaign::Campaign,
    expression::{Expression, Formula, Scope},
    names,
    state_set::StateSet,
    value::positions_of_names,
};

/// A named intervention, and the values of its keys.
#[derive(Clone, Debug)]
pub struct Intervention {
    /// The name that the experiment gives it.
    pub name: String,
    /// Values for the keys of [`Intervention::keys`].
    pub values: Params,
}

impl Intervention {
    /// An intervention that gives any of these keys is a campaign, and reports how many people it moved.
    #[doc(hidden)]
    pub const TARGETING_KEYS: [&str; 3] = ["capacity", "around", "region"];

    /// The keys that an intervention in this model can have, as the parameters of a schema of their own.
    pub fn keys(model: &Schema) -> Arc<Schema> {
        let optional = |name: &str, domain, meaning: &str| Param::new(name, domain, Value::Null, meaning);
        let (steps, non_negative) = (Domain::Int(0, Domain::LONGEST), Domain::Real(0.0, f64::INFINITY));
        let states = || model.movable_looks();
        let mut keys = Schema::new(&model.name, "An intervention.");
        keys.params = vec![
            Param::new("enabled", Domain::Bool, true, "Whether it acts at all."),
            optional("start_step", steps.clone(), "The first step that it affects."),
            optional("watch", Domain::Expression, "What its thresholds look at. Unless given, `active / people`."),
            optional("start_above", Domain::FINITE, "It is on from the step after the watched value is above this."),
            Param::new("delay", steps.clone(), 0, "Steps by which a start from `start_above` is put off."),
            optional("duration", steps, "How many steps it stays on."),
            optional("end_below", Domain::FINITE, "It is off from the step after the watched value is below this."),
            Param::new("infect", Domain::Int(0, i64::MAX), 0, "Random susceptible people who are infected each step."),
        ];
        if model.takes_moves {
            keys.params.extend([
                optional("move.from", Domain::Names(states()), "The state or states that people are moved out of."),
                optional("move.to", Domain::Name(states()), "The state that they are moved to."),
                Param::new("move.p", Domain::CHANCE, 1.0, "Chance of that, for each person and step."),
            ]);
        } else {
            let meaning = "Chance that a susceptible person is vaccinated, each step.";
            keys.params.push(Param::new("vaccinate", Domain::CHANCE, 0.0, meaning));
        }
        if model.takes_campaigns {
            keys.params.extend([
                optional(
                    "capacity",
                    Domain::Int(0, i64::MAX),
                    "The most people that it moves or vaccinates in a step.",
                ),
                optional("region", Domain::Raster, "It only reaches the cells where this raster is above 0."),
                optional("priority", Domain::Raster, "Under a `capacity`, cells with higher values go first."),
            ]);
        }
        if model.takes_campaigns && model.takes_moves {
            keys.params.extend([
                optional("around", Domain::Names(states()), "It only reaches cells near someone in these states."),
                Param::new("radius", non_negative.clone(), 0.0, "How near that is."),
            ]);
        }
        for &Param { ref name, ref domain, verbatim, .. } in model.params.iter().filter(|param| param.live) {
            let key = |group, domain, what| Param {
                verbatim,
                ..optional(&format!("{group}.{name}"), domain, &format!("{what} `{name}` while it is on."))
            };
            keys.params.push(key("set", domain.clone(), "The value of"));
            let factors = match domain {
                Domain::Real(..) => non_negative.clone(),
                Domain::Positive(_) => Domain::Positive(f64::INFINITY),
                _ => continue,
            };
            keys.params.push(key("scale", factors, "A factor on"));
        }
        Arc::new(keys)
    }

    /// Whether the intervention is enabled.
    pub fn is_enabled(&self) -> bool {
        *self.values.get("enabled") == Value::Bool(true)
    }

    fn error<T>(&self, keys: &[&str], problem: &str) -> Result<T, ParamError> {
        let names = keys.iter().map(|key| format!("{}.{key}", self.name)).collect();
        Err(ParamError { names, message: format!("the intervention `{}` {problem}", self.name) })
    }

    /// The value of a key, if the model has that key and the intervention gives it.
    fn given(&self, key: &str) -> Option<&Value> {
        let index = self.values.schema().params.iter().position(|param| param.name == key)?;
        self.values.is_given(key).then(|| &self.values.values()[index])
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.values.get(key).number()
    }

    /// Checks the keys against each other. `number` is the intervention's position among those that are enabled.
    pub(super) fn rule(&self, model: &Schema, size: Size, number: usize) -> Result<Rule, ParamError> {
        if self.number("end_below").and(self.number("duration")).is_some() {
            return self.error(&["end_below", "duration"], "takes `end_below` or `duration`, not both");
        }
        // Step 0 is the initial state, which no intervention affects.
        let first_step = (self.number("start_step").unwrap_or(0.0) as u64).max(1);
        let start = match (self.number("start_above"), self.values.count("delay")) {
            (Some(threshold), delay) => Start::Above { threshold, delay, armed_from: first_step },
            (None, 0) => Start::Step(first_step),
            (None, _) => {
                return self.error(&["delay"], "has a `delay`, which only puts off a start from `start_above`");
            }
        };
        let prefixed = |prefix: &'static str| {
            let keys = self.values.schema().params.iter().zip(self.values.values());
            let keys = keys.filter(|(_, value)| **value != Value::Null);
            keys.filter_map(move |(key, value)| Some((model.find_param(key.name.strip_prefix(prefix)?)?, value)))
        };
        let (actions, action) = (self.actions(model)?, if model.takes_moves { "move" } else { "vaccinate" });
        let rule = Rule {
            enabled: self.is_enabled() && self.number("duration") != Some(0.0),
            start,
            duration: self.number("duration").map(|steps| steps as u64),
            end_below: self.number("end_below"),
            watch: self.watch(model)?,
            set: prefixed("set.").map(|(param, value)| (param, value.clone())).collect(),
            scale: prefixed("scale.").filter_map(|(param, value)| Some((param, value.number()?))).collect(),
            campaign: self.campaign(model, &actions, size, number)?,
            is_targeted: Self::TARGETING_KEYS.iter().any(|key| self.given(key).is_some()),
            actions,
        };
        let moves = self.given("move.from").or(self.given("vaccinate")).is_some();
        if let Some(key) = Self::TARGETING_KEYS.into_iter().find(|key| !moves && self.given(key).is_some()) {
            return self.error(&[key], &format!("has `{key}`, which only limits `{action}`"));
        }
        if rule.set.is_empty() && rule.scale.is_empty() && !moves && self.given("infect").is_none() {
            let problem = format!("does nothing: give it {}", names::list(["set", "scale", "infect", action]));
            return self.error(&["enabled"], &problem);
        }
        Ok(rule)
    }

    fn watch(&self, model: &Schema) -> Result<Option<Formula>, ParamError> {
        let mut thresholds = ["start_above", "end_below"].into_iter().filter_map(|key| Some((key, self.number(key)?)));
        let Some(text) = self.values.get("watch").text() else {
            let Some((key, share)) = thresholds.find(|(_, share)| !(0.0..=1.0).contains(share)) else {
                return Ok(None);
            };
            let name = format!("{}.{key}", self.name);
            let hint = "it is compared with `active / people`, unless `watch` names something else";
            return Err(ParamError::new(&[&name], format!("`{name}` must be {}, not {share}; {hint}", Domain::CHANCE)));
        };
        if thresholds.next().is_none() {
            return self.error(&["watch"], "has a `watch`, but no `start_above` or `end_below` to compare it with");
        }
        let is_name = Formula::is_taken(text, model, Scope::Step);
        let expression = if is_name { Ok(Expression::variable(text)) } else { Expression::parse(text) };
        match expression.and_then(|expression| Formula::new(expression, model, Scope::Step, &[])) {
            Ok(formula) => Ok(Some(formula)),
            Err(error) => self.error(&["watch"], &format!("cannot watch \"{text}\": {error}")),
        }
    }

    /// The states that a key lists.
    fn states(&self, key: &str, model: &Schema) -> Vec<usize> {
        let names = model.movable_looks();
        self.given(key).and_then(|value| positions_of_names(&names, value.text()?)).unwrap_or_default()
    }

    fn actions(&self, model: &Schema) -> Result<Actions, ParamError> {
        let mut actions = Actions { infect: self.values.count("infect"), ..Actions::default() };
        if !model.takes_moves {
            actions.vaccinate = self.values.real("vaccinate");
            return Ok(actions);
        }
        let holds_people = |look: usize| model.states.get(look).is_some_and(|state| state.holds_people);
        match (&self.states("move.from", model)[..], &self.states("move.to", model)[..]) {
            (from, &[to]) if from.iter().any(|&from| holds_people(from) != holds_people(to)) => {
                let problem = "has a `move` that would add or remove people, as one of its states is `empty`";
                return self.error(&["move.to"], problem);
            }
            (from @ [_, ..], &[to]) if !from.contains(&to) => {
                actions.moves.extend(from.iter().map(|&from| Move { from, to, chance: self.values.real("move.p") }));
            }
            ([], []) if !self.values.is_given("move.p") => {}
            _ => {
                let problem = "needs two different states as `from` and `to` of its `move`";
                return self.error(&["move.to", "move.from", "move.p"], problem);
            }
        }
        Ok(actions)
    }

    /// The intervention's `vaccinate` or `move` as a campaign.
    fn campaign(
        &self,
        model: &Schema,
        actions: &Actions,
        size: Size,
        number: usize,
    ) -> Result<Option<Campaign>, ParamError> {
        for (key, needed) in [("radius", "around"), ("priority", "capacity")] {
            if self.given(key).is_some() && self.given(needed).is_none() {
                return self.error(&[key], &format!("has a `{key}`, which does nothing without `{needed}`"));
            }
        }
        let raster = |key: &str| -> Result<Option<Arc<Raster>>, ParamError> {
            let Some(Value::Raster(raster)) = self.given(key) else { return Ok(None) };
            raster.check_size(&format!("{}.{key}", self.name), size).map(|()| Some(raster.clone()))
        };
        let (region, priority) = (raster("region")?, raster("priority")?);
        let (from, to, chance) = match actions.moves.first() {
            _ if !model.takes_campaigns => return Ok(None),
            Some(first) => (actions.moves.iter().map(|change| change.from).collect(), first.to, first.chance),
            None if actions.vaccinate > 0.0 => (StateSet::of(0), 0, actions.vaccinate),
            None => return Ok(None),
        };
        let capacity = self.given("capacity").map_or(u64::MAX, |_| self.values.count("capacity"));
        let around = self
            .given("around")
            .map(|_| (self.states("around", model).into_iter().collect(), self.values.real("radius")));
        Ok(Some(Campaign { number, from, to, chance, capacity, around, region, priority }))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Start {
    Step(u64),
    /// `armed_from` is the first step that the trigger can switch on.
    Above {
        threshold: f64,
        delay: u64,
        armed_from: u64,
    },
}

/// A checked intervention, in the form that the driver uses.
pub(super) struct Rule {
    pub enabled: bool,
    pub start: Start,
    pub duration: Option<u64>,
    pub end_below: Option<f64>,
    /// What the thresholds look at, if not the prevalence.
    pub watch: Option<Formula>,
    /// Parameters by their position in the schema.
    pub set: Vec<(usize, Value)>,
    pub scale: Vec<(usize, f64)>,
    pub actions: Actions,
    /// The `vaccinate` or `moves` of `actions`, with their limits.
    pub campaign: Option<Campaign>,
    /// Whether there are such limits.
    pub is_targeted: bool,
}

impl Rule {
    /// The earliest step in which it could be on.
    pub fn first_step(&self) -> u64 {
        match self.start {
            Start::Step(step) => step,
            Start::Above { delay, armed_from, .. } => armed_from + delay,
        }
    }

    pub fn can_act_by(&self, step: u64) -> bool {
        self.enabled && self.first_step() <= step
    }

    pub fn changed_params(&self) -> impl Iterator<Item = usize> {
        self.set.iter().map(|entry| entry.0).chain(self.scale.iter().map(|entry| entry.0))
    }
}
