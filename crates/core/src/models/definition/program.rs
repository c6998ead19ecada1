//! A definition whose amounts have been looked up in its schema, so that they are quick to evaluate.

use std::{collections::HashMap, sync::Arc};

use super::{Amount, Definition, Flaw, Part, Quantity};
use crate::{
    ParamError, Params, Schema, Value,
    distribution::{Distribution, Wait},
    expression::{Formula, Scope},
};

pub struct Program {
    pub definition: Definition,
    /// The amounts of each state, and then of each rule.
    terms: Vec<Vec<(Quantity, Term)>>,
    /// For each rule with a random wait, the first rule that shares it.
    wait_owners: Vec<Option<usize>>,
    /// For each rule with a name, the position of its counter.
    pub counters: Vec<Option<usize>>,
}

/// A random wait, after the index of the first rule that has it.
pub type SharedWait = (usize, Arc<Wait>);

enum Term {
    Number(f64),
    Param(usize),
    Formula(Formula),
}

impl Program {
    pub fn new(definition: Definition, schema: &Schema) -> Result<Self, Flaw> {
        let positions: HashMap<_, _> =
            schema.params.iter().enumerate().map(|(index, param)| (&*param.name, index)).collect();
        let mut terms: Vec<_> = (0..definition.states.len() + definition.rules.len()).map(|_| Vec::new()).collect();
        for (part, quantity, amount) in definition.amounts() {
            let term = match (amount, definition.expression(amount)) {
                (&Amount::Number(number), _) => Term::Number(number),
                (Amount::Param(name), None) => Term::Param(positions[name.as_str()]),
                (_, Some(expression)) => {
                    let formula = Formula::new(expression.clone(), schema, Scope::Params, &[]);
                    Term::Formula(formula.or_else(|error| part.flaw(quantity.key(), error.message))?)
                }
            };
            terms[position(&definition, part)].push((quantity, term));
        }
        let (rules, names) = (&definition.rules, definition.counter_names());
        let owner = |rule: &super::Rule| {
            rule.spread.as_ref().and_then(|_| rules.iter().position(|other| other.shares_wait(rule)))
        };
        let counter = |rule: &super::Rule| rule.name.as_ref().and_then(|own| names.iter().position(|name| name == own));
        let (wait_owners, counters) = (rules.iter().map(owner).collect(), rules.iter().map(counter).collect());
        Ok(Self { definition, terms, wait_owners, counters })
    }

    #[inline]
    fn term(&self, part: Part, quantity: Quantity) -> Option<&Term> {
        self.terms[position(&self.definition, part)].iter().find(|(own, _)| *own == quantity).map(|(_, term)| term)
    }

    /// Refuses a parameter that the definition uses and that has no value.
    pub fn check_given(&self, params: &Params) -> Result<(), ParamError> {
        let used = self.terms.iter().flatten().flat_map(|(_, term)| term.params());
        let Some(index) = used.into_iter().find(|&index| params.values()[index] == Value::Null) else { return Ok(()) };
        let name = &params.schema().params[index].name;
        Err(ParamError::new(&[name], format!("the parameter `{name}` has no value")))
    }

    /// The value of a quantity at the start of a run, or 0 if the part does not have it.
    pub fn value(&self, part: Part, quantity: Quantity, params: &Params) -> Result<f64, ParamError> {
        evaluate(self.term(part, quantity), quantity, params, f64::INFINITY)
    }

    /// Like [`Self::value`], for a quantity that a part can have several times.
    pub fn values(&self, part: Part, quantity: Quantity, params: &Params) -> Result<Vec<f64>, ParamError> {
        let terms = self.terms[position(&self.definition, part)].iter().filter(|(own, _)| *own == quantity);
        terms.map(|(_, term)| evaluate(Some(term), quantity, params, f64::INFINITY)).collect()
    }

    /// The value of a live quantity once parameters have changed. A chance above 1 is clipped.
    #[inline]
    pub fn changed_value(&self, rule: usize, quantity: Quantity, params: &Params) -> Result<f64, ParamError> {
        evaluate(
            self.term(Part::Rule(rule), quantity),
            quantity,
            params,
            if quantity == Quantity::P { 1.0 } else { f64::INFINITY },
        )
    }

