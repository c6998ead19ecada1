//! The rows that a run reports. Each list of columns stands beside the code that fills it.

use super::Run;
use crate::{
    Column,
    ColumnType::{Bool, Int, Real},
    Schema, Value,
};

impl Schema {
    /// The columns of [`Run::step_row`].
    pub fn step_columns(&self) -> Vec<Column> {
        let counts = self.states.iter().map(|state| Column::new(&state.name, Int, "People in this state."));
        let shared = [
            Column::new("active", Int, "People who carry the infection, contagious yet or not."),
            Column::events("new_infections", "Infections in this step; at step 0, the first cases."),
            Column::new("growth", Real, "The relative change in `active`. Null at step 0 and after a step with none."),
            Column::new(
                "stability",
                Real,
                "The share of people whose state is what it was a step ago. Null at step 0.",
            ),
            Column::new("entropy", Real, "Shannon entropy, in bits, of the people's shares among the states."),
            Column::new(
                "equilibrium",
                Bool,
                "Died out, or `active` varied by at most 5 % of its mean over the last 20 steps.",
            ),
        ];
        counts.chain(shared).chain(self.step_outputs.iter().cloned()).collect()
    }

    /// The columns of [`Run::run_row`] without interventions.
    pub fn run_columns(&self) -> Vec<Column> {
        let shared = [
            Column::new("people", Int, "The population at step 0."),
            Column::new("steps", Int, "The last step."),
            Column::new("extinct", Bool, "True if the run died out, false if `max_steps` cut it short."),
            Column::new("total_infections", Int, "The sum of `new_infections`: first cases and reinfections count."),
            Column::new("attack_rate", Real, "`total_infections` over `people`."),
            Column::new("peak_active", Int, "The highest `active`."),
            Column::new("peak_step", Int, "The first step at which `active` was highest."),
            Column::new("equilibrium_step", Int, "The first step from which `equilibrium` stayed true, or null."),
        ];
        let last = |name: &str| Column::new(&format!("final_{name}"), Int, &format!("The last count of `{name}`."));
        let finals = self.states.iter().map(|state| last(&state.name));
        shared.into_iter().chain(finals).chain(self.run_outputs.iter().cloned()).collect()
    }

    /// The columns of [`Run::run_row`] with these interventions, which must come in the order of their names.
    pub fn run_columns_with<'a>(&self, interventions: impl Iterator<Item = &'a str>) -> Vec<Column> {
        let steps_on =
            |name| Column::new(&format!("{name}.steps_on"), Int, "The steps in which the intervention was on.");
        self.run_columns().into_iter().chain(interventions.map(steps_on)).collect()
    }
}

impl Run {
    /// Appends the statistics of the latest step.
    pub fn step_row(&self, row: &mut Vec<Value>) {
        let (history, tally) = (&self.history, &self.tally);
        let change = history.active as f64 - history.previous_active as f64;
        row.extend(tally.counts.iter().map(|&count| Value::from(count)));
        row.extend([
            history.active.into(),
            tally.new_infections.into(),
            (history.previous_active > 0).then(|| change / history.previous_active as f64).into(),
            self.share(history.people - tally.changed).filter(|_| history.step > 0).into(),
            self.entropy().into(),
            history.equilibrium.since.is_some().into(),
        ]);
        row.extend_from_slice(&tally.outputs);
    }

    /// Appends the outputs of the run so far.
    pub fn run_row(&self, row: &mut Vec<Value>) {
        let history = &self.history;
        row.extend([
            history.people.into(),
            history.step.into(),
            history.died_out.into(),
            history.total_infections.into(),
            self.share(history.total_infections).into(),
            history.peak_active.into(),
            history.peak_step.into(),
            history.equilibrium.since.into(),
        ]);
        row.extend(self.tally.counts.iter().map(|&count| Value::from(count)));
        self.simulation.run_outputs(row);
        row.extend(self.steps_on.iter().map(|&steps| Value::from(steps)));
    }

    fn share(&self, count: u64) -> Option<f64> {
        (self.history.people > 0).then(|| count as f64 / self.history.people as f64)
    }

    pub(super) fn people_by_state(&self) -> impl Iterator<Item = u64> {
        let states = self.scenario.schema().states.iter().zip(&self.tally.counts);
        states.filter(|(state, _)| state.holds_people).map(|(_, &count)| count)
    }

    fn entropy(&self) -> Option<f64> {
        let shares = self.people_by_state().filter(|&count| count > 0).filter_map(|count| self.share(count));
        (self.history.people > 0).then(|| shares.fold(0.0, |bits, share| bits - share * libm::log2(share)))
    }
}
