//! Changing a run from outside between two steps, and copying it.

use ndarray::ArrayView2;
use xxhash_rust::xxh3::xxh3_64;

use super::Run;
use crate::{ParamError, Seed, Value, names};

impl Run {
    /// Changes a live parameter from the next step on. A run that had died out continues if a case can now appear.
    ///
    /// Null makes a parameter that [follows](crate::Param::follows) another do so again.
    pub fn set(&mut self, name: &str, value: Value) -> Result<(), ParamError> {
        self.set_all([(name, value)])
    }

    /// Like [`Self::set`], for several parameters. If any value is refused, none is set.
    #[doc(hidden)]
    pub fn set_all<'a>(&mut self, values: impl IntoIterator<Item = (&'a str, Value)>) -> Result<(), ParamError> {
        let (schema, mut params) = (self.scenario.schema(), self.base_params().clone());
        for (name, value) in values {
            match schema.find_param(name).map(|index| (index, &schema.params[index])) {
                Some((_, param)) if !param.live => {
                    return Err(ParamError::new(
                        &[&param.name],
                        format!("`{}` cannot change during a run", param.name),
                    ));
                }
                Some((index, param)) if param.follows.is_some() && value == Value::Null => params.put(index, value),
                _ => params.set(name, value)?,
            }
        }
        self.scenario.point().check_changed(&params)?;
        (self.changed_params, self.is_stale) = (Some(params), true);
        if self.history.died_out && self.could_reignite_later() {
            self.history.died_out = false;
            self.history.equilibrium.observe(self.history.step, 0, false);
        }
        Ok(())
    }

    /// Changes the step at which the run is cut short.
    #[doc(hidden)]
    pub fn set_max_steps(&mut self, max_steps: u64) {
        self.max_steps = max_steps;
    }

    /// Infects the susceptible people at these `(row, column)` pairs now, and returns their number.
    ///
    /// They count among the latest step's infections, though not towards its `stability`, and interventions notice them
    /// a step later. A run that had died out continues. Cells outside the grid are ignored.
    pub fn infect_cells(&mut self, cells: impl IntoIterator<Item = (usize, usize)>) -> u64 {
        let size = self.scenario.size();
        let mut cells: Vec<_> = cells.into_iter().filter(|&(y, x)| y < size.height && x < size.width).collect();
        cells.sort_unstable();
        cells.dedup();
        self.simulation.infect_cells(self.history.step, &cells, &mut self.tally.counts);
        let infections = self.count_active().saturating_sub(self.history.active);
        if infections > 0 {
            self.observe_change(infections);
        }
        infections
    }

    /// Puts the people of the cells where `mask` is true in the named state now.
    ///
    /// People who are in that state already keep their waits. Those who become active count as infections of the latest
    /// step, as in [`Self::infect_cells`].
    pub fn assign(&mut self, mask: ArrayView2<'_, bool>, state: &str) -> Result<(), ParamError> {
        let (schema, size, (rows, columns)) = (self.scenario.schema(), self.scenario.size(), mask.dim());
        let refuse = |message: String| Err(ParamError::new(&[], message));
        let known = schema.states.iter().filter(|state| state.holds_people).map(|state| state.name.as_str());
        let Some(index) = schema.states.iter().position(|known| known.name == state && known.holds_people) else {
            return refuse(format!("there is no state `{state}` that holds people; {}", names::hint(state, known)));
        };
        if (rows, columns) != (size.height, size.width) {
            return refuse(format!(
                "the mask has {rows} rows and {columns} columns, but the grid has {} and {}",
                size.height, size.width
            ));
        }
        match self.simulation.assign(self.history.step, mask, index, &mut self.tally.counts) {
            Some(infections) => self.observe_change(infections),
            None => return refuse(format!("the model `{}` cannot assign states to cells", schema.name)),
        }
        Ok(())
    }

    /// Revises the latest step after its counts were changed from outside.
    fn observe_change(&mut self, infections: u64) {
        let active = self.count_active();
        self.tally.new_infections += infections;
        self.history.record(active, infections);
        self.history.died_out = active == 0 && !self.could_reignite_later();
        self.history.equilibrium.observe(self.history.step, active, self.history.died_out);
        self.update_measures();
    }

    /// An independent copy that would go on identically, or `None` if the model cannot be copied.
    pub fn copy(&self) -> Option<Self> {
        Some(Self {
            scenario: self.scenario.clone(),
            simulation: self.simulation.copy()?,
            changed_params: self.changed_params.clone(),
            current_params: self.current_params.clone(),
            tally: self.tally.clone(),
            history: self.history.clone(),
            schedule: self.schedule.clone(),
            actions: self.actions.clone(),
            forcing: self.forcing.clone(),
            measures: self.measures.clone(),
            reported: self.reported.clone(),
            output_totals: self.output_totals.clone(),
            steps_on: self.steps_on.clone(),
            moved: self.moved.clone(),
            failure: self.failure.clone(),
            ..*self
        })
    }

    /// Makes the run go on with other random numbers, which depend only on `seed`. A paired run stays paired.
    ///
    /// Waits that are under way are drawn again, given the time that has passed. The model must be one that can be
    /// [copied](Self::copy).
    pub fn reseed(&mut self, seed: u64) {
        self.seed = seed_after(self.seed, seed);
        self.replay = None;
        self.simulation.reseed(self.history.step, self.seed);
    }
}

/// The seed that a run takes in place of `current` when it is reseeded with `new`.
pub(super) fn seed_after(current: Seed, new: u64) -> Seed {
    let paired = Seed(xxh3_64(&new.to_le_bytes()) >> (u64::BITS - Seed::RANDOM_BITS));
    if current.is_unpaired() { paired.unpaired() } else { paired }
}
