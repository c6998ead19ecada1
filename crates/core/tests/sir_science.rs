//! `sir` compared with results that follow from its rules, and with percolation theory.

mod common;

use common::{UNPAIRED, assert_mean, assert_share, output, outputs, outputs_from, scenario, start, stat, text};
use epigrid_core::{Actions, Seed, Value};

/// With one step of infection, an outbreak is a bond-percolation cluster with T = `p_infect`.
const BONDS: &str = "infectious_steps=1 start=center";
/// The first seeds of paired runs, which are always dense, and of unpaired runs, which start on the sparse path.
const FIRST_SEEDS: [u64; 2] = [0, UNPAIRED];

#[test]
fn certain_infection_spreads_as_a_square_or_a_diamond() {
    for (neighborhood, seed) in
        ["moore", "von_neumann"].into_iter().flat_map(|each| FIRST_SEEDS.map(|seed| (each, seed)))
    {
        let sir =
            scenario("sir", &format!("width=41 height=41 start=center infectious_steps=3 neighborhood={neighborhood}"));
        let mut run = start(&sir, seed, 20);
        while run.step() {
            for ((y, x), &look) in run.grid().indexed_iter() {
                let (dy, dx) = (y.abs_diff(20) as i64, x.abs_diff(20) as i64);
                let expected = match run.steps() as i64 - if neighborhood == "moore" { dy.max(dx) } else { dy + dx } {
                    ..0 => 's',
                    0..3 => 'i',
                    _ => 'r',
                };
                assert_eq!(sir.schema().legend[usize::from(look)].symbol, expected);
            }
        }
    }
}

/// Temperley and Lieb: (3√3 − 5) / 2 clusters per site. A cluster that meets the edge adds less than 1/128.
#[test]
fn clusters_per_site_at_the_threshold_are_as_theory_says() {
    let sir = scenario("sir", &format!("{BONDS} width=257 height=257 neighborhood=von_neumann p_infect=0.5"));
    for first in FIRST_SEEDS {
        let sizes = outputs_from(first, &sir, 20_000, 10_000, "total_infections");
        assert_mean(&sizes.iter().map(|size| 1.0 / size).collect::<Vec<_>>(), (3.0 * 3f64.sqrt() - 5.0) / 2.0);
    }
}

/// T is small enough that the terms beyond these series add under a tenth of a standard error.
#[test]
fn mean_outbreak_size_follows_the_series() {
    let four = [1.0, 4.0, 12.0, 36.0, 88.0, 236.0, 528.0, 1392.0];
    let eight = [1.0, 8.0, 56.0, 344.0, 1904.0, 9892.0];
    for (neighborhood, series, t) in [("von_neumann", &four[..], 0.1f64), ("moore", &eight[..], 0.03)] {
        for steps in [1, 5] {
            let p = 1.0 - (1.0 - t).powf(1.0 / f64::from(steps));
            let sir = scenario(
                "sir",
                &format!(
                    "{BONDS} width=31 height=31 neighborhood={neighborhood} infectious_steps={steps} p_infect={p}"
                ),
            );
            for first in FIRST_SEEDS {
                assert_mean(
                    &outputs_from(first, &sir, 100_000, 1000, "total_infections"),
                    series.iter().rev().fold(0.0, |sum, c| sum * t + c),
                );
            }
        }
    }
}

/// Unpaired, the first outbreak stays sparse, the second is dense at once, and the third switches on the way.
#[test]
fn paired_and_unpaired_runs_have_the_same_means() {
    for settings in [
        "p_infect=0.05",
        "p_infect=0.5 initial_infected=70",
        "p_infect=0.2 latent_steps=2 density=0.9 p_vaccinated=0.1",
    ] {
        let sir = scenario("sir", &format!("width=60 height=50 {settings}"));
        for name in ["total_infections", "peak_active", "peak_step", "steps"] {
            let [paired, unpaired] = FIRST_SEEDS.map(|first| outputs_from(first, &sir, 4000, 60, name));
            assert_mean(&paired.iter().zip(unpaired).map(|(a, b)| a - b).collect::<Vec<_>>(), 0.0);
        }
    }
}

/// If each extra case shifted the later draws, the distance would be about half of that between unrelated runs.
#[test]
fn paired_runs_stay_close_when_a_probability_changes_slightly() {
    let totals =
        |first, p| outputs_from(first, &scenario("sir", &format!("p_infect={p}")), 1000, 25, "total_infections");
    let distance = |a: &[f64], b: Vec<f64>| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
    let base = totals(0, 0.05);
    assert!(distance(&base, totals(0, 0.0505)) < 0.25 * distance(&base, totals(1000, 0.0505)));
}

