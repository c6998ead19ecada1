//! Interventions: their keys, the checks on them, and their combined effect on parameters and actions.

use std::sync::Arc;

use crate::{Actions, Domain, Move, Param, ParamError, Params, Schema, Value, names};

/// A named intervention, and the values of its keys.
#[derive(Clone, Debug)]
pub struct Intervention {
    /// The name that the experiment gives it.
    pub name: String,
    /// Values for the keys of [`Intervention::keys`].
    pub values: Params,
}

impl Intervention {
    /// The keys that an intervention in this model can have, as the parameters of a schema of their own.
    pub fn keys(model: &Schema) -> Arc<Schema> {
        let optional = |name: &str, domain, meaning: &str| Param::new(name, domain, Value::Null, meaning);
        let (steps, share) = (Domain::Int(0, Domain::LONGEST), Domain::Real(0.0, f64::INFINITY));
        let mut keys = Schema::new(&model.name, "An intervention.");
        keys.params = vec![
            Param::new("enabled", Domain::Bool, true, "Whether it acts at all."),
            optional("start_step", steps.clone(), "The first step that it affects."),
            optional("start_above", Domain::CHANCE, "It is on from the step after `active` / `people` is above this."),
            Param::new("delay", steps.clone(), 0, "Steps by which a start from `start_above` is put off."),
            optional("duration", steps, "How many steps it stays on."),
            optional("end_below", Domain::CHANCE, "It is off from the step after `active` / `people` is below this."),
            Param::new("infect", Domain::Int(0, i64::MAX), 0, "Random susceptible people who are infected each step."),
        ];
        if model.takes_moves {
            let states = || Domain::Name(model.legend.iter().map(|look| look.name.as_str().into()).collect());
            keys.params.extend([
                optional("move.from", states(), "The state that cells are moved out of."),
                optional("move.to", states(), "The state that they are moved to."),
                Param::new("move.p", Domain::CHANCE, 1.0, "Chance of that, for each cell and step."),
            ]);
        } else {
            let meaning = "Chance that a susceptible person is vaccinated, each step.";
            keys.params.push(Param::new("vaccinate", Domain::CHANCE, 0.0, meaning));
        }
        for &Param { ref name, ref domain, verbatim, .. } in model.params.iter().filter(|param| param.live) {
            let key = |group, domain, what| Param {
                verbatim,
                ..optional(&format!("{group}.{name}"), domain, &format!("{what} `{name}` while it is on."))
            };
            keys.params.push(key("set", domain.clone(), "The value of"));
            let factors = match domain {
                Domain::Real(..) => share.clone(),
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

    fn error(&self, keys: &[&str], problem: &str) -> ParamError {
        let names = keys.iter().map(|key| format!("{}.{key}", self.name)).collect();
        ParamError { names, message: format!("the intervention `{}` {problem}", self.name) }
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.values.get(key).number()
    }

    /// Checks the keys against each other, and converts them to a [`Rule`].
    pub(super) fn rule(&self, model: &Schema) -> Result<Rule, ParamError> {
        for pair in [["start_above", "start_step"], ["end_below", "duration"]] {
            if pair.iter().all(|key| self.number(key).is_some()) {
                return Err(self.error(&pair, &format!("takes {}, not both", names::list(pair))));
            }
        }
        let start = match (self.number("start_above"), self.values.count("delay")) {
            (Some(share), delay) => Start::Above { share, delay },
            // Step 0 is the initial state, which no intervention affects.
            (None, 0) => Start::Step((self.number("start_step").unwrap_or(0.0) as u64).max(1)),
            (None, _) => {
                return Err(self.error(&["delay"], "has a `delay`, which only puts off a start from `start_above`"));
            }
        };
        let prefixed = |prefix: &'static str| {
            let keys = self.values.schema().params.iter().zip(self.values.values());
            let keys = keys.filter(|(_, value)| **value != Value::Null);
            keys.filter_map(move |(key, value)| Some((model.find_param(key.name.strip_prefix(prefix)?)?, value)))
        };
        let rule = Rule {
            enabled: self.is_enabled() && self.number("duration") != Some(0.0),
            start,
            duration: self.number("duration").map(|steps| steps as u64),
            end_below: self.number("end_below"),
            set: prefixed("set.").map(|(param, value)| (param, value.clone())).collect(),
            scale: prefixed("scale.").filter_map(|(param, value)| Some((param, value.number()?))).collect(),
            actions: self.actions(model)?,
        };
        let acts = ["infect", if model.takes_moves { "move.from" } else { "vaccinate" }];
        if rule.set.is_empty() && rule.scale.is_empty() && !acts.iter().any(|key| self.values.is_given(key)) {
            let last = if model.takes_moves { "move" } else { "vaccinate" };
            let problem = format!("does nothing: give it {}", names::list(["set", "scale", "infect", last]));
            return Err(self.error(&["enabled"], &problem));
        }
        Ok(rule)
    }

    fn actions(&self, model: &Schema) -> Result<Actions, ParamError> {
        let mut actions = Actions { infect: self.values.count("infect"), ..Actions::default() };
        if !model.takes_moves {
            actions.vaccinate = self.values.real("vaccinate");
            return Ok(actions);
        }
        let state = |key| model.legend.iter().position(|look| Some(look.name.as_str()) == self.values.get(key).text());
        let holds_people = |look: usize| model.states.get(look).is_some_and(|state| state.holds_people);
        match (state("move.from"), state("move.to")) {
            (Some(from), Some(to)) if holds_people(from) != holds_people(to) => {
                let problem = "has a `move` that would add or remove people, as one of its states is `empty`";
                return Err(self.error(&["move.to"], problem));
            }
            (Some(from), Some(to)) if from != to => {
                actions.moves.push(Move { from, to, chance: self.values.real("move.p") })
            }
            (None, None) if !self.values.is_given("move.p") => {}
            _ => {
                let problem = "needs two different states as `from` and `to` of its `move`";
                return Err(self.error(&["move.to", "move.from", "move.p"], problem));
            }
        }
        Ok(actions)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Start {
    Step(u64),
    Above { share: f64, delay: u64 },
}

/// A checked intervention, in the form that the driver uses.
pub(super) struct Rule {
    pub enabled: bool,
    pub start: Start,
    pub duration: Option<u64>,
    pub end_below: Option<f64>,
    /// Parameters by their position in the schema.
    pub set: Vec<(usize, Value)>,
    pub scale: Vec<(usize, f64)>,
    pub actions: Actions,
}

/// The parameter values and actions while these rules are on. Every `set` applies first and then every `scale`, and
/// each result is clipped to its domain.
pub(super) fn combine<'a>(base: &Params, on: impl Iterator<Item = &'a Rule> + Clone) -> (Params, Actions) {
    let (mut params, mut actions, schema) = (base.clone(), Actions::default(), base.schema());
    for rule in on.clone() {
        rule.set.iter().for_each(|(param, value)| params.put(*param, value.clone()));
        actions.add(&rule.actions);
    }
    let unscaled = params.clone();
    for (index, param) in schema.params.iter().enumerate() {
        let factor_on =
            |rule: &Rule, index| rule.scale.iter().find(|(scaled, _)| *scaled == index).map(|entry| entry.1);
        if on.clone().all(|rule| factor_on(rule, index).is_none()) {
            continue;
        }
        // A parameter without a value follows another, and takes that one's factor from each rule that gives it none.
        let followed = param.follows.as_ref().filter(|_| unscaled.values()[index] == Value::Null);
        let source = followed.and_then(|name| schema.find_param(name)).unwrap_or(index);
        let factors = on.clone().filter_map(|rule| factor_on(rule, index).or(factor_on(rule, source)));
        if let Some(value) = unscaled.values()[source].number() {
            let scaled = factors.fold(value, |value, factor| (value * factor).min(f64::MAX));
            params.put(index, param.domain.clip(scaled).into());
        }
    }
    (params, actions)
}
