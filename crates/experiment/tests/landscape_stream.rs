//! A `landscape` run is the same on every back end and thread count, in a copy, after a restart, and in every release.

mod common;

use common::*;
use epigrid_core::{Backend, Run};
use epigrid_experiment::Experiment;
use xxhash_rust::xxh3::Xxh3;

const MODEL: &str = "model = 'landscape'\nmax_steps = 30\n\
    states = { s = {}, e = { active = true }, i = { active = true, initial_count = 3000 }, r = {}, v = { initial_share = 0.01 } }\n\
    rules = [\n\
      { from = 's', to = 'e', near = 'i', rate = 0.5, dispersion = 0.4, kernel = { kind = 'power', scale = 2, exponent = 3 } },\n\
      { from = 's', to = 'e', near = { e = 0.2, i = 1 }, rate = 'pair', mixing = 'density', kernel = { kind = 'exponential', scale = 3 } },\n\
      { from = 's', to = 'e', near = 'i', rate = 0.1 },\n\
      { from = 'v', to = 'e', near = 'i', rate = 0.2 },\n\
      { from = 's', to = 'v', p = 0.0001 },\n\
      { from = 'e', to = 'i', after = { mean = 3, sd = 1 } },\n\
      { from = 'i', to = 'r', after = 2, p = 0.4 },\n\
      { from = 'r', to = 's', p = 0.02 },\n\
    ]\n\
    interventions.cull = { move = { from = ['s', 'e'], to = 'r' }, around = 'i', radius = 0.5, start_step = 25, duration = 2 }\n\
    interventions.ring = { move = { from = 's', to = 'v', p = 0.3 }, around = 'i', radius = 2, capacity = 200 }\n\
    interventions.doses = { move = { from = 's', to = 'v' }, capacity = 50, priority = 'p.csv', infect = 2 }\n";

/// No host can enter the states that the rings empty, so a run skips its earlier rings. A copy does not know them.
const INVASION: &str = "model = 'landscape'\nmax_steps = 30\nparams = { height = 1024, width = 1030, hosts = 3 }\n\
    states = { s = {}, e = { active = true, initial_count = 40 }, i = { active = true }, r = {}, c = {} }\n\
    rules = [\n\
      { from = 's', to = 'e', near = ['e', 'i'], rate = 0.05, mixing = 'density', kernel = { kind = 'power', scale = 1, exponent = 3 } },\n\
      { from = 'e', to = 'i', after = { mean = 9, sd = 4 } },\n\
      { from = 'i', to = 'r', after = { mean = 40, sd = 30 } },\n\
    ]\n\
    interventions.cull = { move = { from = ['s', 'e'], to = 'c' }, around = 'i', radius = 1 }";

/// Hashes the counts of every cell at every step, to the end of the run.
fn hash(run: &mut Run) -> u64 {
    let mut hasher = Xxh3::new();
    while run.step() {
        let counts = run.counts();
        let totals = counts.outer_iter().map(|cells| cells.iter().map(|&hosts| u64::from(hosts)).sum::<u64>());
        assert_eq!(totals.collect::<Vec<_>>(), run.tally().counts);
        hasher.update(counts.iter().map(|count| count.to_le_bytes()).collect::<Vec<_>>().as_flattened());
    }
    assert_eq!(run.steps(), 30);
    hasher.digest()
}

/// The hash of the first run, once it is known to be the same however it is made.
fn stable_hash(experiment: &Experiment) -> u64 {
    let point = experiment.point(0).unwrap();
    let new = |backend, replica| Run::new(point.scenario(), backend, point.run_seed(replica), 30);
    let found = hash(&mut new(Backend::REFERENCE, 0));
    for (backend, threads) in Backend::available().zip([2, 7, 1, 3]) {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut run = new(backend, 1);
            (0..27).for_each(|_| _ = run.step());
            let [mut copy, mut reseeded] = [(); 2].map(|()| run.copy().unwrap());
            reseeded.reseed(5);
            let rest = hash(&mut run);
            assert!(hash(&mut copy) == rest && hash(&mut reseeded) != rest);
            run.restart(point.run_seed(0));
            assert_eq!(hash(&mut run), found, "{backend} on {threads} threads");
        });
    }
    found
}

#[test]
fn the_stream_is_pinned() {
    // An even map, one with a city, one whose contacts outnumber its cells, and one of crowded cells.
    let maps = [((130, 140), 0, 1.0), ((70, 70), 300, 4.0), ((130, 140), 0, 10.0), ((3, 5), 0, 1e6)];
    let found = maps.map(|(size, city, factor)| {
        let in_city = |y, x| if (y, x) == (20, 30) { city } else { 0 };
        let hosts = matrix(size, |y, x| ((y * 5 + x * x) % 7 * (1 + y / 9 % 3) + in_city(y, x)) as f64);
        let text = format!(
            "{MODEL}params = {{ population = 'p.csv', population_scale = {factor}, pair = {:e} }}",
            2e-4 / factor
        );
        stable_hash(&load_with(&text, &[("p.csv", &hosts)]))
    });
    let pinned = [0x7c62_5cad_e9ed_3650, 0x8f7f_611b_d8c4_06b7, 0x8394_3d1a_a7cd_d3d7, 0x320b_1182_f27d_23eb];
    assert_eq!(found, pinned, "{found:#x?}");
}

#[test]
fn the_stream_of_an_invasion_is_pinned() {
    let found = stable_hash(&load(INVASION));
    assert_eq!(found, 0x264e_7755_96af_998c, "{found:#x}");
}
