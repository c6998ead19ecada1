//! `landscape` gives the known values of epidemic theory, and its starts and campaigns do what they say.

mod common;

use common::*;
use epigrid_core::{
    Run,
    ndarray::{Array2, Axis},
};

/// A disease that is infectious for one step.
fn sir(params: &str, start: &str, contact: &str) -> String {
    format!(
        "model = 'landscape'\nparams = {{ {params} }}\nstates = {{ s = {{}}, i = {{ active = true, {start} }}, r = {{}} }}\n\
         rules = [{{ from = 's', to = 'i', near = 'i', {contact} }}, {{ from = 'i', to = 'r' }}]\n"
    )
}

fn hosts_of(run: &Run, state: usize) -> Vec<u32> {
    run.counts().index_axis(Axis(0), state).iter().copied().collect()
}

#[test]
fn the_final_size_in_one_patch() {
    for params in ["size = 1, hosts = 4000000000", "size = 40, hosts = 200"] {
        let experiment = load(&sir(params, "initial_count = 20", "rate = 2, kernel = 'global'"));
        assert_mean(&each_run(&experiment, 40, |run| run.attack_rate().unwrap()), 0.796812);
    }
}

#[test]
fn the_final_sizes_in_two_patches() {
    // With R = [[2, 0.5], [0.5, 0.8]]: 0.5 between any two hosts' patches, and 1.5 or 0.3 more within a patch.
    let text = "model = 'landscape'\nparams = { width = 2, height = 1, hosts = 10000000 }\n\
        states = { s = {}, i = { active = true, initial_count = 30 }, r = {} }\n\
        rules = [{ from = 's', to = 'i', near = 'i', rate = 5e-8, mixing = 'density', kernel = 'global' },\n\
                 { from = 's', to = 'i', near = 'i', rate = 1, susceptibility = 'own.csv' }, { from = 'i', to = 'r' }]";
    let sizes = each_run(&load_with(text, &[("own.csv", "1.5,0.3")]), 40, |run| hosts_of(run, 2));
    for (patch, expected) in [0.86989, 0.59921].into_iter().enumerate() {
        assert_mean(&sizes.iter().map(|sizes| f64::from(sizes[patch]) / 1e7).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn superspreading_makes_extinction_likely() {
    for (dispersion, params) in [(0.16, "size = 1, hosts = 4000000000"), (0.5, "size = 300, hosts = 100")] {
        // The chance q of extinction solves q = (1 + R (1 - q) / k)^-k.
        let expected = (0..500).fold(0.0, |q: f64, _| (1.0 + 3.0 * (1.0 - q) / dispersion).powf(-dispersion));
        let contact = format!("rate = 3, kernel = 'global', dispersion = {dispersion}");
        let (experiment, runs) = (load(&sir(params, "initial_count = 1", &contact)), 4000);
        let (point, mut run) = (experiment.point(0).unwrap(), start(&experiment, 0, 0));
        let dies_out = |&replica: &u32| {
            run.restart(point.run_seed(replica));
            while run.tally().counts[1] < 100 && run.step() {}
            run.died_out()
        };
        assert_share((0..runs).filter(dies_out).count() as f64, runs.into(), expected);
    }
}

/// Kot, Lewis and van den Driessche (1996). A finite population is slower, by a few per cent at this size.
#[test]
fn a_front_moves_at_the_speed_of_theory() {
    let contact = "rate = 2, kernel = { kind = 'gaussian', scale = 4 }";
    let experiment =
        load(&sir("width = 900, height = 1, hosts = 4000000000", "initial_count = 1000, initial_at = [0, 0]", contact));
    let mut run = start(&experiment, 0, 0);
    let [early, late] = [100, 250].map(|step| {
        while run.steps() < step && run.step() {}
        hosts_of(&run, 2).iter().map(|&hosts| f64::from(hosts) / 4e9 / 0.796812).sum::<f64>()
    });
    let ratio = (late - early) / 150.0 / (1.1774 * 4.0 / 2f64.sqrt());
    assert!((0.97..1.0).contains(&ratio), "{ratio}");
}

#[test]
fn fractions_are_rounded_so_that_the_total_is_kept() {
    let text = sir("population = 'p.csv', population_scale = 0.5", "initial_count = 0", "rate = 1");
    let experiment = load_with(&text, &[("p.csv", "0.8,0.8,0.8\nNaN,5,0.6")]);
    assert_eq!(hosts_of(&start(&experiment, 0, 0), 0), [0, 1, 0, 0, 3, 0]);
}

#[test]
fn the_first_cases_are_the_nearest_hosts_with_ties_in_reading_order() {
    let experiment = load(&sir("size = 3, hosts = 2", "initial_count = 7, initial_at = [1, 1]", "rate = 1"));
    assert_eq!(hosts_of(&start(&experiment, 0, 0), 1), [0, 2, 0, 2, 2, 1, 0, 0, 0]);
}

#[test]
fn a_campaign_keeps_to_its_capacity_region_priority_and_ring() {
    let (rank, region) = (matrix((5, 5), |y, _| y as f64), matrix((5, 5), |_, x| f64::from(x < 2)));
    for hosts in [10, 10_000] {
        let moved = |keys: &str| {
            let start =
                sir(&format!("size = 5, hosts = {hosts}"), "initial_count = 1, initial_at = [2, 2]", "rate = 1e-12");
            let text =
                format!("max_steps = 1\n{start}interventions.c = {{ move = {{ from = 's', to = 'i' }}, {keys} }}");
            hosts_of(&first_run(&load_with(&text, &[("rank.csv", &rank), ("region.csv", &region)])).run, 1)
        };
        let ranked = moved(&format!("capacity = {}, priority = 'rank.csv', region = 'region.csv'", 2 * hosts + 3));
        assert_eq!(
            (ranked.iter().sum::<u32>(), &ranked[20..22], ranked[15] + ranked[16]),
            (2 * hosts + 3, &[hosts; 2][..], 3)
        );
        let ring = moved("around = 'r', radius = 1");
        assert_eq!([7, 11, 12, 13, 17].map(|cell| ring[cell]), [hosts, hosts, hosts - 1, hosts, hosts]);
        assert_eq!(ring.iter().sum::<u32>(), 5 * hosts - 1);
    }
}

/// The maps have tiles with a side of 256, 128 and 32 cells, and counts of one byte and of four.
#[test]
fn rings_empty_exactly_the_cells_within_the_radius_of_any_case_so_far() {
    for (height, width, hosts, radius) in
        [(1030, 1100, 2, 1.0), (1030, 1100, 2, 5.5), (140, 200, 3, 2.0), (70, 150, 200, 1.5), (70, 150, 300, 3.0)]
    {
        let text = format!(
            "model = 'landscape'\nparams = {{ height = {height}, width = {width}, hosts = {hosts} }}\n\
             states = {{ s = {{}}, e = {{ active = true, initial_count = {cases} }}, i = {{ active = true }}, r = {{}}, c = {{}} }}\n\
             rules = [\n\
               {{ from = 's', to = 'e', near = 'e', rate = {rate}, mixing = 'density', kernel = {{ kind = 'power', scale = 3, exponent = 3 }} }},\n\
               {{ from = 'e', to = 'i', p = 0.2 }}, {{ from = 'i', to = 'r', after = 2 }},\n\
             ]\n\
             interventions.c = {{ move = {{ from = ['s', 'e'], to = 'c' }}, around = 'i', radius = {radius} }}",
            cases = height * width / 300,
            rate = 0.005 / f64::from(hosts),
        );
        let (mut run, mut is_emptied) = (start(&load(&text), 0, 0), Array2::from_elem((height, width), false));
        for _ in 0..8 {
            assert!(run.step());
            let (counts, reach) = (run.counts(), radius as usize);
            for ((y, x), _) in counts.index_axis(Axis(0), 2).indexed_iter().filter(|(_, cases)| **cases > 0) {
                let around = |at: usize, end: usize| at.saturating_sub(reach)..end.min(at + reach + 1);
                for (row, column) in around(y, height).flat_map(|row| around(x, width).map(move |column| (row, column)))
                {
                    is_emptied[(row, column)] |= (row.abs_diff(y) as f64).hypot(column.abs_diff(x) as f64) <= radius;
                }
            }
            for ((y, x), &is_emptied) in is_emptied.indexed_iter() {
                let [s, e, i, r, c] = [0, 1, 2, 3, 4].map(|state| counts[(state, y, x)]);
                assert!(s + e + i + r + c == hosts && if is_emptied { s + e == 0 } else { c == 0 }, "at {y}, {x}");
            }
            let totals: Vec<_> = counts.outer_iter().map(|cells| u64::from(cells.sum())).collect();
            assert_eq!(totals, run.tally().counts);
        }
    }
}

/// A listed host keeps short waits in single bytes, which wrap around. One crowded cell has no such lists, and so many
/// hosts that its shares are the true ones.
#[test]
fn waits_are_kept_for_hundreds_of_steps_and_through_reseeding() {
    let [short, long] = ["{ mean = 20, sd = 8 }", "{ mean = 150, sd = 60 }"];
    for (first, second) in [("127", "100"), ("128", "1"), (short, "90"), (long, "1"), (short, "{ mean = 9, sd = 3 }")] {
        let model = format!(
            "model = 'landscape'\nmax_steps = 600\n\
             states = {{ s = {{}}, w = {{ active = true, initial_share = 0.5 }}, a = {{}}, b = {{}} }}\n\
             rules = [{{ from = 's', to = 'w', p = 0.01 }}, {{ from = 'w', to = 'a', after = {first}, p = 0.003 }},\
                      {{ from = 'w', to = 'b', after = {second}, p = 0.001 }}]\n"
        );
        let [mut listed, mut crowded] = ["size = 40, hosts = 100", "size = 1, hosts = 4_000_000_000"]
            .map(|params| start(&load(&format!("{model}params = {{ {params} }}")), 0, 0));
        for step in 1..=600 {
            assert!(listed.step() && crowded.step());
            if step % 100 == 70 {
                listed.reseed(step);
            }
            for state in (1..4).filter(|_| step % 100 == 40) {
                assert_share(
                    listed.tally().counts[state] as f64,
                    160_000.0,
                    crowded.tally().counts[state] as f64 / 4e9,
                );
            }
        }
    }
}

/// The ring has so many more cells than the capacity that hosts are probed at random, and not listed.
#[test]
fn a_small_capacity_takes_each_host_of_a_wide_ring_alike() {
    let (hosts, runs) = (|y: usize, x: usize| (1 + (y + x / 5) % 3) as f64, 20_000);
    let start = sir("population = 'hosts.csv'", "initial_count = 1, initial_at = [9, 60]", "rate = 1e-12");
    let ring =
        "interventions.c = { move = { from = 's', to = 'i', p = 0.8 }, around = 'r', radius = 20, capacity = 4 }";
    let experiment = load_with(&format!("max_steps = 1\n{start}{ring}"), &[("hosts.csv", &matrix((30, 90), hosts))]);
    // For each number of hosts that a cell has, those that were eligible in the ring and those that were taken.
    let (mut eligible, mut taken) = ([0.0; 4], [0.0; 4]);
    let is_in_ring = |y: usize, x: usize| y.abs_diff(9).pow(2) + x.abs_diff(60).pow(2) <= 400;
    let cells = || (0..30).flat_map(|y| (0..90).map(move |x| (y, x)));
    for (y, x) in cells().filter(|&(y, x)| is_in_ring(y, x)) {
        eligible[hosts(y, x) as usize] += hosts(y, x) - f64::from((y, x) == (9, 60));
    }
    each_run(&experiment, runs, |run| {
        assert_eq!(run.tally().counts[1], 4);
        for ((y, x), moved) in cells().zip(hosts_of(run, 1)).filter(|&(_, moved)| moved > 0) {
            assert!(is_in_ring(y, x));
            taken[hosts(y, x) as usize] += f64::from(moved);
        }
    });
    (1..4).for_each(|size| {
        assert_share(taken[size], 4.0 * f64::from(runs), eligible[size] / eligible.iter().sum::<f64>())
    });
}

#[test]
fn mistakes_are_refused_by_name() {
    let files = [("p.csv", "1,2\n3,4"), ("wide.csv", "1,2,3"), ("negative.csv", "1,-9999"), ("many.csv", "9,0\n0,0")];
    for (params, start, contact, expected) in [
        ("size = 2", "", "p = 0.1", "`rate` in place of `p`"),
        ("size = 2", "", "rate = 1, kernel = { kind = 'power', scale = 1 }", "needs the key `exponent`"),
        ("size = 2", "", "rate = 1, kernel = 'gausian'", "gaussian"),
        ("size = 2", "", "rate = 1, dispersion = 0", "`dispersion`"),
        ("size = 2", "empty = true", "rate = 1", "`empty`"),
        ("size = 2", "initial_at = [0, 0]", "rate = 1", "needs `initial_count`"),
        ("size = 2", "initial_count = 1, initial_at = [2, 0]", "rate = 1", "the last row and column"),
        ("size = 2, distances = 'km'", "initial_count = 1", "rate = 1", "give `cell_km`"),
        ("population = 'p.csv', hosts = 3", "initial_count = 1", "rate = 1", "takes no `hosts`"),
        ("population = 'p.csv', population_scale = 2e9", "initial_count = 1", "rate = 1", "holds at most"),
        ("population = 'p.csv'", "initial_map = 'many.csv'", "rate = 1", "more hosts than the 1 in row 0"),
        ("population = 'p.csv'", "initial_count = 1", "rate = 1, susceptibility = 'wide.csv'", "wide.csv"),
        ("population = 'negative.csv'", "initial_count = 1", "rate = 1", "-9999"),
    ] {
        assert_refused(&sir(params, start, contact), &files, expected);
    }
}
