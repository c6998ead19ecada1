//! Interactive use of a run: painting a window of its grid, and infecting chosen cells between steps.

mod common;

use common::{custom::*, *};
use epigrid_core::{
    Backend, Run, Scenario, Seed, Value,
    ndarray::{Array2, s},
};

const WARDS: (&str, &str) = (
    "s; i active count=cases; w active; r share=0.1; . empty share=0.05",
    "s>i near=i,w p=0.1 name=caught; i>w p=0.05; i>r after=3; w>r after=2; r>s after=2",
);

/// Every model on a grid of this size, with about `cases` initial cases.
fn scenarios(width: usize, height: usize, cases: u64) -> Vec<Scenario> {
    let size = format!("width={width} height={height}");
    let sir = format!("{size} initial_infected={cases} p_infect=0.15 infectious_steps=2");
    let people = width * height / 3;
    vec![
        scenario("sir", &format!("{sir} boundary=torus immune_steps=0")),
        scenario("sir", &format!("{sir} latent_steps=2 immune_steps=2 density=0.9 p_vaccinated=0.1 p_immune=0.1")),
        scenario("town", &format!("{size} p_ii={} care_radius=1 care_p_r=0.9", cases as f64 / 1e4)),
        scenario("walkers", &format!("{size} people={people} initial_infected={cases} incubation_mean=2")),
        custom(WARDS.0, WARDS.1, &format!("{size} boundary=torus cases={cases}")),
    ]
}

fn square(top: usize, left: usize, side: usize) -> Vec<(usize, usize)> {
    (top..top + side).flat_map(|y| (left..left + side).map(move |x| (y, x))).collect()
}

#[test]
fn every_back_end_agrees_after_cells_are_infected() {
    // The second size has several bands in every model. The infected cells cross band boundaries and the grid's edges.
    for (width, height, cases) in [(37, 21, 0), (37, 21, 30), (1100, 260, 30)] {
        let column = |x| Event::InfectCells((0..height + 2).map(|y| (y, x)).collect());
        let events = [
            (1, column(0)),
            (1, Event::InfectCells(square(0, 0, 5))),
            (3, Event::Act { infect: 40, vaccinate: 0.01 }),
            (4, column(1)),
            (4, column(width - 1)),
            (5, Event::InfectCells([square(height - 4, 10, 9), square(height - 4, 12, 3)].concat())),
        ];
        for (seed, scenario) in (0..).zip(scenarios(width, height, cases)) {
            assert_all_agree(&scenario, seed, if width > 100 { 6 } else { 25 }, &events);
        }
    }
}

#[test]
fn only_the_susceptible_in_the_chosen_cells_are_infected_and_that_revives_a_run() {
    for scenario in scenarios(30, 20, 0) {
        let (mut run, chosen) = (start(&scenario, 1, 100), square(15, 3, 8));
        let before = run.grid();
        assert!(run.died_out() && !run.step());

        let infections = run.infect_cells(chosen.iter().copied());
        let after = run.grid();
        for (cell, &was) in before.indexed_iter() {
            // Every model lists the susceptible state first.
            assert_eq!(after[cell] != was, was == 0 && chosen.contains(&cell), "{cell:?}");
        }
        assert_eq!(infections, after.iter().zip(&before).filter(|(after, before)| after != before).count() as u64);
        assert!(infections > 0);
        assert_eq!(run.infect_cells(chosen), 0);
        for name in ["active", "new_infections"] {
            assert_eq!(stat(&scenario, &run, name), infections.into(), "{name}");
        }
        for name in ["total_infections", "peak_active"] {
            assert_eq!(output(&scenario, &run, name), infections.into(), "{name}");
        }
        assert_eq!(stat(&scenario, &run, "equilibrium"), Value::Bool(false));
        assert!(!run.died_out() && run.step());
    }
}

#[test]
fn a_cell_infected_at_step_0_spreads_like_an_initial_case() {
    let settings = "width=21 height=21 p_infect=0.3 start=center initial_infected";
    let [none, one] = [0, 1].map(|cases| scenario("sir", &format!("{settings}={cases}")));
    let mut by_hand = start(&none, 5, 100);
    by_hand.infect_cells([(10, 10)]);
    assert!(trace(&mut by_hand, &[]) == trace(&mut start(&one, 5, 100), &[]));
}

#[test]
fn infecting_cells_does_nothing_in_a_model_without_an_infection() {
    let mut run = start(&custom(LIFE.0, LIFE.1, "width=5 height=5"), 0, 10);
    assert_eq!(run.infect_cells(square(0, 0, 5)), 0);
}

#[test]
fn a_painted_window_equals_that_part_of_the_grid() {
    for scenario in scenarios(1100, 260, 5000) {
        for backend in Backend::available() {
            let mut run = Run::new(&scenario, backend, Seed(3), 10);
            run.step();
            let grid = run.grid();
            for (top, left, rows, columns) in [(0, 0, 1, 1), (3, 1029, 257, 71), (259, 0, 1, 1100), (90, 5, 160, 2)] {
                // Column-major, as a caller's array may be.
                let mut window = Array2::from_elem((columns, rows), u8::MAX).reversed_axes();
                run.paint((top, left), window.view_mut());
                assert_eq!(window, grid.slice(s![top..top + rows, left..left + columns]), "{backend}");
            }
        }
    }
}
