//! `town` is checked against values worked out from its rules.

mod common;

use common::{
    Event, assert_mean, assert_share, map, output, outputs, scenario, scenario_on, scenario_with, start, stat, text,
    trace,
};
use epigrid_core::{Actions, Run, Scenario, Seed, Value, ndarray::Array2};

const HEALTHY: u8 = 0;
const VACCINATED: u8 = 1;
const RECOVERED: u8 = 2;
const INFECTED: u8 = 3;
const DEAD: u8 = 4;

fn count(grid: &Array2<u8>, look: u8) -> u64 {
    grid.iter().filter(|&&held| held == look).count() as u64
}

fn after_one_step(scenario: &Scenario) -> Run {
    let mut run = start(scenario, 1, 1);
    run.step();
    run
}

#[test]
fn the_start_follows_its_probabilities() {
    let grid = start(&scenario("town", "width=500 height=400 p_w=0.2 p_m=0.1 p_h=0.6 p_v=0.3 p_ii=0.25"), 1, 0).grid();
    let person = 0.8 * 0.9 * 0.6;
    let shares = [person * 0.7 * 0.75, person * 0.3 * 0.75, 0.0, person * 0.25, 0.0, 0.8 * 0.9 * 0.4, 0.2, 0.8 * 0.1];
    (0..).zip(shares).for_each(|(look, share)| assert_share(count(&grid, look), 200_000, share));
}

#[test]
fn people_are_conserved_and_the_tally_matches_the_grid() {
    let scenario = scenario("town", "width=90 height=60 p_d=0.05 vaccine_efficacy=0.6");
    let mut run = start(&scenario, 3, 1000);
    let (people, mut before, mut actions) = (run.tally().counts.iter().sum::<u64>(), run.grid(), Actions::default());
    (actions.infect, actions.vaccinate) = (2, 0.01);
    while run.step_with(&actions) {
        let (grid, tally) = (run.grid(), run.tally());
        assert_eq!(tally.counts, [HEALTHY, VACCINATED, RECOVERED, INFECTED, DEAD].map(|look| count(&grid, look)));
        assert_eq!(tally.counts.iter().sum::<u64>(), people);
        let moves: Vec<_> = before.iter().zip(&grid).filter(|(from, to)| from != to).map(|(&a, &b)| (a, b)).collect();
        for change in &moves {
            assert!(matches!(
                change,
                (HEALTHY, VACCINATED) | (HEALTHY | VACCINATED, INFECTED) | (INFECTED, RECOVERED | DEAD)
            ));
        }
        assert_eq!(tally.changed, moves.len() as u64);
        assert_eq!(tally.new_infections, moves.iter().filter(|&&(_, to)| to == INFECTED).count() as u64);
        before = grid;
    }
    assert!(run.died_out() && run.steps() > 20);
    assert_eq!(output(&scenario, &run, "deaths"), Value::from(count(&before, DEAD)));
}

#[test]
fn death_comes_before_recovery_and_both_before_infection() {
    let grid = after_one_step(&scenario("town", "width=400 p_w=0 p_m=0 p_h=1 p_ii=1 p_d=0.3 p_r=0.5")).grid();
    assert_share(count(&grid, DEAD), 40_000, 0.3);
    assert_share(count(&grid, RECOVERED), 40_000, 0.7 * 0.5);
    for (settings, expected) in [("p_d=1 p_r=1", "hxh"), ("p_d=0 p_r=1", "hHh"), ("p_d=0 p_r=0", "iii")] {
        let scenario = scenario_on("town", &format!("p_i=1 d_e=1e300 {settings}"), &["hih"]);
        assert_eq!(text(&scenario, &after_one_step(&scenario)), [expected]);
    }
}

#[test]
fn an_illness_lasts_a_geometric_time() {
    let steps = outputs(&scenario_on("town", "p_d=0.1 p_r=0.2", &["i"]), 10_000, 1000, "steps");
    assert_mean(&steps, 1.0 / (1.0 - 0.9 * 0.8));
}

/// Takes one step from `cases`, on a grid where every other column is vaccinated. Compares the infection frequency of
/// the healthy and of the vaccinated with the formula, at each distance from the first case.
fn check_infection_probabilities(
    shape: (usize, usize),
    cases: &[(usize, usize)],
    [p_i, d_e, efficacy]: [f64; 3],
    runs: u64,
) {
    let settings = format!("p_d=0 p_r=0 p_i={p_i} d_e={d_e} vaccine_efficacy={efficacy}");
    let symbol = |at: (usize, usize)| if cases.contains(&at) { 'i' } else { ['h', 'H'][at.1 % 2] };
    let mut run = start(&scenario_with("town", &settings, [map("town", shape, symbol)]).unwrap(), 0, 1);
    let mut times = Array2::<u32>::zeros(shape);
    for seed in 0..runs {
        run.restart(Seed(seed));
        run.step();
        times.zip_mut_with(&run.grid(), |times, &look| *times += u32::from(look == INFECTED));
    }

    // For each whole distance and kind of person: the observed infections, and their expected mean and variance.
    let mut rings = vec![[[0.0; 3]; 2]; shape.0 + shape.1];
    for (at, &times) in times.indexed_iter().filter(|(at, _)| !cases.contains(at)) {
        let distance = |case: &(usize, usize)| (case.0.abs_diff(at.0) as f64).hypot(case.1.abs_diff(at.1) as f64);
        let factor = [1.0, 1.0 - efficacy][at.1 % 2];
        let escape: f64 =
            cases.iter().map(|case| 1.0 - factor * p_i * (-(distance(case) / d_e).powi(2)).exp()).product();
        let sums = &mut rings[distance(&cases[0]) as usize][at.1 % 2];
        let mean = runs as f64 * (1.0 - escape);
        *sums = [sums[0] + f64::from(times), sums[1] + mean, sums[2] + mean * escape];
    }
    for (distance, kinds) in rings.iter().enumerate() {
        for [found, mean, variance] in kinds {
            // Around a thousand rings are tested, and in the farthest a single infection is many standard errors.
            let tolerance = 4.5 * variance.sqrt() + if *variance > 1e-4 { 2.0 } else { 1e-3 };
            assert!((found - mean).abs() <= tolerance, "{found} at distance {distance}, not {mean}: {settings}");
        }
    }
}

