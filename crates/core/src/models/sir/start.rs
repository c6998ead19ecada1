//! Who the first cases are.

use super::rules::Purpose;
use crate::{
    ParamError, Params, Seed, Value,
    geometry::{Cell, Geometry},
    sampling::{self, Candidates},
};

#[derive(Clone, Copy)]
pub enum Start {
    Random { cases: u64 },
    Center { cases: u64 },
    Corner { cases: u64 },
    Clusters { cases: u64, clusters: u64 },
    Edge,
}

pub fn resolve(params: &mut Params) -> Result<(), ParamError> {
    if params.word("start") != "edge" {
        return Ok(());
    }
    if params.is_given("initial_infected") {
        let message = "`start = \"edge\"` infects the whole first column, so it takes no `initial_infected`";
        return Err(ParamError::new(&["initial_infected", "start"], message));
    }
    params.imply("initial_infected", Value::Null);
    Ok(())
}

impl Start {
    pub const NAMES: [&str; 5] = ["random", "center", "corner", "clusters", "edge"];

    pub fn read(params: &Params) -> Self {
        let cases = || params.count("initial_infected");
        match params.word("start") {
            "center" => Self::Center { cases: cases() },
            "corner" => Self::Corner { cases: cases() },
            "clusters" => Self::Clusters { cases: cases(), clusters: params.count("clusters") },
            "edge" => Self::Edge,
            _ => Self::Random { cases: cases() },
        }
    }

    /// Takes the first cases from the `people` candidates.
    pub fn infect(self, grid: &mut impl Candidates, geometry: Geometry, people: u64, seed: Seed) {
        let size = geometry.size;
        let mut draws = Purpose::FirstCases.site(seed, 0).sequence(0);
        match self {
            Self::Random { cases } => sampling::without_replacement(grid, size, people, cases, draws),
            Self::Center { cases } => {
                sampling::nearest(grid, geometry, Cell { y: size.height / 2, x: size.width / 2 }, cases.min(people));
            }
            Self::Corner { cases } => sampling::nearest(grid, geometry, Cell { y: 0, x: 0 }, cases.min(people)),
            Self::Clusters { cases, clusters } => {
                let cases = cases.min(people);
                for cluster in 0..clusters.min(cases) {
                    let share = cases / clusters + u64::from(cluster < cases % clusters);
                    sampling::nearest(grid, geometry, size.cell(draws.below(size.cells())), share);
                }
            }
            Self::Edge => {
                for cell in (0..size.height).map(|y| Cell { y, x: 0 }) {
                    if grid.is_eligible(cell) {
                        grid.take(cell);
                    }
                }
            }
        }
    }
}
