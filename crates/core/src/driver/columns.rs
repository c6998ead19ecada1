//! The columns that a run reports for each step and for the whole run, and the code that fills them.

use super::Run;
use crate::{
    Column,
    ColumnType::{Bool, Int, Real},
    Role, Schema, Value,
};

/// If a model gives no output [`Role::Deaths`], the first of these run columns that it has takes that role.
const USUAL_NAMES_OF_DEATHS: [&str; 3] = ["deaths", "final_dead", "total_deaths"];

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
        counts.chain(shared).chain(self.step_outputs.iter().cloned()).chain(self.study_columns()).collect()
    }

    /// The forced parameters, the measures and the expected counts of a step, which are the last of [`Self::step_columns`].
    #[doc(hidden)]
    pub fn study_columns(&self) -> Vec<Column> {
        let forced = self.study.forcing.iter().map(|forcing| forcing.column(self));
        let measures = self.study.step_measures.iter().map(|measure| measure.column());
        forced.chain(measures).chain(self.study.shown_reports().iter().map(|report| report.column())).collect()
    }

    /// The positions in a step's row of `new_infections`, and of the first output, forced value and measure.
    pub(super) fn step_row_offsets(&self) -> [usize; 4] {
        let (states, outputs, forced) = (self.states.len(), self.step_outputs.len(), self.study.forcing.len());
        [1, 6, 6 + outputs, 6 + outputs + forced].map(|offset| states + offset)
    }

    /// The position of each step output `new_<name>` that counts events, with the name of its running total.
    pub(crate) fn totalled_outputs(&self) -> impl Iterator<Item = (usize, String)> {
        let events = self.step_outputs.iter().enumerate().filter(|(_, column)| column.counts_events);
        events.filter_map(|(index, column)| Some((index, format!("total_{}", column.name.strip_prefix("new_")?))))
    }

    /// The columns of [`Run::run_row`] without interventions.
    pub fn run_columns(&self) -> Vec<Column> {
        let shared = [
            Column::new("people", Int, "The population at step 0."),
            Column::new("steps", Int, "The last step."),
            Column::new("extinct", Bool, "True if the run died out, false if `max_steps` cut it short."),
            Column::new("total_infections", Int, "The sum of `new_infections`: first cases and reinfections count.")
                .with_role(Role::Infections),
            Column::new("attack_rate", Real, "`total_infections` over `people`.").with_role(Role::AttackRate),
            Column::new("peak_active", Int, "The highest `active`."),
            Column::new("peak_step", Int, "The first step at which `active` was highest."),
            Column::new("equilibrium_step", Int, "The first step from which `equilibrium` stayed true, or null."),
        ];
        let last = |name: &str| Column::new(&format!("final_{name}"), Int, &format!("The last count of `{name}`."));
        let finals = self.states.iter().map(|state| last(&state.name));
        let mut columns: Vec<_> = shared.into_iter().chain(finals).chain(self.run_outputs.iter().cloned()).collect();
        columns.extend(self.study.run_measures.iter().map(|measure| measure.column()));
        let declared = columns.iter().position(|column| column.role == Some(Role::Deaths));
        let named = |name| columns.iter().position(|column| column.name == name);
        if let Some(deaths) = declared.or_else(|| USUAL_NAMES_OF_DEATHS.into_iter().find_map(named)) {
            columns[deaths].role = Some(Role::Deaths);
        }
        columns
    }

    /// The columns of [`Run::run_row`] with these interventions, which must come in the order of their names.
    ///
    /// The row then has one more column for each campaign, in the same order: the people that it moved.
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
        row.extend(tally.counts.iter().map(|&count| Value::from(count)));
        row.extend([
            history.active.into(),
            tally.new_infections.into(),
            growth(history.active, history.previous_active).into(),
            self.stability().into(),
            self.entropy().into(),
            history.equilibrium.since.is_some().into(),
        ]);
        row.extend_from_slice(&tally.outputs);
        row.extend(self.study_values().map(Value::from));
    }

    /// The values of [`Schema::study_columns`].
    #[inline]
    pub(super) fn study_values(&self) -> impl Iterator<Item = Option<f64>> {
        let forced = self.scenario.schema().study.forcing.iter().map(|forcing| self.params().number_at(forcing.param));
        let reports = self.scenario.schema().study.shown_reports().iter().enumerate();
        let expected =
            reports.map(|(series, report)| self.expected_count(series, Some(report.usual_days), self.steps() as i64));
        forced
            .chain(self.measures.of_step.iter().copied())
            .chain(expected)
            .map(|value| (!value.is_nan()).then_some(value))
    }

    /// Appends the outputs of the run so far.
    pub fn run_row(&self, row: &mut Vec<Value>) {
        let history = &self.history;
        row.extend([
            history.people.into(),
            history.step.into(),
            history.died_out.into(),
            history.total_infections.into(),
            self.attack_rate().into(),
            history.peak_active.into(),
            history.peak_step.into(),
            history.equilibrium.since.into(),
        ]);
        row.extend(self.tally.counts.iter().map(|&count| Value::from(count)));
        self.simulation.run_outputs(row);
        row.extend(self.measures.run_values(self.scenario.schema()));
        row.extend(self.steps_on.iter().map(|&steps| Value::from(steps)));
        for rule in self.scenario.rules().iter().filter(|rule| rule.is_targeted) {
            let campaign = rule.campaign.as_ref().filter(|_| rule.enabled);
            row.push(campaign.map_or(0, |campaign| self.moved[campaign.number]).into());
        }
    }

    pub(super) fn people_by_state(&self) -> impl Iterator<Item = u64> {
        let states = self.scenario.schema().states.iter().zip(&self.tally.counts);
        states.filter(|(state, _)| state.holds_people).map(|(_, &count)| count)
    }

    pub(super) fn entropy(&self) -> Option<f64> {
        let people = self.history.people;
        (people > 0).then(|| self.people_by_state().fold(0.0, |bits, count| bits - entropy_term(count, people)))
    }
}

pub(super) fn share(count: u64, people: u64) -> Option<f64> {
    (people > 0).then(|| count as f64 / people as f64)
}

pub(super) fn growth(active: u64, previous: u64) -> Option<f64> {
    (previous > 0).then(|| (active as f64 - previous as f64) / previous as f64)
}

/// p × log2 p for the share p of one state. The entropy is minus the sum of these.
pub(super) fn entropy_term(count: u64, people: u64) -> f64 {
    share(count, people).filter(|_| count > 0).map_or(0.0, |share| share * libm::log2(share))
}