#[test]
fn the_probability_at_each_distance_follows_the_formula() {
    for kernel in [[0.1, 2.0, 1.0], [0.3, 0.7, 0.0], [1.0, 2.0, 1.0], [1.0, 3.0, 0.4], [0.02, 1000.0, 0.5]] {
        check_infection_probabilities((15, 21), &[(5, 8)], kernel, 10_000);
    }
}

#[test]
fn strong_or_wide_kernels_follow_the_formula() {
    check_infection_probabilities((20, 30), &[(5, 8)], [1.0, 5.0, 0.4], 1500);
    check_infection_probabilities((4, 150), &[(1, 31)], [0.3, 25.0, 0.7], 1500);
    check_infection_probabilities((3, 100), &[(2, 0)], [1.0, 1e6, 0.5], 500);
}

#[test]
fn cases_infect_independently_and_not_around_the_edge() {
    let cases = [(0, 0), (0, 1), (1, 1), (3, 139), (4, 40), (5, 41), (5, 139)];
    for kernel in [[0.5, 2.0, 0.5], [0.9, 7.0, 0.8], [0.05, 20.0, 0.5], [0.05, 40.0, 0.5]] {
        check_infection_probabilities((6, 140), &cases, kernel, 1000);
    }
}

#[test]
fn a_tiny_d_e_or_no_p_i_infects_no_one() {
    for settings in ["p_i=1 d_e=0.1", "p_i=1 d_e=5e-324", "p_i=0", "p_i=0 d_e=1e308"] {
        let run = after_one_step(&scenario("town", &format!("p_ii=0.3 {settings}")));
        assert_eq!((run.steps(), run.tally().new_infections), (1, 0), "{settings}");
    }
}

/// Pair by pair, this step would take 10^10 trials.
#[test]
fn a_d_e_far_wider_than_a_large_grid_is_quick() {
    let scenario = scenario("town", "width=1000 height=700 p_ii=0.3 p_i=1 d_e=1e12");
    let (before, after) = (start(&scenario, 1, 0), after_one_step(&scenario));
    assert_eq!(stat(&scenario, &after, "new_infections"), stat(&scenario, &before, "healthy"));
    assert_eq!(stat(&scenario, &after, "vaccinated"), stat(&scenario, &before, "vaccinated"));
}

#[test]
fn care_reaches_as_far_as_its_radius_and_no_further() {
    let facilities = [(4, 5), (11, 0)];
    for radius in [0.0, 0.9, 1.0, 2f64.sqrt(), 13f64.sqrt(), 5.0, 1e300] {
        let town = map("town", (12, 14), |at| if facilities.contains(&at) { 'M' } else { 'i' });
        let settings = format!("p_d=1 care_p_d=0 care_p_r=1 care_radius={radius}");
        let grid = after_one_step(&scenario_with("town", &settings, [town]).unwrap()).grid();
        for ((y, x), &look) in grid.indexed_iter().filter(|(at, _)| !facilities.contains(at)) {
            let square = |&(row, column): &(usize, usize)| y.abs_diff(row).pow(2) + x.abs_diff(column).pow(2);
            let in_care = facilities.iter().any(|facility| (square(facility) as f64).sqrt() <= radius);
            assert_eq!(look, if in_care { RECOVERED } else { DEAD }, "row {y}, column {x}, radius {radius}");
        }
    }
}

#[test]
fn care_uses_the_current_probabilities_unless_it_has_its_own() {
    for (settings, expected) in [("", "Mxx"), ("care_p_d=0", "Mix"), ("care_p_r=0", "Mxx")] {
        let scenario = scenario_on("town", &format!("p_d=0 p_r=0 care_radius=1 {settings}"), &["Mii"]);
        let mut run = start(&scenario, 0, 3);
        trace(&mut run, &[(3, Event::Set("p_d", 1.0))]);
        assert_eq!((run.steps(), text(&scenario, &run)), (3, vec![expected.to_string()]));
    }
}

#[test]
fn a_change_lasts_until_the_next_run() {
    let mut run = start(&scenario("town", "p_i=0"), 1, 5);
    for seed in 0..2 {
        run.restart(Seed(seed));
        run.step();
        assert_eq!(run.tally().new_infections, 0);
        run.set("p_i", 0.5.into()).unwrap();
        run.step();
        assert!(run.tally().new_infections > 0);
    }
    for fixed in ["p_w", "p_m", "p_h", "p_v", "p_ii", "care_radius"] {
        assert!(run.set(fixed, 0.5.into()).is_err(), "{fixed}");
    }
}

#[test]
fn actions_infect_the_healthy_and_then_vaccinate_the_rest() {
    let scenario = scenario("town", "p_i=0 p_d=0 p_r=0");
    let (mut run, mut actions) = (start(&scenario, 2, 9), Actions::default());
    let before = run.tally().counts.clone();
    (actions.infect, actions.vaccinate) = (700, 0.3);
    run.step_with(&actions);
    let gained = |look: u8| run.tally().counts[usize::from(look)] - before[usize::from(look)];
    assert_eq!((gained(INFECTED), run.tally().new_infections), (700, 700));
    assert_share(gained(VACCINATED), before[usize::from(HEALTHY)] - 700, 0.3);
}
