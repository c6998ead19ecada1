//! Sums over runs of where and when infections happened. They are whole numbers, so the order of the runs is irrelevant.

use epigrid_core::{Cell, Size};

/// The columns of a map of risk, with their meanings.
pub const MAP_COLUMNS: [(&str, &str); 4] = [
    ("risk", "The share of runs in which the cell had an infection."),
    ("arrival_mean", "The mean step of the cell's first infection, over the runs in which it had one."),
    ("arrival_sd", "The standard deviation of that step. Null for a single run."),
    ("infections_mean", "The cell's mean number of infections, over all runs."),
];

/// A cell's values of [`MAP_COLUMNS`]. Null is NaN.
pub type MapValues = [f64; MAP_COLUMNS.len()];
/// The values of a cell that never had an infection.
pub const UNREACHED: MapValues = [0.0, f64::NAN, f64::NAN, 0.0];

/// Memory is taken in pages of this many consecutive cells, when one of them is first infected.
const PAGE: usize = 256;

#[derive(Clone, Copy, Default)]
struct CellTotals {
    runs: u32,
    /// The number of the latest run that infected the cell, counted from 1.
    latest_run: u32,
    arrivals: u64,
    squared_arrivals: u64,
    infections: u64,
}

pub struct InfectionTotals {
    size: Size,
    pub runs: u32,
    pages: Vec<Option<Box<[CellTotals; PAGE]>>>,
}

impl InfectionTotals {
    pub const BYTES_PER_CELL: u64 = size_of::<CellTotals>() as u64;

    pub fn new(size: Size) -> Self {
        Self { size, runs: 0, pages: vec![None; (size.cells() as usize).div_ceil(PAGE)] }
    }

    /// Adds infections of the run that `runs` counted last. Its steps must come in order.
    #[inline]
    pub fn add(&mut self, step: u64, cell: Cell, infections: u32) {
        let index = self.size.index(cell);
        let totals =
            &mut self.pages[index / PAGE].get_or_insert_with(|| Box::new([CellTotals::default(); PAGE]))[index % PAGE];
        totals.infections += u64::from(infections);
        if std::mem::replace(&mut totals.latest_run, self.runs) != self.runs {
            totals.runs += 1;
            totals.arrivals += step;
            totals.squared_arrivals = totals.squared_arrivals.saturating_add(step * step);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.runs += other.runs;
        for (page, other) in self.pages.iter_mut().zip(other.pages) {
            let (Some(page), Some(other)) = (page.as_mut(), other.as_ref()) else {
                *page = page.take().or(other);
                continue;
            };
            for (totals, other) in page.iter_mut().zip(&**other) {
                totals.runs += other.runs;
                totals.arrivals += other.arrivals;
                totals.squared_arrivals = totals.squared_arrivals.saturating_add(other.squared_arrivals);
                totals.infections += other.infections;
            }
        }
    }

    /// The cells that had an infection, in reading order.
    pub fn cells(&self) -> impl Iterator<Item = (Cell, MapValues)> {
        let pages =
            (0..).step_by(PAGE).zip(&self.pages).filter_map(|(first, page)| Some((first..).zip(&**page.as_ref()?)));
        pages.flatten().filter(|(_, totals)| totals.runs > 0).map(|(index, totals)| {
            let (reached, runs) = (f64::from(totals.runs), f64::from(self.runs));
            let spread = (u128::from(totals.runs) * u128::from(totals.squared_arrivals))
                .saturating_sub(u128::from(totals.arrivals).pow(2));
            let sd = (spread as f64 / (reached * (reached - 1.0))).sqrt();
            (
                self.size.cell(index),
                [reached / runs, totals.arrivals as f64 / reached, sd, totals.infections as f64 / runs],
            )
        })
    }
}
