//! Approximate Bayesian computation with sequential Monte Carlo (ABC-SMC).
//!
//! The *population* is the runs (*particles*) that have come nearest to the data so far, and the *tolerance* is the
//! distance of its worst particle. A *generation* proposes runs until a population's worth of them have beaten that
//! particle, and keeps the better half of old and new together. So the tolerance falls as fast as the model allows
//! (after Lenormand, Jabot and Deffuant 2013). The folder stores this state, so an interruption changes no result.

mod diagnostics;
mod distance;
mod projection;
mod proposal;
mod search;
mod state;
#[cfg(test)]
mod tests;

pub use diagnostics::assess_fit;
use epigrid_core::{Column, ColumnType};
pub use projection::{Replays, bands, days};
pub use search::{Proposals, SearchConfig, run_generations};
use state::Generation;
pub use state::SearchState;

use crate::tables::Table;

pub fn generations_table(search: &SearchState) -> Table {
    let columns = vec![
        Column::new("generation", ColumnType::Int, "Its number, from 1."),
        Column::new("runs", ColumnType::Int, "The runs that it made."),
        Column::new("accepted", ColumnType::Int, "Those within the tolerance of the generation before."),
        Column::new("tolerance", ColumnType::Real, "The largest distance among the particles that it left."),
        Column::new("effective_sample_size", ColumnType::Real, "Of those particles."),
    ];
    let row = |(number, generation): (u64, &Generation)| {
        let Generation { runs, accepted, tolerance, effective_sample_size } = *generation;
        vec![number.into(), runs.into(), accepted.into(), tolerance.into(), effective_sample_size.into()]
    };
    Table { columns, rows: (1..).zip(&search.generations).map(row).collect() }
}
