//! Interventions act on exactly their steps, in every model.

use epigrid_core::{Backend, Run, Value};
use epigrid_experiment::{Experiment, Loader};

struct Finished {
    /// Each step's row.
    steps: Vec<Vec<Value>>,
    active: Vec<u64>,
    new_infections: Vec<u64>,
    counts: Vec<Vec<u64>>,
    /// The steps in which the last intervention was on, by its `steps_on`.
    on: Vec<u64>,
    died_out: bool,
}

fn finish(experiment: &Experiment, point: usize, backend: Backend) -> Finished {
    let point = experiment.point(point).unwrap();
    let mut run = Run::new(point.scenario(), backend, point.run_seed(0), experiment.max_steps());
    let mut seen =
        Finished { steps: vec![], active: vec![], new_infections: vec![], counts: vec![], on: vec![], died_out: false };
    loop {
        let (mut row, mut outputs) = (Vec::new(), Vec::new());
        run.step_row(&mut row);
        run.run_row(&mut outputs);
        seen.active.push(row[run.tally().counts.len()].number().unwrap() as u64);
        seen.steps.push(row);
        seen.new_infections.push(run.tally().new_infections);
        seen.counts.push(run.tally().counts.clone());
        seen.on.extend((outputs.last().unwrap().number() > Some(seen.on.len() as f64)).then_some(run.steps()));
        if !run.step() {
            return Finished { died_out: run.died_out(), ..seen };
        }
    }
}

fn load(text: &str) -> Experiment {
    Loader::built_in().text("test", text).unwrap_or_else(|error| panic!("{error}"))
}

fn run(text: &str) -> Finished {
    finish(&load(text), 0, Backend::fastest())
}

const CUSTOM: &str = "model = 'custom'
params = { size = 60, beta = 0.1 }
states = { S = {}, I = { active = true, initial_count = 60 }, R = {}, rock = { empty = true, char = '#' } }
rules = [{ from = 'S', to = 'I', near = 'I', p = 'beta' }, { from = 'I', to = 'R', after = 5 }]";

/// Each model with an epidemic under way, and the parameter that spreads it.
const MODELS: [(&str, &str); 4] = [
    (CUSTOM, "beta"),
    ("model = 'sir'\nparams = { size = 60, p_infect = 0.1, initial_infected = 60 }", "p_infect"),
    ("model = 'town'\nparams = { size = 90, p_ii = 0.02, p_r = 0.02 }", "p_i"),
    ("model = 'walkers'\nparams = { initial_infected = 60, incubation_mean = 1, incubation_sd = 0 }", "p_infect"),
];

#[test]
fn a_scheduled_halt_stops_infection_on_exactly_its_steps() {
    for (model, spread) in MODELS {
        for how in ["set", "scale"] {
            let seen = run(&format!(
                "max_steps = 10\n{model}\ninterventions.halt = {{ start_step = 4, duration = 3, {how}.{spread} = 0 }}"
            ));
            let quiet: Vec<_> = (0..=10).filter(|&step| seen.new_infections[step as usize] == 0).collect();
            assert_eq!((quiet, seen.on), (vec![4, 5, 6], vec![4, 5, 6]), "{model}");
        }
    }
}

#[test]
fn paired_runs_are_equal_until_an_intervention_starts() {
    for (model, spread) in MODELS {
        let intervention = format!("{{ start_above = 0.06, delay = 1, scale.{spread} = 0.3, infect = 2 }}");
        let experiment = load(&format!(
            "max_steps = 25\npaired = true\n{model}\ninterventions.act = {intervention}\nsweep.'act.enabled' = [false, true]"
        ));
        let (untouched, acted) =
            (finish(&experiment, 0, Backend::fastest()), finish(&experiment, 1, Backend::fastest()));
        let first = acted.on[0] as usize;
        assert!(first > 2 && untouched.on.is_empty(), "{model}");
        assert_eq!(acted.steps[..first], untouched.steps[..first], "{model}");
        assert_ne!(acted.steps[first], untouched.steps[first], "{model}");
        assert_eq!(acted.steps, finish(&experiment, 1, Backend::REFERENCE).steps, "{model}");
    }
}

