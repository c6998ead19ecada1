//! Ranges such as `{ from, to, step }`. Steps use decimal arithmetic, so 0.3 is 0.3 and the last value is never lost.

use epigrid_core::{Domain, Value};
use rust_decimal::{Decimal, prelude::ToPrimitive};

use super::{
    distribution::{KeyDistribution, is_distribution},
    keys::Key,
};
use crate::{InputError, document::Node, settings::MAX_POINTS};

pub(crate) struct Range<'a> {
    pub node: &'a Node,
    pub key: Key,
    pub from: f64,
    pub to: f64,
    pub log: bool,
    /// The number of values, or `None` if a design samples the range.
    pub count: Option<u64>,
    /// If given, a design samples this instead, and `from` and `to` are its practical ends.
    pub distribution: Option<Box<KeyDistribution>>,
}

impl<'a> Range<'a> {
    pub fn read(node: &'a Node, key: &Key) -> Result<Self, InputError> {
        let name = &key.name;
        if !key.is_number() {
            return Err(node.error(format!("`{name}` is not a number, so it takes a list, not a range")));
        }
        if is_distribution(node) {
            let distribution = KeyDistribution::read(node, key)?;
            let [from, to] = distribution.practical_ends();
            return Ok(Self {
                node,
                key: key.clone(),
                from,
                to,
                log: false,
                count: None,
                distribution: Some(Box::new(distribution)),
            });
        }
        let fields = node.fields(name, &["from", "to", "step", "count", "scale"])?;
        let end = |end| {
            let node = node.required(name, end)?;
            node.value(name, &key.domain)?;
            node.real(end, &Domain::FINITE)
        };
        let scale = fields.get("scale").map(|scale| scale.choice("scale", &["linear", "log"])).transpose()?;
        let log = scale.as_deref() == Some("log");
        let mut range =
            Self { node, key: key.clone(), from: end("from")?, to: end("to")?, log, count: None, distribution: None };
        if log && range.from.min(range.to) <= 0.0 {
            return Err(range.error("is on a log scale, so both ends must be above 0"));
        }
        range.count = match (fields.get("step"), fields.get("count")) {
            (Some(_), Some(_)) => return Err(range.error("takes a `step` or a `count`, not both")),
            (Some(_), None) if log => return Err(range.error("is on a log scale, which takes a `count`, not a `step`")),
            (Some(step), None) => Some(range.count_from_step(step)?),
            (None, Some(count)) => Some(count.count("count", 1, MAX_POINTS)?),
            (None, None) => None,
        };
        match range.count {
            Some(1) if range.from != range.to => {
                Err(range.error("includes both ends, so its `count` must be at least 2"))
            }
            None if range.from >= range.to => Err(range.error("must have `from` below `to`")),
            _ => Ok(range),
        }
    }

    pub fn error(&self, problem: &str) -> InputError {
        self.node.error(format!("the range of `{}` {problem}", self.key.name))
    }

    fn decimal(&self, number: f64) -> Result<Decimal, InputError> {
        // A float prints as the shortest digits that read back the same, which are the digits that the user typed.
        Decimal::from_str_exact(&number.to_string()).map_err(|_| {
            self.error(&format!(
                "cannot step through {number:?}, which needs over 28 digits; use a list or a log scale"
            ))
        })
    }

    fn count_from_step(&self, node: &Node) -> Result<u64, InputError> {
        let (Self { from, to, .. }, step) = (self, node.real("step", &Domain::FINITE)?);
        let refuse = |problem: String| Err(node.error(format!("the range of `{}` {problem}", self.key.name)));
        if step == 0.0 {
            return refuse("has a `step` of 0, which never reaches the end".into());
        }
        if (to - from) / step >= MAX_POINTS as f64 {
            return refuse(format!("has more than the limit of {MAX_POINTS} values at a `step` of {step:?}"));
        }
        let (span, stride) = (self.decimal(*to)? - self.decimal(*from)?, self.decimal(step)?);
        match span.checked_div(stride).and_then(|steps| steps.round().to_u64()) {
            Some(steps) if stride.checked_mul(steps.into()) == Some(span) => Ok(steps + 1),
            _ => {
                refuse(format!("does not reach {to} from {from} with a `step` of {step}; change it, or give a `count`"))
            }
        }
    }

    /// The `count` evenly spaced values, including both ends.
    pub fn values(&self, count: u64) -> Result<Vec<Value>, InputError> {
        let ends = if self.log { None } else { Some((self.decimal(self.from)?, self.decimal(self.to)?)) };
        let quotient = ends.and_then(|(from, to)| as_exact_quotient(from, to, count - 1));
        let between = |index: u64| match (quotient, ends) {
            (Some([first, stride, denominator]), _) => Some((first + stride * index as f64) / denominator),
            (None, Some((from, to))) => {
                (from + (to - from).checked_mul(index.into())? / Decimal::from(count - 1)).to_string().parse().ok()
            }
            // Twelve digits hide the rounding of the logarithms, so that the middle of 1 and 100 is 10.
            (None, None) => {
                let number = interpolate(self.from, self.to, index as f64 / (count - 1) as f64, true);
                format!("{number:.11e}").parse().ok()
            }
        };
        let mut values: Vec<Value> = Vec::with_capacity(count as usize);
        for index in 0..count {
            let number = match index {
                0 => self.from,
                _ if index == count - 1 => self.to,
                _ => between(index).ok_or_else(|| self.error("is too wide to step through"))?,
            };
            let Some(value) = self.key.domain.admit(&number.into()) else {
                return Err(self.error(&format!("holds {number}, but it must be {}", self.key.domain)));
            };
            if values.last() == Some(&value) {
                return Err(self.error(&format!("gives the value {value} twice")));
            }
            values.push(value);
        }
        Ok(values)
    }

    /// The value at a `fraction` of the way along the range, for a fraction in [0, 1).
    pub fn quantile(&self, fraction: f64) -> Value {
        match &self.distribution {
            Some(distribution) => distribution.quantile(fraction).into(),
            None => quantile([self.from, self.to], self.log, self.key.domain.is_whole(), fraction).into(),
        }
    }
}

/// The quantile function of the uniform or log-uniform distribution between two ends.
pub(crate) fn quantile([from, to]: [f64; 2], log: bool, whole: bool, fraction: f64) -> f64 {
    // A whole number n stands for the interval [n, n + 1), so the range extends to `to + 1`.
    let number =
        if whole { interpolate(from, to + 1.0, fraction, log).floor() } else { interpolate(from, to, fraction, log) };
    number.clamp(from, to)
}

/// Integers such that value i is (first + stride × i) / denominator, if floats hold them all exactly. A single division
/// then rounds just as parsing the decimal digits would, and is fast enough for ten million values.
fn as_exact_quotient(from: Decimal, to: Decimal, steps: u64) -> Option<[f64; 3]> {
    let unit = 10i128.pow(from.scale().max(to.scale()));
    let whole = |end: Decimal| end.mantissa().checked_mul(unit / 10i128.pow(end.scale()));
    let times_steps = |number: i128| number.checked_mul(steps.into()).filter(|product| product.abs() < 1 << 52);
    let (from, to) = (whole(from)?, whole(to)?);
    times_steps(to)?;
    Some([times_steps(from)?, to - from, times_steps(unit)?].map(|number| number as f64))
}

fn interpolate(from: f64, to: f64, fraction: f64, log: bool) -> f64 {
    if log {
        libm::exp(interpolate(libm::log(from), libm::log(to), fraction, false))
    } else {
        from + (to - from) * fraction
    }
}