/// The final size solves z = 1 − exp(−2z). The initial cases add 0.00003 to z.
#[test]
fn far_contacts_alone_reach_the_well_mixed_final_size() {
    let sir = scenario("sir", "width=600 height=600 p_infect=0 far_contacts=0.4 initial_infected=30");
    assert_mean(&outputs(&sir, 40, 1000, "attack_rate"), 0.7968);
}

#[test]
fn each_count_of_neighbors_has_its_probability_and_a_vaccine_scales_it() {
    let sir = scenario(
        "sir",
        "width=600 height=600 boundary=torus initial_infected=180000 p_infect=0.13 p_import=0.02 far_contacts=0.1 p_vaccinated=0.5 vaccine_efficacy=0.6",
    );
    let mut run = start(&sir, 5, 1);
    let before = run.grid();
    run.step();
    let (after, mut seen) = (run.grid(), [[(0, 0); 9]; 5]);
    for ((y, x), &state) in before.indexed_iter().filter(|(_, state)| **state != 2) {
        let around = (0..9).filter(|i| before[((y + 599 + i / 3) % 600, (x + 599 + i % 3) % 600)] == 2).count();
        let (hits, tries) = &mut seen[usize::from(state)][around];
        (*hits, *tries) = (*hits + u64::from(after[(y, x)] == 2), *tries + 1);
    }
    for (state, scale) in [(0, 1.0), (4, 0.4)] {
        for (k, (hits, tries)) in (0..).zip(seen[state]) {
            assert_share(hits, tries, scale * (1.0 - 0.87f64.powi(k) * 0.98 * (-0.05f64).exp()));
        }
    }
}

#[test]
fn imports_have_their_probability_even_far_below_two_to_the_minus_32() {
    for (side, p_import, steps) in [(8192u64, 1e-10, 30_000), (300, 0.003, 20), (300, 0.005, 20)] {
        let sir = scenario(
            "sir",
            &format!(
                "width={side} height={side} p_infect=0 initial_infected=0 infectious_steps=1 immune_steps=0 p_import={p_import}"
            ),
        );
        let (mut run, mut tries, mut hits) = (start(&sir, 1, steps), 0, 0);
        while !run.has_ended() {
            tries += run.tally().counts[0];
            run.step();
            hits += run.tally().new_infections;
        }
        assert_share(hits, tries, p_import);
    }
}

#[test]
fn the_start_state_has_its_shares() {
    let sir = scenario("sir", "width=501 height=499 density=0.7 p_immune=0.2 p_vaccinated=0.3 initial_infected=0");
    let counts = start(&sir, 3, 0).tally().counts.clone();
    for (state, share) in [(0, 0.7 * 0.8 * 0.7), (3, 0.7 * 0.2), (4, 0.7 * 0.8 * 0.3)] {
        assert_share(counts[state], 501 * 499, share);
    }
}

#[test]
fn every_stage_lasts_exactly_its_steps() {
    let sir = scenario("sir", "width=2 height=1 start=corner latent_steps=2 infectious_steps=3 immune_steps=2");
    let mut run = start(&sir, 0, 100);
    let mut seen = text(&sir, &run);
    while run.steps() < 8 && run.step() {
        seen.extend(text(&sir, &run));
    }
    assert_eq!(seen, ["is", "ie", "ie", "ri", "ri", "si", "er", "er", "is"]);
}

#[test]
fn initial_cases_are_placed_as_start_says() {
    let grid = |settings: &str| {
        let sir = scenario("sir", &format!("width=5 height=4 {settings}"));
        text(&sir, &start(&sir, 0, 0)).join(" ")
    };
    assert_eq!(grid("start=center initial_infected=3"), "sssss ssiss siiss sssss");
    assert_eq!(grid("start=corner initial_infected=5 p_immune=1"), "iiirr iirrr rrrrr rrrrr");
    assert_eq!(grid("start=corner initial_infected=5 boundary=torus"), "iissi issss sssss issss");
    assert_eq!(grid("start=edge p_vaccinated=1"), "ivvvv ivvvv ivvvv ivvvv");
    assert_eq!(grid("start=clusters initial_infected=99"), "iiiii iiiii iiiii iiiii");
    assert_eq!(grid("start=clusters clusters=3 initial_infected=7").matches('i').count(), 7);
}

#[test]
fn a_torus_that_is_not_square_wraps_on_both_axes() {
    let sir = scenario("sir", "width=7 height=4 boundary=torus start=corner");
    let mut run = start(&sir, 0, 1);
    run.step();
    assert_eq!(text(&sir, &run), ["iissssi", "iissssi", "sssssss", "iissssi"]);
}

