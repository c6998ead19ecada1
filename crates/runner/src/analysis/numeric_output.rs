//! The outputs of a run that get statistics: every output that is not text, and the derived flag `major`.

use epigrid_core::{Column, ColumnType, Role, Value};
use epigrid_experiment::Experiment;

/// An outbreak counts as major from this attack rate on.
const MAJOR_ATTACK_RATE: f64 = 0.1;

/// One such output.
#[derive(Clone)]
pub struct NumericOutput {
    /// The output's name, type and meaning.
    pub column: Column,
    /// The position in a run's row of the value that the output is computed from.
    pub(crate) source: usize,
    is_major: bool,
}

impl NumericOutput {
    /// The numeric outputs of an experiment, in the order of the summary table.
    pub(crate) fn all(experiment: &Experiment) -> Vec<Self> {
        let columns = experiment.run_columns();
        let numeric = columns.iter().cloned().enumerate().filter(|(_, column)| column.kind != ColumnType::Text);
        let attack_rate = columns.iter().position(|column| column.role == Some(Role::AttackRate));
        let column = Column::new("major", ColumnType::Bool, "Whether the attack rate is 0.1 or more.");
        let major = attack_rate.map(|source| Self { column, source, is_major: true });
        numeric.map(|(source, column)| Self { column, source, is_major: false }).chain(major).collect()
    }

    /// Whether the output is true or false, so that its mean is a proportion.
    pub fn is_flag(&self) -> bool {
        self.column.kind == ColumnType::Bool
    }

    /// The output's value in a run's row, unless that is null or NaN.
    pub fn value_in(&self, row: &[Value]) -> Option<f64> {
        self.value_from_source(row.get(self.source)?.number())
    }

    #[inline]
    pub(crate) fn value_from_source(&self, number: Option<f64>) -> Option<f64> {
        let number = number.filter(|number| !number.is_nan())?;
        Some(if self.is_major { f64::from(number >= MAJOR_ATTACK_RATE) } else { number })
    }
}
