//! Reads a distribution such as `{ kind = "gamma", mean = 5, sd = 2 }`, as a design, a prior or a wait gives one.

use epigrid_core::{
    Domain,
    internal::{Distribution, Family},
};

use super::keys::Key;
use crate::{InputError, document::Node};

pub(crate) const KEYS: [&str; 5] = ["kind", "mean", "sd", "from", "to"];

/// Whether a table is meant as a distribution, and not as a range.
pub(crate) fn is_distribution(node: &Node) -> bool {
    node.table("").is_ok_and(|table| KEYS[..3].iter().any(|key| table.get(key).is_some()))
}

pub(crate) fn read_family(kind: &Node, allowed: &[Family]) -> Result<Family, InputError> {
    let name = kind.choice("kind", &allowed.iter().map(|family| family.name()).collect::<Vec<_>>())?;
    Ok(*allowed.iter().find(|family| family.name() == name).expect("it was one of the choices"))
}

/// `from` and `to`. An end that is not given is infinite.
pub(crate) fn read_ends(node: &Node, domain: &Domain) -> Result<[f64; 2], InputError> {
    let end = |key, default| node.table("")?.get(key).map_or(Ok(default), |end| end.real(key, domain));
    match [end("from", f64::NEG_INFINITY)?, end("to", f64::INFINITY)?] {
        [from, to] if from >= to => Err(node.error("a distribution must have `from` below `to`")),
        ends => Ok(ends),
    }
}

/// The distribution of a key's values. It is truncated to the values that the key allows.
#[derive(Clone, Debug)]
pub(crate) struct KeyDistribution {
    distribution: Distribution,
    /// The lowest and the highest value.
    limits: [f64; 2],
    is_whole: bool,
    /// `from` and `to`, which are infinite unless they were given.
    pub ends: [f64; 2],
    /// The distribution as TOML, in a standard spelling.
    pub text: String,
    /// Set if the key's own limits cut off enough to change the mean noticeably.
    pub warning: Option<String>,
}

impl KeyDistribution {
    pub fn read(node: &Node, key: &Key) -> Result<Self, InputError> {
        const NOTICEABLE: f64 = 0.01;
        let (name, is_whole) = (&key.name, key.domain.is_whole());
        node.fields(name, &KEYS)?;
        let family = read_family(node.required(name, "kind")?, &Family::ALL)?;
        let mean = node.required(name, "mean")?.real("mean", &Domain::FINITE)?;
        let sd = node.required(name, "sd")?.real("sd", &Domain::Positive(f64::INFINITY))?;
        let (ends, [min, max]) = (read_ends(node, &key.domain)?, key.domain.limits().expect("the key is a number"));
        let limits = [ends[0].max(min), ends[1].min(max)];

        let whole = Distribution::new(family, mean, sd).map_err(|why| node.error(why))?;
        // A whole number stands for all values that round to it.
        let margin = if is_whole { 0.5 } else { 0.0 };
        let [asked, allowed] = [ends, limits].map(|[from, to]| whole.truncated(from - margin, to + margin));
        let Some((asked, distribution)) = asked.zip(allowed) else {
            let wanted = if asked.is_some() { key.domain.to_string() } else { "between `from` and `to`".into() };
            return Err(
                node.error(format!("the distribution of `{name}` practically never gives a value that is {wanted}"))
            );
        };
        let lost = 1.0 - distribution.mass() / asked.mass();
        let warning = (lost > NOTICEABLE).then(|| {
            format!(
                "`{name}` must be {}, so {:.0} % of its distribution is cut off; `from` and `to` say so",
                key.domain,
                100.0 * lost
            )
        });
        let given = ["from", "to"].into_iter().zip(ends).filter(|(_, end)| end.is_finite());
        let given: String = given.map(|(key, end)| format!(", {key} = {end}")).collect();
        let text = format!("{{ kind = \"{}\", mean = {mean}, sd = {sd}{given} }}", family.name());
        Ok(Self { distribution, limits, is_whole, ends, text, warning })
    }

    pub fn quantile(&self, fraction: f64) -> f64 {
        let value = self.distribution.quantile(fraction);
        if self.is_whole { value.round().clamp(self.limits[0], self.limits[1]) } else { value }
    }

    /// The inverse of [`Self::cdf`].
    pub fn position(&self, fraction: f64) -> f64 {
        self.distribution.quantile(fraction) + if self.is_whole { 0.5 } else { 0.0 }
    }

    /// The probability of a value below `value`.
    pub fn cdf(&self, value: f64) -> f64 {
        self.distribution.cdf(if self.is_whole { value - 0.5 } else { value })
    }

    /// The given ends or, where there is none, a value that only one draw in a thousand lies beyond.
    pub fn practical_ends(&self) -> [f64; 2] {
        [(self.ends[0], 0.001), (self.ends[1], 0.999)]
            .map(|(end, fraction)| if end.is_finite() { end } else { self.quantile(fraction) })
    }
}
