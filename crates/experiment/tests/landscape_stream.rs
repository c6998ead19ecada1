//! A `landscape` run is the same on every back end and thread count, in a copy, after a restart, and in every release.

mod common;

use common::*;
use epigrid_core::{Backend, Run};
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

/// Hashes the counts of every cell at every step, to the end of the run.
fn hash(run: &mut Run) -> u64 {
    let mut hasher = Xxh3::new();
    while run.step() {
        let counts = run.counts();
        let totals = counts.outer_iter().map(|cells| cells.iter().map(|&hosts| u64::from(hosts)).sum::<u64>());
        assert_eq!(totals.collect::<Vec<_>>(), run.tally().counts);
        counts.iter().for_each(|count| hasher.update(&count.to_le_bytes()));
    }
    assert_eq!(run.steps(), 30);
    hasher.digest()
}

#[test]
fn the_stream_is_pinned() {
    let mut wrong = Vec::new();
    // An even map, one with a city, one whose contacts outnumber its cells, and one of crowded cells.
    for (size, city, factor, expected) in [
        ((130, 140), 0, 1.0, 0x2827_0226_7072_e58c),
        ((70, 70), 300, 4.0, 0x3c49_1c91_31af_46eb),
        ((130, 140), 0, 10.0, 0x6cc1_7ccb_9997_07fd),
        ((3, 5), 0, 1e6, 0x320b_1182_f27d_23eb),
    ] {
        let in_city = |y, x| if (y, x) == (20, 30) { city } else { 0 };
        let hosts = matrix(size, |y, x| ((y * 5 + x * x) % 7 * (1 + y / 9 % 3) + in_city(y, x)) as f64);
        let text = format!(
            "{MODEL}params = {{ population = 'p.csv', population_scale = {factor}, pair = {:e} }}",
            2e-4 / factor
        );
        let point = load_with(&text, &[("p.csv", &hosts)]).point(0).unwrap();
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
        wrong.extend((found != expected).then(|| format!("{found:#018x} for {size:?}")));
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}