#[test]
fn no_neighbor_counts_twice_on_the_smallest_torus() {
    let sir = scenario("sir", "width=3 height=3 boundary=torus p_infect=0.25");
    for first in FIRST_SEEDS {
        assert_mean(&outputs_from(first, &sir, 20_000, 1, "total_infections"), 1.0 + 8.0 * 0.25);
    }
}

#[test]
fn people_are_conserved_and_the_counts_match_the_grid() {
    let sir = scenario(
        "sir",
        "width=70 height=50 density=0.8 p_infect=0.2 latent_steps=2 immune_steps=6 p_vaccinated=0.3 vaccine_efficacy=0.5 initial_infected=20",
    );
    let mut run = start(&sir, 9, 100);
    let people: u64 = run.tally().counts.iter().sum();
    while run.step() {
        let grid = run.grid();
        let counted: Vec<_> = (0..5).map(|state| grid.iter().filter(|&&look| look == state).count() as u64).collect();
        assert_eq!((&counted, counted.iter().sum()), (&run.tally().counts, people));
    }
}

#[test]
fn step_statistics_match_a_run_worked_out_by_hand() {
    let sir = scenario("sir", "width=4 height=1 start=corner infectious_steps=2");
    let mut run = start(&sir, 0, 100);
    let row = |run: &_| {
        ["active", "growth", "stability", "entropy", "equilibrium"]
            .map(|name| stat(&sir, run, name).to_string())
            .join(" ")
    };
    let mut rows = vec![row(&run)];
    while run.step() {
        rows.push(row(&run));
    }
    let quarter = "0.8112781244591328";
    let expected = [
        format!("1   {quarter} false"),
        "2 1.0 0.75 1.0 false".into(),
        "2 0.0 0.5 1.5 false".into(),
        "2 0.0 0.5 1.0 false".into(),
        format!("1 -0.5 0.75 {quarter} false"),
        "0 -1.0 0.75 0.0 true".into(),
    ];
    assert_eq!(rows, expected);
    let outputs = ["steps", "extinct", "attack_rate", "peak_active", "peak_step", "equilibrium_step", "spanned"];
    assert_eq!(outputs.map(|name| output(&sir, &run, name).to_string()), ["5", "true", "1.0", "2", "1", "5", "true"]);
}

#[test]
fn a_run_dies_out_only_when_nothing_can_bring_a_case_in() {
    let steps = |settings: &str| {
        let sir = scenario("sir", &format!("width=3 height=3 initial_infected=0 {settings}"));
        outputs(&sir, 1, 50, "steps")[0]
    };
    assert_eq!(steps(""), 0.0);
    assert_eq!(steps("p_import=1e-12"), 50.0);
    assert_eq!(steps("p_import=1"), 6.0);
    assert_eq!(steps("p_import=1e-12 p_vaccinated=1"), 0.0);
    assert_eq!(steps("p_import=1e-12 p_vaccinated=1 vaccine_efficacy=0.9"), 50.0);
    assert_eq!(steps("p_import=1e-12 p_immune=1"), 0.0);
    assert_eq!(steps("p_import=1e-12 p_immune=1 immune_steps=1000"), 50.0);
}

#[test]
fn without_people_shares_are_null() {
    let sir = scenario("sir", "density=0");
    let run = start(&sir, 0, 10);
    assert!(run.died_out());
    assert_eq!([stat(&sir, &run, "entropy"), output(&sir, &run, "attack_rate")], [Value::Null, Value::Null]);
}

#[test]
fn a_preset_gives_its_attack_rate_and_yields_to_given_values() {
    let delta = scenario("sir", "preset=covid-delta latent_steps=1");
    let params = delta.params();
    assert_eq!((params.count("latent_steps"), params.count("infectious_steps")), (1, 9));
    assert!((1.0 - (1.0 - params.real("p_infect")).powi(9) - 0.297).abs() < 1e-12);
}

#[test]
fn actions_infect_and_vaccinate_the_susceptible() {
    let sir = scenario("sir", "p_infect=0 latent_steps=3");
    let (mut run, mut actions) = (start(&sir, 0, 10), Actions::default());
    (actions.infect, actions.vaccinate) = (99, 0.25);
    run.step_with(&actions);
    assert_eq!(run.tally().counts[1..3], [99, 1]);
    assert_share(run.tally().counts[4], 9900, 0.25);
}

#[test]
fn only_live_parameters_change_during_a_run_and_only_until_a_restart() {
    let sir = scenario("sir", "start=center");
    let mut run = start(&sir, 0, 10);
    assert!(run.set("infectious_steps", Value::Int(2)).unwrap_err().message.contains("cannot change during a run"));
    run.set("p_infect", 0.0.into()).unwrap();
    run.step();
    assert_eq!(run.tally().new_infections, 0);
    run.restart(Seed(0));
    run.step();
    assert_eq!(run.tally().new_infections, 8);
}
