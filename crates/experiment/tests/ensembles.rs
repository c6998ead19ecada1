//! Runs that step together in a particle filter equal the same runs made one by one.

mod common;

use common::*;
use epigrid_core::{
    Backend, Run, Scenario, Seed,
    internal::{Ensemble, Past},
};
use epigrid_experiment::internal;

const STEPS: u64 = 24;
const MODEL: &str = "model = 'landscape'\n\
    params = { width = 1, height = 1, hosts = 900 }\n\
    states = { s = {}, e = { active = true, initial_count = 5 }, i = { active = true }, r = {}, v = { initial_share = 0.1 } }\n\
    rules = [\n\
      { from = 's', to = 'e', near = { e = 0.3, i = 1 }, rate = 'beta', dispersion = 0.5 },\n\
      { from = 's', to = 'v', p = 0.00005, after = 4 },\n\
      { from = 'e', to = 'r', after = { mean = 4, sd = 3 }, p = 0.3 },\n\
      { from = 'e', to = 'i', after = { mean = 3, sd = 1.5 }, name = 'onsets' },\n\
      { from = 'i', to = 'r', after = 2, p = 0.7 },\n\
      { from = 'r', to = 'e', after = 3, near = ['e', 'i'], rate = 0.3 },\n\
    ]\n\
    measures = { share = 'i / people', mixed = 'total_infections + total_onsets + share * beta' }\n\
    forcing.beta = { random_walk = 0.2, every = 7 }\n\
    interventions.lockdown = { scale = { beta = 0.5 }, start_step = 9, duration = 5 }\n\
    interventions.later = { infect = 3, start_step = 30 }\n\
    [calibrate]\ndata = 'counts.csv'\nstep = 'day'\npriors.beta = { from = 0.5, to = 1.5 }\n\
    observe = [\n\
      { name = 'a', count = 'n', delay = { mean = 2, sd = 1 }, scale = 0.5 },\n\
      { name = 'b', count = 'n', match = 'active' },\n\
      { name = 'c', count = 'n', match = 'new_onsets' },\n\
      { name = 'd', count = 'n', match = 'mixed', noise = 'poisson' },\n\
    ]\n";

fn scenario(text: &str, walk: &[f64]) -> Scenario {
    let counts = "day,n\n".to_owned() + &(0..STEPS).map(|day| format!("{day},{}\n", day + 1)).collect::<String>();
    let trial = internal::trial(&load_with(text, &[("counts.csv", &counts)]), &[0.5; 8]).unwrap();
    trial.scenario.with_past(Past { until: STEPS, walks: vec![walk.to_vec()], seeds: Vec::new() })
}

#[test]
fn an_ensemble_equals_its_runs_through_copies_and_new_seeds() {
    let large = MODEL.replace("900", "3000000000").replace("count = 5", "count = 40000");
    let seeds: Vec<_> = (0..37).map(|seed| Seed(seed).unpaired()).collect();
    for (text, backend) in
        [MODEL, &large].into_iter().flat_map(|text| Backend::available().skip(1).map(move |own| (text, own)))
    {
        let scenario = scenario(text, &[0.5, -1.0, 2.0]);
        let mut ensemble = Ensemble::new(&scenario, backend, &seeds, STEPS).unwrap();
        let mut runs: Vec<_> = seeds.iter().map(|&seed| Run::endless(&scenario, Backend::REFERENCE, seed)).collect();
        for step in 0..STEPS {
            for series in 0..4 {
                let of_run = |run: &Run| {
                    let (noise, mean) = (run.noise(series), run.expected_count(series, Some(1), step as i64));
                    noise.constant_terms(7.0) + noise.terms_of_mean(7.0, mean)
                };
                let found = ensemble.log_likelihoods(7.0, series, Some(1), step as i64);
                assert_eq!(
                    found,
                    runs.iter().map(of_run).collect::<Vec<_>>(),
                    "{backend}, step {step}, series {series}"
                );
                assert!(step < 9 || found.iter().any(|&other| other != found[0]));
            }
            let copies = [(3, 20, step), (3, 36, step + 100), (step as usize % 3, 17, 5)];
            ensemble.copy_runs(&copies);
            for (from, to, seed) in copies {
                runs[to] = runs[from].copy().unwrap();
                runs[to].reseed(seed);
            }
            assert!(ensemble.step() && runs.iter_mut().all(Run::step));
        }
    }
}

#[test]
fn runs_whose_parameters_or_actions_may_differ_do_not_step_together() {
    let is_possible =
        |text: &str, walk| Ensemble::new(&scenario(text, walk), Backend::fastest(), &[Seed(1)], STEPS).is_some();
    assert!(is_possible(MODEL, &[0.0; 3]) && !is_possible(MODEL, &[0.0; 2]));
    for (old, new) in [
        ("start_step = 30", "start_step = 24"),
        ("start_step = 9", "start_above = 0.01"),
        ("duration = 5", "end_below = 0.01"),
        ("match = 'active'", "match = 'entropy'"),
        ("width = 1", "width = 2"),
    ] {
        assert!(!is_possible(&MODEL.replace(old, new), &[0.0; 3]), "{new}");
    }
}
