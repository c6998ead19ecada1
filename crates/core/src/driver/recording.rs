//! Recording steps as typed columns, and deriving the statistics from them afterwards.
//!
//! A step is recorded as whole numbers, which are quick to record and compress well. `active`, `growth`, `stability` and
//! `entropy` follow from those by the formulas of [`Run::step_row`].

use super::{
    Run,
    columns::{entropy_term, growth, share},
};
use crate::{
    Column,
    ColumnType::{Bool, Int},
    ColumnValues, Schema,
};

// A user's name cannot have a dot, so these cannot clash with a state.
const PEOPLE: &str = ".people";
const CHANGED: &str = ".changed";
const ACTIVE_CHANGE: &str = ".active_change";

impl Schema {
    /// The columns of [`Run::record_step`].
    #[doc(hidden)]
    pub fn recorded_columns(&self) -> Vec<Column> {
        let counts = self.states.iter().map(|state| state.name.as_str());
        let counts = counts.chain(["new_infections", PEOPLE, CHANGED, ACTIVE_CHANGE]).map(|name| (name, Int));
        let shared = counts.chain([("equilibrium", Bool)]).map(|(name, kind)| Column::new(name, kind, ""));
        shared.chain(self.step_outputs.iter().cloned()).chain(self.study_columns()).collect()
    }

    /// The running totals that a series adds if it skips steps.
    #[doc(hidden)]
    pub fn total_columns(&self) -> Vec<Column> {
        let own = self.totalled_outputs().map(|(index, name)| (name, self.step_outputs[index].name.as_str()));
        let all = [("total_infections".into(), "new_infections")].into_iter().chain(own);
        all.map(|(name, of)| Column::new(&name, Int, &format!("The sum of `{of}` up to this step."))).collect()
    }

    /// Works out a column of the steps or the runs from `recorded`, which finds other columns by name. Returns `None`
    /// if the column has no formula, or if the formula needs a column that is not there.
    #[doc(hidden)]
    pub fn derive_column<'a>(&self, name: &str, recorded: &dyn Fn(&str) -> Option<&'a [i64]>) -> Option<ColumnValues> {
        let pairs = |one: &'a [i64], other: &'a [i64]| one.iter().zip(other).map(|(&a, &b)| (a as u64, b as u64));
        Some(match name {
            "active" => ColumnValues::from_slots(Int, self.active_counts(recorded)?),
            "growth" => {
                let rows = self.active_counts(recorded)?.into_iter().zip(recorded(ACTIVE_CHANGE)?);
                ColumnValues::from_reals(rows.map(|(now, &change)| growth(now as u64, now.wrapping_sub(change) as u64)))
            }
            "stability" => ColumnValues::from_reals(pairs(recorded(PEOPLE)?, recorded(CHANGED)?).map(
                // At step 0, `.changed` is -1.
                |(people, changed)| share(people.wrapping_sub(changed), people).filter(|_| changed != u64::MAX),
            )),
            "entropy" => self.entropies(recorded)?,
            "attack_rate" => ColumnValues::from_reals(
                pairs(recorded("total_infections")?, recorded("people")?).map(|(total, people)| share(total, people)),
            ),
            _ => return None,
        })
    }

    fn active_counts<'a>(&self, recorded: &dyn Fn(&str) -> Option<&'a [i64]>) -> Option<Vec<i64>> {
        let mut active = vec![0i64; recorded(PEOPLE)?.len()];
        for state in self.states.iter().filter(|state| state.active) {
            active.iter_mut().zip(recorded(&state.name)?).for_each(|(sum, &count)| *sum = sum.wrapping_add(count));
        }
        Some(active)
    }

    fn entropies<'a>(&self, recorded: &dyn Fn(&str) -> Option<&'a [i64]>) -> Option<ColumnValues> {
        /// The logarithm is most of the cost and counts recur, so the terms for counts up to this limit are cached.
        const MAX_CACHED: usize = 1 << 16;
        let people = recorded(PEOPLE)?;
        let (mut bits, usual) = (vec![0.0; people.len()], people.first().copied().unwrap_or(0));
        // The cache serves runs with the same population as the first. No term is positive, so 1 marks an empty entry.
        let mut terms = vec![1.0; (usual as usize).min(MAX_CACHED).min(people.len()) + 1];
        for state in self.states.iter().filter(|state| state.holds_people) {
            for ((bits, &count), &people) in bits.iter_mut().zip(recorded(&state.name)?).zip(people) {
                let term = || entropy_term(count as u64, people as u64);
                *bits -= match terms.get_mut(count as usize).filter(|_| people == usual) {
                    Some(known) if *known <= 0.0 => *known,
                    Some(unknown) => {
                        *unknown = term();
                        *unknown
                    }
                    None => term(),
                };
            }
        }
        Some(ColumnValues::from_reals(bits.into_iter().zip(people).map(|(bits, &people)| (people > 0).then_some(bits))))
    }
}

impl Run {
    /// Appends the latest step to `columns`, which are those of [`Schema::recorded_columns`], and may be followed by
    /// those of [`Schema::total_columns`].
    #[doc(hidden)]
    #[inline]
    pub fn record_step(&self, columns: &mut [ColumnValues]) {
        let (history, tally) = (&self.history, &self.tally);
        let shared = [
            tally.new_infections as i64,
            history.people as i64,
            if history.step > 0 { tally.changed as i64 } else { -1 },
            history.active as i64 - history.previous_active as i64,
            history.equilibrium.since.is_some().into(),
        ];
        let (counts, rest) = columns.split_at_mut(tally.counts.len());
        let (common, own) = rest.split_at_mut(shared.len());
        counts.iter_mut().zip(&tally.counts).for_each(|(column, &count)| column.push_slot(count as i64));
        common.iter_mut().zip(shared).for_each(|(column, slot)| column.push_slot(slot));
        let (own, added) = own.split_at_mut(tally.outputs.len());
        own.iter_mut().zip(&tally.outputs).for_each(|(column, value)| column.push(value));
        if !added.is_empty() {
            let mut added = added.iter_mut();
            self.study_values().zip(&mut added).for_each(|(value, column)| column.push_real(value));
            let outputs = self.scenario.schema().step_outputs.iter().zip(&self.output_totals);
            let totals = outputs
                .filter(|(column, _)| column.counts_events && column.name.starts_with("new_"))
                .map(|(_, &total)| total);
            added
                .zip([history.total_infections].into_iter().chain(totals))
                .for_each(|(column, total)| column.push_slot(total as i64));
        }
    }
}