    /// Refuses changed parameters under which an expression has a value that is not allowed.
    pub fn check_changed(&self, params: &Params) -> Result<(), ParamError> {
        if self.definition.expressions.is_empty() {
            return Ok(());
        }
        for (rule, terms) in self.terms[self.definition.states.len()..].iter().enumerate() {
            for &(quantity, _) in
                terms.iter().filter(|(quantity, term)| quantity.is_live() && matches!(term, Term::Formula(_)))
            {
                self.changed_value(rule, quantity, params)?;
            }
        }
        Ok(())
    }

    /// Whether forcing could still make a quantity positive, or take it below 1, whatever its value in `params` is.
    pub fn may_vary(&self, rule: usize, quantity: Quantity, params: &Params) -> bool {
        let is_forced = |index| {
            params.schema().study.forcing.iter().any(|forcing| forcing.param == index) && params.number_at(index) != 0.0
        };
        self.term(Part::Rule(rule), quantity).is_some_and(|term| term.params().any(is_forced))
    }

    /// Writes each counter's events to `outputs` and adds them to its total, given how often each rule `fired`.
    #[inline]
    pub fn count_events(&self, fired: &[u64], totals: &mut [u64], outputs: &mut [Value]) {
        if totals.is_empty() {
            return;
        }
        outputs.fill(Value::Int(0));
        for (counter, &fired) in
            self.counters.iter().zip(fired).filter_map(|(counter, fired)| Some(((*counter)?, fired)))
        {
            totals[counter] += fired;
            if let Value::Int(events) = &mut outputs[counter] {
                *events += fired as i64;
            }
        }
    }

    /// Each rule's random wait, if it has one.
    pub fn waits(&self, params: &Params) -> Result<Vec<Option<SharedWait>>, ParamError> {
        let mut waits: Vec<Option<SharedWait>> = Vec::new();
        for (index, (rule, &owner)) in self.definition.rules.iter().zip(&self.wait_owners).enumerate() {
            let Some(spread) = rule.spread.as_ref().filter(|_| owner == Some(index)) else {
                waits.push(owner.and_then(|owner| waits[owner].clone()));
                continue;
            };
            let (part, quantities) = (Part::Rule(index), [Quantity::WaitMean, Quantity::WaitSd]);
            let [mean, sd] = quantities.map(|quantity| self.value(part, quantity, params));
            let distribution = Distribution::new(spread.family, mean?, sd?).and_then(|whole| {
                whole
                    .truncated(spread.ends[0], spread.ends[1])
                    .ok_or_else(|| "it is practically never between `from` and `to`".into())
            });
            let (state, terms) = (
                &self.definition.states[rule.from].name,
                quantities.into_iter().filter_map(|own| self.term(part, own)),
            );
            let distribution = distribution
                .map_err(|why| error(terms, params, format!("the wait in `{state}` cannot be drawn: {why}")))?;
            waits.push(Some((index, Arc::new(Wait::new(distribution)))));
        }
        Ok(waits)
    }
}

#[inline]
fn evaluate(term: Option<&Term>, quantity: Quantity, params: &Params, clip_at: f64) -> Result<f64, ParamError> {
    match term {
        None => Ok(0.0),
        Some(&Term::Number(number)) => Ok(number),
        Some(&Term::Param(index)) => Ok(params.number_at(index)),
        Some(term @ Term::Formula(formula)) => {
            let result = formula.at(params, 0);
            let admitted = quantity.admit_result(if result > clip_at { clip_at } else { result });
            admitted.ok_or_else(|| error([term], params, quantity.refusal(formula, result)))
        }
    }
}

fn position(definition: &Definition, part: Part) -> usize {
    match part {
        Part::State(index) => index,
        Part::Rule(index) => definition.states.len() + index,
    }
}

impl Term {
    fn params(&self) -> impl Iterator<Item = usize> {
        let (param, formula) = match self {
            Self::Number(_) => (None, None),
            Self::Param(index) => (Some(*index), None),
            Self::Formula(formula) => (None, Some(formula)),
        };
        param.into_iter().chain(formula.into_iter().flat_map(Formula::params))
    }
}

/// An error that blames the parameters of these terms.
#[cold]
fn error<'a>(terms: impl IntoIterator<Item = &'a Term>, params: &Params, message: String) -> ParamError {
    let names = terms.into_iter().flat_map(Term::params).map(|index| params.schema().params[index].name.clone());
    ParamError { names: names.collect(), message }
}
