//! Random waits, triggers and campaigns follow their laws, and a reseeded run keeps nothing of its future.

mod common;

use common::*;
use epigrid_core::ndarray::Array2;
use epigrid_experiment::internal;

const PEOPLE: f64 = 90_000.0;
const STAGES: &str = "model = 'custom'\nmax_steps = 40\nparams.size = 300\nstates = { a = {}, b = {}, c = {} }\n";

/// A gamma distribution with mean 4 and sd 2 is the sum of four exponentials with mean 1.
fn erlang_cdf(x: f64) -> f64 {
    1.0 - (-x).exp() * (1.0 + x + x * x / 2.0 + x * x * x / 6.0)
}

#[test]
fn a_gamma_wait_is_rounded_to_the_nearest_step_also_after_reseeding() {
    let experiment = load(&format!(
        "{STAGES}params.m = 2\nrules = [{{ from = 'a', to = 'b', after = {{ mean = '2 * m', sd = 'm' }} }}]"
    ));
    let plain = first_run(&experiment).series("b");
    let mut run = start(&experiment, 0, 0);
    for step in 1..12 {
        run.reseed(step);
        run.step();
        for done in [plain[step as usize], run.tally().counts[1] as f64] {
            assert_share(done, PEOPLE, erlang_cdf(step as f64 + 0.5));
        }
    }
}

#[test]
fn rules_share_a_wait_only_if_it_is_written_the_same() {
    let split = |params: &str, second: &str| {
        run(&format!(
            "{STAGES}{params}\nrules = [{{ from = 'a', to = 'b', p = 0.1, after = {{ mean = 4, sd = 2 }}, name = 'exits' }}, \
             {{ from = 'a', to = 'c', after = {{ {second} }}, name = 'exits' }}]"
        ))
    };
    let shared = split("", "sd = 2.0, kind = 'gamma', mean = 4");
    assert_share(shared.output("final_b").unwrap(), PEOPLE, 0.1);
    assert_eq!(shared.output("total_exits"), Some(PEOPLE));
    assert!(split("params.m = 4", "mean = 'm', sd = 2").output("final_b").unwrap() > 0.13 * PEOPLE);
}

#[test]
fn a_copy_goes_on_identically_and_a_reseeded_one_forgets_its_seed() {
    let custom = "model = 'custom'\nstates = { s = {}, i = { active = true, initial_count = 50 }, r = {} }\n\
                  rules = [{ from = 's', to = 'i', near = 'i', p = 0.1 }, { from = 'i', to = 'r', after = { mean = 5, sd = 2 } }]";
    for model in [
        "model = 'sir'\nparams = { p_infect = 0.1, initial_infected = 9 }",
        "model = 'town'",
        "model = 'walkers'",
        custom,
    ] {
        let experiment = load(&format!("max_steps = 15\n{model}"));
        let mut run = start(&experiment, 0, 0);
        (0..2).for_each(|_| _ = run.step());
        let future = |seeds: &[u64]| {
            let mut copy = run.copy().unwrap();
            seeds.iter().for_each(|&seed| copy.reseed(seed));
            finish(&experiment, copy).run.grid()
        };
        assert!(future(&[]) == first_run(&experiment).run.grid() && future(&[1]) == future(&[2, 1]), "{model}");
        assert!(future(&[1]) != future(&[]) && future(&[1]) != future(&[2]), "{model}");
    }
}

#[test]
fn reseeding_keeps_the_incubation_of_walkers() {
    let experiment = load("model = 'walkers'\nparams = { people = 9000, initial_infected = 9000, damage = 0 }");
    let mut run = start(&experiment, 0, 0);
    // The normal distribution function with mean 3 and sd 1, at 1.5, 2.5, 3.5 and 4.5.
    for (step, share) in (1..).zip([0.066_807, 0.308_538, 0.691_462, 0.933_193]) {
        run.reseed(step);
        run.step();
        assert_share(run.tally().counts[2] as f64, 9000.0, share);
    }
}

#[test]
fn assigned_people_start_their_stage_and_count_as_infections() {
    let experiment = load("model = 'sir'\nparams = { size = 4, p_infect = 0, initial_infected = 0 }");
    let (mut run, mask) = (start(&experiment, 0, 0), Array2::from_shape_fn((4, 4), |(y, _)| y == 0));
    assert!(run.died_out() && run.assign(mask.view(), "ill").is_err());
    run.assign(mask.view(), "infected").unwrap();
    let finished = finish(&experiment, run);
    assert_eq!(
        (finished.series("infected"), finished.output("total_infections")),
        (vec![4.0, 4.0, 4.0, 4.0, 4.0, 0.0], Some(4.0))
    );
}

#[test]
fn a_trigger_watches_its_expression_once_it_is_armed() {
    let steps_on = |keys: &str| {
        let text = format!(
            "model = 'sir'\nmax_steps = 20\nparams.p_import = 1e-9\nparams.shift = 0\nmeasures.wave = 'abs(t - 10) + shift'\ninterventions.x = {{ vaccinate = 0, {keys} }}"
        );
        run(&text).output("x.steps_on").unwrap()
    };
    // The wave is above 7 in steps 0 to 2 and from 18, and below 4 from step 7.
    assert_eq!(steps_on("watch = 'wave', start_above = 7, end_below = 4"), 7.0 + 2.0);
    assert_eq!(steps_on("watch = 'wave', start_above = 7, end_below = 4, start_step = 4"), 2.0);
    assert_eq!(steps_on("watch = 't', start_above = -1, start_step = 11"), 10.0);
}