#[test]
fn a_triggered_intervention_follows_prevalence_and_restarts() {
    let endemic =
        "model = 'sir'\nmax_steps = 300\nparams = { p_infect = 0.12, immune_steps = 10, initial_infected = 50 }";
    for delay in [0, 2] {
        let seen = run(&format!(
            "{endemic}\ninterventions.lockdown = {{ start_above = 0.08, end_below = 0.03, delay = {delay}, scale.p_infect = 0.2 }}"
        ));
        let (mut expected, mut starts) = (Vec::new(), None);
        for (step, &active) in (1..=300).zip(&seen.active) {
            starts = starts.filter(|&start| step <= start || active >= 300).or((active > 800).then_some(step + delay));
            expected.extend(starts.filter(|&start| step >= start).map(|_| step));
        }
        assert_eq!(seen.on, expected);
        assert!(seen.on.chunk_by(|a, b| a + 1 == *b).count() >= 3);
    }
}

#[test]
fn every_set_comes_before_every_scale_and_probabilities_are_clipped() {
    let start = "model = 'sir'\nmax_steps = 1\nparams = { start = 'center', p_infect = 0 }";
    let seen =
        run(&format!("{start}\ninterventions = {{ a.scale.p_infect = 4, b.set.p_infect = 0, c.set.p_infect = 0.5 }}"));
    assert_eq!(seen.new_infections, [1, 8]);
}

#[test]
fn each_intervention_scales_a_following_parameter_once() {
    let town =
        "model = 'town'\nmax_steps = 1\nparams = { p_d = 0.25, p_r = 0, p_m = 0.2, care_radius = 200, p_ii = 1 }";
    let dead = |interventions: &str| {
        let seen = run(&format!("{town}\npaired = true\n[interventions]\n{interventions}"));
        seen.counts[1][4] as f64 / seen.active[0] as f64
    };
    assert_eq!(dead("a.scale = { p_d = 2, care_p_d = 2 }"), dead("a.set.care_p_d = 0.5"));
    assert_eq!(dead("a.scale.p_d = 2"), dead("a.set.care_p_d = 0.5"));
    assert_eq!(dead("a.scale.p_d = 2\nb.scale.care_p_d = 2"), 1.0);
}

#[test]
fn infections_come_before_vaccinations() {
    let seen = run(
        "model = 'sir'\nparams = { size = 10, initial_infected = 0 }\ninterventions = { a = { start_step = 3, vaccinate = 1 }, b = { start_step = 3, infect = 7 } }",
    );
    assert_eq!(seen.counts[2..4], [[100, 0, 0, 0, 0], [0, 0, 7, 0, 93]]);
}

#[test]
fn a_run_lasts_while_an_intervention_can_still_bring_a_case_in() {
    let last_step = |params: &str, intervention: &str| {
        let seen = run(&format!(
            "model = 'sir'\nmax_steps = 99\nparams = {{ size = 2, initial_infected = 0, {params} }}\ninterventions.a = {{ {intervention} }}"
        ));
        seen.died_out.then_some(seen.steps.len() - 1)
    };
    assert_eq!(last_step("p_infect = 0", "start_step = 20, duration = 1, infect = 1"), Some(25));
    assert_eq!(last_step("p_infect = 0", "infect = 1"), Some(9));
    assert_eq!(last_step("p_infect = 0", "start_step = 500, infect = 1"), None);
    assert_eq!(last_step("p_infect = 0", "start_step = 20, infect = 1, enabled = false"), Some(0));
    assert_eq!(last_step("p_infect = 0", "start_above = 0.1, infect = 1"), Some(0));
    assert_eq!(last_step("p_import = 0", "start_step = 20, set.p_import = 1"), Some(25));
    assert_eq!(last_step("p_import = 1", "duration = 10, set.p_import = 0"), Some(16));
    assert_eq!(last_step("p_import = 1", "set.p_import = 0"), Some(0));
}

#[test]
fn custom_models_move_people_between_states_of_just_that_spelling() {
    let text = |action: &str| format!("max_steps = 3\n{CUSTOM}\ninterventions.a = {{ start_step = 3, {action} }}");
    let seen = run(&text("move = { from = 'S', to = 'R' }"));
    assert!(seen.counts[2][0] > 0 && seen.counts[2][2] == 0 && seen.counts[3][0] == 0 && seen.counts[3][2] > 0);
    for (action, expected) in [
        ("move = { from = 's', to = 'R' }", "did you mean `S`"),
        ("set.Beta = 0", "did you mean `set.beta`"),
        ("move = { from = 'S', to = 'rock' }", "add or remove people"),
        ("vaccinate = 0.1", "no key `vaccinate`"),
    ] {
        assert!(Loader::built_in().text("test", &text(action)).err().unwrap().message().contains(expected), "{action}");
    }
}
