//! A swept key as an axis of a chart.

use std::{collections::HashMap, ops::Range};

use epigrid_core::Value;
use epigrid_experiment::Experiment;
use epigrid_runner::{Error, internal::StoredRuns};
use serde_json::{Value as Json, json};

use super::truncated;

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Linear,
    Log,
    /// Numbers that are drawn evenly spaced, because one is infinite or because they would crowd together.
    Ordinal,
    /// Words, maps, or true and false.
    Category,
}

/// A key that has more than one value. Its *levels* are its different values, in order.
pub struct Parameter {
    /// The key's position in [`Experiment::swept`].
    position: usize,
    name: String,
    meaning: String,
    scale: Scale,
    /// The levels, if the values are numbers.
    numbers: Vec<f64>,
    /// The levels of other values in order of appearance, and the position of each.
    labels: Vec<String>,
    label_levels: HashMap<String, usize>,
}

fn number_of(value: &Value) -> Option<f64> {
    value.number().filter(|_| !matches!(value, Value::Bool(_)))
}

impl Parameter {
    pub fn all(experiment: &Experiment, runs: StoredRuns<'_>) -> Result<Vec<Self>, Error> {
        let columns = experiment.columns();
        let meaning_of = |name: &str| Some(truncated(&columns.iter().find(|column| column.name == name)?.meaning));
        let new = |(position, (name, _)): (usize, (&str, _))| Self {
            position,
            name: truncated(name),
            meaning: meaning_of(name).unwrap_or_default(),
            scale: Scale::Category,
            numbers: Vec::new(),
            labels: Vec::new(),
            label_levels: HashMap::new(),
        };
        let mut all: Vec<_> = experiment.swept(0).enumerate().map(new).collect();
        for index in 0..experiment.points() {
            runs.check_stop()?;
            all.iter_mut().zip(experiment.swept(index)).for_each(|(parameter, (_, value))| parameter.add_value(value));
        }
        for parameter in all.iter_mut().filter(|parameter| parameter.labels.is_empty()) {
            parameter.sort();
            parameter.scale = scale_for(&parameter.numbers);
        }
        all.retain(|parameter| parameter.levels() > 1);
        Ok(all)
    }

    fn add_value(&mut self, value: &Value) {
        match number_of(value) {
            Some(number) => {
                // Remove duplicates before the list grows, so that its memory depends on the levels and not the points.
                if self.numbers.len() == self.numbers.capacity() {
                    self.sort();
                    self.numbers.reserve(self.numbers.len());
                }
                self.numbers.push(number);
            }
            None => {
                self.label_levels.entry(value.to_string()).or_insert_with_key(|label| {
                    self.labels.push(truncated(label));
                    self.labels.len() - 1
                });
            }
        }
    }

    fn sort(&mut self) {
        self.numbers.sort_unstable_by(f64::total_cmp);
        self.numbers.dedup();
    }

    pub fn levels(&self) -> usize {
        if self.scale == Scale::Category { self.labels.len() } else { self.numbers.len() }
    }

    /// The parameter's level at the point with this index.
    pub fn level(&self, experiment: &Experiment, index: usize) -> usize {
        let value = experiment.swept(index).nth(self.position).map_or(&Value::Null, |(_, value)| value);
        match number_of(value).filter(|_| self.scale != Scale::Category) {
            Some(number) => self.numbers.partition_point(|&level| level < number),
            None => self.label_levels.get(&value.to_string()).copied().unwrap_or(0),
        }
    }

    /// Which of `bins` bins a level is in. All bins have about the same number of levels.
    pub fn bin(&self, level: usize, bins: usize) -> usize {
        level * bins / self.levels()
    }

    fn levels_in(&self, bin: usize, bins: usize) -> Range<usize> {
        (bin * self.levels()).div_ceil(bins)..((bin + 1) * self.levels()).div_ceil(bins)
    }

    /// A level's value, and its place on the axis.
    fn level_to_json(&self, level: usize) -> Json {
        match (self.scale, self.numbers.get(level)) {
            (Scale::Linear | Scale::Log, Some(number)) => json!({ "value": number, "at": number }),
            (Scale::Ordinal, Some(number)) if number.is_finite() => json!({ "value": number, "at": level }),
            (Scale::Ordinal, _) => json!({ "value": "inf", "at": level }),
            _ => json!({ "value": self.labels[level], "at": level }),
        }
    }

    /// The first, middle and last level of each bin.
    pub fn bins_to_json(&self, bins: usize) -> Json {
        let bin = |bin| {
            let levels = self.levels_in(bin, bins);
            let [first, middle, last] =
                [levels.start, (levels.start + levels.end) / 2, levels.end - 1].map(|level| self.level_to_json(level));
            json!({ "first": first, "at": middle["at"], "last": last })
        };
        (0..bins).map(bin).collect()
    }

    /// Describes the parameter, and lists only the given levels.
    pub fn to_json(&self, levels: &[usize]) -> Json {
        json!({
            "name": self.name,
            "meaning": self.meaning,
            "scale": match self.scale {
                Scale::Linear => "linear",
                Scale::Log => "log",
                Scale::Ordinal => "ordinal",
                Scale::Category => "category",
            },
            "count": self.levels(),
            "levels": levels.iter().map(|&level| self.level_to_json(level)).collect::<Json>(),
        })
    }
}

/// The scale that separates these ascending numbers best.
fn scale_for(numbers: &[f64]) -> Scale {
    /// A list this short may have been written by hand, with gaps of any size.
    const HAND_WRITTEN_LIST: usize = 12;
    let &[first, .., last] = numbers else { return Scale::Linear };
    if !(last - first).is_finite() {
        return Scale::Ordinal;
    }
    // How far the numbers are from evenly spaced after `map`.
    let unevenness = |map: fn(f64) -> f64| {
        let off = |(level, &number): (usize, &f64)| {
            ((map(number) - map(first)) / (map(last) - map(first)) - level as f64 / (numbers.len() - 1) as f64).abs()
        };
        numbers.iter().enumerate().map(off).sum::<f64>()
    };
    if first > 0.0 && last >= 8.0 * first && 1.5 * unevenness(libm::log) < unevenness(|number| number) - 1e-9 {
        Scale::Log
    } else if numbers.len() <= HAND_WRITTEN_LIST
        && numbers.windows(2).filter(|pair| pair[1] - pair[0] < (last - first) / 50.0).count() * 3 >= numbers.len() - 1
    {
        Scale::Ordinal
    } else {
        Scale::Linear
    }
}
