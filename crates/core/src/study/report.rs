//! The observation model: how a column of a run becomes the counts that are reported.

use super::Noise;
use crate::{
    Column, ColumnType, ParamError, Params,
    distribution::{Distribution, Family},
    expression::Formula,
};

/// Delays longer than this are refused.
const MAX_DELAY: usize = 10_000;
/// The rest of a delay's distribution is added to the last day that is kept.
const NEGLIGIBLE_TAIL: f64 = 1e-6;

/// What a series counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Counted {
    /// Events, which are summed over the days of a row.
    Flow,
    /// A level on one day.
    Stock,
    /// The change of a level, as in running totals of the dead.
    RiseOfStock,
}

/// The days from an event to its report.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Delay {
    pub family: Family,
    pub mean: Formula,
    pub sd: Formula,
    pub ends: [f64; 2],
}

/// How one observed series is reported.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Report {
    pub name: String,
    pub matched: Formula,
    pub counted: Counted,
    pub scale: Formula,
    pub background: Formula,
    pub delay: Option<Delay>,
    pub noise: Noise<Formula>,
    /// The position of Monday's factor among the parameters. The other six follow it.
    pub weekday: Option<usize>,
    /// The days that a typical row covers, and the most that any does.
    pub usual_days: u32,
    pub most_days: u32,
}

impl Report {
    pub(crate) fn column(&self) -> Column {
        let meaning = format!("The expected count of the series `{}`.", self.name);
        let column = Column::new(&format!("{}.expected", self.name), ColumnType::Real, &meaning);
        Column { counts_events: self.counted != Counted::Stock, ..column }
    }

    pub(super) fn canonical(&self) -> String {
        let [matched, scale, background] = [&self.matched, &self.scale, &self.background].map(Formula::canonical);
        let delay = self.delay.iter().map(|Delay { family, mean, sd, ends }| {
            format!("{} {} {} {ends:?}", family.name(), mean.canonical(), sd.canonical())
        });
        let noise =
            self.noise.parameter().map_or(String::new(), |(key, formula)| format!("{key} {}", formula.canonical()));
        let (name, delay, kind) = (&self.name, delay.collect::<String>(), self.counted as u8);
        format!(
            "{name}: {matched}, {kind}, {scale}, {background}, {delay}, {noise}, {}, {}\n",
            self.weekday.is_some(),
            self.usual_days
        )
    }

    /// Checks the values at step 0, and returns the share of a day's events that is reported after each number of days.
    pub(crate) fn delay_shares(&self, params: &Params) -> Result<Vec<f64>, ParamError> {
        let refuse = |formula: &Formula, problem: String| ParamError {
            names: formula.params().map(|index| params.schema().params[index].name.clone()).collect(),
            message: format!("in the series `{}`, {problem}", self.name),
        };
        let value = |key: &str, formula: &Formula, may_be_zero: bool| match formula.at(params, 0) {
            value if value.is_finite() && (value > 0.0 || may_be_zero && value == 0.0) => Ok(value),
            value => Err(refuse(
                formula,
                format!("`{key}` must be {} 0, not {value}", if may_be_zero { "at least" } else { "above" }),
            )),
        };
        value("scale", &self.scale, true).and(value("background", &self.background, true))?;
        self.noise.parameter().map(|(key, formula)| value(key, formula, false)).transpose()?;
        let Some(Delay { family, mean: formula, sd, ends }) = &self.delay else { return Ok(vec![1.0]) };
        let (mean, sd) = (value("delay", formula, true)?, value("delay.sd", sd, true)?);
        let distribution = Distribution::new(if sd == 0.0 { Family::Normal } else { *family }, mean, sd)
            .and_then(|whole| {
                whole.truncated(ends[0], ends[1]).ok_or_else(|| "it is never between `from` and `to`".into())
            })
            .map_err(|why| refuse(formula, format!("the `delay` is impossible: {why}")))?;
        let (mut shares, mut reported) = (Vec::new(), 0.0);
        while reported < 1.0 {
            if shares.len() > MAX_DELAY {
                return Err(refuse(formula, format!("the `delay` can be over {MAX_DELAY} days; limit it with `to`")));
            }
            let by_now = distribution.cdf(shares.len() as f64 + 0.5);
            let by_now = if by_now > 1.0 - NEGLIGIBLE_TAIL { 1.0 } else { by_now.max(reported) };
            shares.push(by_now - std::mem::replace(&mut reported, by_now));
        }
        Ok(shares)
    }

    /// The factor of a day, which is counted from 1970-01-01. The seven factors have a mean of 1.
    #[inline]
    pub(crate) fn weekday_factor(&self, params: &Params, day: i64) -> f64 {
        const DAYS_FROM_MONDAY_TO_EPOCH: i64 = 3;
        self.weekday.map_or(1.0, |monday| {
            let own = params.number_at(monday + (day + DAYS_FROM_MONDAY_TO_EPOCH).rem_euclid(7) as usize);
            7.0 * own / (monday..monday + 7).map(|index| params.number_at(index)).sum::<f64>()
        })
    }
}
