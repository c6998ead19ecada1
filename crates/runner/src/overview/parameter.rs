//! A swept key as an axis of a chart.

use std::{collections::HashMap, ops::Range};

use epigrid_core::Value;
use epigrid_experiment::Experiment;
use serde_json::{Value as Json, json};

use super::label;
use crate::{error::Result, watch::Watch};

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Linear,
    Log,
    /// Numbers at even distances, because one is infinite or because they would crowd.
    Ordinal,
    /// Words, maps, or true and false.
    Category,
}

/// A key that has more than one value. Its *levels* are its different values, in order.
pub struct Parameter {
    /// Its place in [`Experiment::swept`].
    place: usize,
    name: String,
    meaning: String,
    scale: Scale,
    /// The levels of a number.
    numbers: Vec<f64>,
    /// The levels of anything else, as they first come, and the place of each.
    words: Vec<String>,
    word_levels: HashMap<String, usize>,
}

fn number_of(value: &Value) -> Option<f64> {
    value.number().filter(|_| !matches!(value, Value::Bool(_)))
}

impl Parameter {
    pub fn all(experiment: &Experiment, watch: &Watch) -> Result<Vec<Self>> {
        let columns = experiment.columns();
        let new = |(place, (name, _)): (usize, (&str, _))| Self {
            place,
            name: label(name),
            meaning: columns
                .iter()
                .find(|column| column.name == name)
                .map(|column| label(&column.meaning))
                .unwrap_or_default(),
            scale: Scale::Category,
            numbers: Vec::new(),
            words: Vec::new(),
            word_levels: HashMap::new(),
        };
        let mut all: Vec<_> = experiment.swept(0).enumerate().map(new).collect();
        for index in 0..experiment.points() {
            watch.check()?;
            all.iter_mut().zip(experiment.swept(index)).for_each(|(parameter, (_, value))| parameter.note(value));
        }
        for parameter in all.iter_mut().filter(|parameter| parameter.words.is_empty()) {
            parameter.sort();
            parameter.scale = scale_for(&parameter.numbers);
        }
        all.retain(|parameter| parameter.levels() > 1);
        Ok(all)
    }

    fn note(&mut self, value: &Value) {
        match number_of(value) {
            Some(number) => {
                // Repeats go before the list grows, so it takes room for the levels and not for the points.
                if self.numbers.len() == self.numbers.capacity() {
                    self.sort();
                    self.numbers.reserve(self.numbers.len());
                }
                self.numbers.push(number);
            }
            None => {
                self.word_levels.entry(value.to_string()).or_insert_with_key(|word| {
                    self.words.push(label(word));
                    self.words.len() - 1
                });
            }
        }
    }

    fn sort(&mut self) {
        self.numbers.sort_unstable_by(f64::total_cmp);
        self.numbers.dedup();
    }

    pub fn levels(&self) -> usize {
        if self.scale == Scale::Category { self.words.len() } else { self.numbers.len() }
    }

    /// Its level at the point with this index.
    pub fn level(&self, experiment: &Experiment, index: usize) -> usize {
        let value = experiment.swept(index).nth(self.place).map_or(&Value::Null, |(_, value)| value);
        match number_of(value).filter(|_| self.scale != Scale::Category) {
            Some(number) => self.numbers.partition_point(|&level| level < number),
            None => self.word_levels.get(&value.to_string()).copied().unwrap_or(0),
        }
    }

    /// Which of `bins` bins a level is in. Each has about as many levels.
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
            _ => json!({ "value": self.words[level], "at": level }),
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

    /// With only some of its levels.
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

/// The scale on which these ascending numbers lie best apart.
fn scale_for(numbers: &[f64]) -> Scale {
    /// A list this short may have been typed, with gaps of any size.
    const TYPED: usize = 12;
    let &[first, .., last] = numbers else { return Scale::Linear };
    if !(last - first).is_finite() {
        return Scale::Ordinal;
    }
    // How far the numbers lie from even distances, once they are mapped.
    let unevenness = |map: fn(f64) -> f64| {
        let off = |(level, &number): (usize, &f64)| {
            ((map(number) - map(first)) / (map(last) - map(first)) - level as f64 / (numbers.len() - 1) as f64).abs()
        };
        numbers.iter().enumerate().map(off).sum::<f64>()
    };
    if first > 0.0 && last >= 8.0 * first && 1.5 * unevenness(libm::log) < unevenness(|number| number) - 1e-9 {
        Scale::Log
    } else if numbers.len() <= TYPED
        && numbers.windows(2).filter(|pair| pair[1] - pair[0] < (last - first) / 50.0).count() * 3 >= numbers.len() - 1
    {
        Scale::Ordinal
    } else {
        Scale::Linear
    }
}