#[test]
fn a_capacity_is_used_up_exactly_in_every_model() {
    for (model, state) in [
        ("'sir'\nparams.p_infect = 0.01", "vaccinated"),
        ("'town'\nparams.p_v = 0", "vaccinated"),
        ("'walkers'", "immune"),
    ] {
        let finished =
            run(&format!("max_steps = 4\nmodel = {model}\ninterventions.doses = {{ vaccinate = 1, capacity = 50 }}"));
        assert_eq!(
            (finished.series(state), finished.output("doses.moved")),
            (vec![0.0, 50.0, 100.0, 150.0, 200.0], Some(200.0))
        );
    }
}

/// The three settings make the selector probe, skip and scan.
#[test]
fn everyone_is_as_likely_to_be_moved() {
    for (keys, chance) in [
        ("move.p = 1, capacity = 3", 3.0 / 100.0),
        ("move.p = 0.05, capacity = 99", 0.05),
        ("move.p = 0.9, capacity = 60", 0.6),
    ] {
        let experiment = load(&format!(
            "{}rules = []\ninterventions.x = {{ move.from = 'a', move.to = 'b', {keys} }}",
            STAGES.replace("300", "10").replace("40", "1")
        ));
        let mut times = Array2::<f64>::zeros((10, 10));
        (0..4000).for_each(|replica| {
            times += &finish(&experiment, start(&experiment, 0, replica)).run.grid().mapv(f64::from)
        });
        times.iter().for_each(|&times| assert_share(times, 4000.0, chance));
    }
}

#[test]
fn a_ring_a_region_and_a_priority_pick_the_cells_that_they_name() {
    let files = [
        ("m.txt", "aaaaaa\naaaaaa\nacaaab\naaaaaa\n"),
        ("r.csv", "0,0,1,7,7,7\n0,0,1,2,2,2\n0,9,1,2,2,2\n0,0,1,2,2,8\n"),
    ];
    for (keys, boundary, expected) in [
        ("around = 'c', radius = 1.5", "closed", "aaaaaa bbbaaa bcbaab bbbaaa"),
        ("around = ['b', 'c'], radius = 1", "closed", "aaaaaa abaaab bcbabb abaaab"),
        ("around = 'c', radius = 2", "torus", "abaaaa bbbaaa bcbbab bbbaaa"),
        ("around = 'c', radius = 2, region = 'r.csv'", "closed", "aaaaaa aabaaa acbbab aabaaa"),
        ("capacity = 4, priority = 'r.csv'", "closed", "aaabbb aaaaaa acaaab aaaaab"),
    ] {
        let text = format!(
            "model = 'custom'\nmax_steps = 1\nparams = {{ map = 'm.txt', boundary = '{boundary}' }}\nstates = {{ a = {{}}, b = {{}}, c = {{}} }}\n\
             rules = []\ninterventions.x = {{ move = {{ from = ['a'], to = 'b' }}, {keys} }}"
        );
        let grid = first_run(&load_with(&text, &files)).run.grid();
        let rows: Vec<String> =
            grid.rows().into_iter().map(|row| row.iter().map(|&state| char::from(b'a' + state)).collect()).collect();
        assert_eq!(rows.join(" "), expected, "{keys}");
    }
}

#[test]
fn interventions_move_people_in_the_order_of_their_names() {
    for (limited, moved) in [("a", 5.0), ("z", 0.0)] {
        let text = format!(
            "model = 'sir'\nmax_steps = 1\n[interventions]\nm.vaccinate = 1\n{limited} = {{ vaccinate = 1, capacity = 5 }}"
        );
        let finished = run(&text);
        assert_eq!(
            (finished.output(&format!("{limited}.moved")), finished.output("final_susceptible")),
            (Some(moved), Some(0.0))
        );
    }
}

#[test]
fn keys_that_would_do_nothing_are_refused_or_warned_of() {
    for (keys, expected) in [
        ("move = { from = 'a', to = 'b' }, radius = 2", "without `around`"),
        ("move = { from = 'a', to = 'b' }, priority = 'r.csv'", "without `capacity`"),
        ("move = { from = 'a', to = 'b' }, region = 'r.csv'", "2 wide and 1 high"),
        ("move = { from = ['a', 'd'], to = 'b' }", "not \"d\""),
        ("infect = 1, capacity = 2", "only limits `move`"),
        ("infect = 1, watch = 'b'", "no `start_above`"),
        ("infect = 1, watch = 'bb / people', start_above = 2", "`bb`"),
        ("infect = 1, start_above = 200", "unless `watch`"),
    ] {
        assert_refused(&format!("{STAGES}rules = []\ninterventions.x = {{ {keys} }}"), &[("r.csv", "1,2\n")], expected);
    }
    let far = load(&format!("{STAGES}rules = [{{ from = 'a', to = 'b', near = 'b', far = 1 }}]"));
    assert!(internal::warnings(&far)[0].contains("`p` is 1 for neighbours"));
}
