//! The choice of a run's initial cases, which the parameter `start` controls.

use crate::{
    ParamError, Params, Site, Value,
    geometry::{Cell, Geometry},
    sampling::{self, Candidates},
};

#[derive(Clone, Copy)]
pub enum InitialCases {
    Random { cases: u64 },
    Center { cases: u64 },
    Corner { cases: u64 },
    Clusters { cases: u64, clusters: u64 },
    Edge,
}

/// With `start = "edge"`, refuses a given `initial_infected` and makes the parameter null.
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

impl InitialCases {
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

    /// Takes the initial cases from the `eligible` candidates of `grid`.
    pub fn choose(self, mut grid: impl Candidates, eligible: u64, geometry: Geometry, site: Site) {
        let (grid, size, mut draws) = (&mut grid, geometry.size, site.sequence(0));
        match self {
            Self::Random { cases } => sampling::without_replacement(grid, size, eligible, cases, draws),
            Self::Center { cases } => {
                sampling::nearest(grid, geometry, Cell { y: size.height / 2, x: size.width / 2 }, cases.min(eligible));
            }
            Self::Corner { cases } => sampling::nearest(grid, geometry, Cell { y: 0, x: 0 }, cases.min(eligible)),
            Self::Clusters { cases, clusters } => {
                let cases = cases.min(eligible);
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
