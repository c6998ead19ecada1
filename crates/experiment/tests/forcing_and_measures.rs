//! Expressions, forcing and measures give the values that follow from their definitions.

mod common;

use common::*;
use epigrid_experiment::{Loader, internal};

const SIR: &str = "model = 'sir'\nmax_steps = 12\nparams.size = 40\nparams.p_infect = 0.5\n";
const DECAY: &str = "model = 'custom'\nmax_steps = 4\nparams.size = 300\nstates = { a = {}, b = {} }\n";

fn seed(text: &str) -> u64 {
    load(text).point(0).unwrap().run_seed(0).0
}

#[test]
fn an_expression_in_a_rule_is_the_chance_that_it_works_out_to() {
    let decayed = run(&format!(
        "{DECAY}params.beta = 0.8\nparams.'mask use' = 0.75\nrules = [{{ from = 'a', to = 'b', p = 'beta * (1 - `mask use`)' }}]"
    ));
    assert_share(decayed.series("b")[1], 90_000.0, 0.2);
    let counted = "model = 'custom'\nparams.size = 10\nparams.x = 0.1\nrules = []\nstates = { a = {}, b = { initial_count = 'x * 3 * width' } }";
    assert_eq!(run(counted).series("b")[0], 3.0);
}

#[test]
fn a_users_own_name_wins_over_an_expression_a_constant_and_a_section() {
    for name in ["a-b", "pi", "t", "2x", "forcing", "measures", "radius", "exp"] {
        let text = format!("{DECAY}params.'{name}' = 1\nrules = [{{ from = 'a', to = 'b', p = '{name}' }}]");
        let experiment = try_load(Loader::built_in().set(&format!("{name}=0")), &text, &[]).unwrap();
        assert_eq!((run(&text).series("b")[1], first_run(&experiment).series("b")[4]), (90_000.0, 0.0), "{name}");
    }
    let table = format!(
        "{DECAY}design = {{ kind = 'table', file = 'p.csv' }}\nrules = [{{ from = 'a', to = 'b', p = 'x-y' }}]"
    );
    assert_eq!(first_run(&load_with(&table, &[("p.csv", "x-y\n1\n")])).series("b")[1], 90_000.0);
    assert_eq!(run(&format!("{SIR}params.t = 0.5\nforcing.p_infect = 't'")).series("p_infect.value")[7], 0.25);
}

#[test]
fn a_factor_applies_after_interventions_and_before_clipping() {
    let text = format!(
        "{SIR}params.a = 10\nforcing.p_infect = 't / a'\ninterventions.x = {{ start_step = 3, duration = 2, scale.p_infect = 6 }}"
    );
    let values = run(&text).series("p_infect.value");
    let expected = [0.5, 0.05, 0.1, 0.9, 1.0, 0.25];
    assert!(values.iter().zip(expected).all(|(value, expected)| (value - expected).abs() < 1e-12), "{values:?}");

    let decayed = run(&format!(
        "{DECAY}params.x = 0.05\nforcing.x = '10 * (t - 1)'\nrules = [{{ from = 'a', to = 'b', p = 'x * 1.5' }}]"
    ));
    assert_eq!((decayed.series("b")[1], decayed.series("a")[3]), (0.0, 0.0));
    assert_share(decayed.series("b")[2], 90_000.0, 0.75);
}

#[test]
fn a_tables_value_holds_until_its_next_row() {
    let files = [
        ("m.csv", "day;date;retail\n2;2020-03-03;0,5\n3;2020-03-04;\n5;2020-03-06;2\n"),
        ("c.csv", "d,n\n2020-03-02,1\n"),
    ];
    let fit =
        "calibrate = { data = 'c.csv', date = 'd', count = 'n', offset = 1, priors.scale = { from = 1, to = 2 } }";
    for time in ["step = 'day' }", "date = 'date', start = 2020-03-01 }", &format!("date = 'date' }}\n{fit}")] {
        let experiment =
            load_with(&format!("{SIR}forcing.p_infect = {{ file = 'm.csv', column = 'retail', {time}"), &files);
        assert_eq!(
            first_run(&experiment).series("p_infect.value")[..7],
            [0.5, 0.5, 0.25, 0.25, 0.25, 1.0, 1.0],
            "{time}"
        );
        let editable = internal::EditablePoint::new(&Loader::built_in(), &experiment, 0).unwrap();
        let shown = editable.load(editable.given()).unwrap().0;
        assert_eq!(first_run(&shown).series("p_infect.value")[2], 0.25);
    }
}

#[test]
fn a_random_walk_has_its_variance_and_changes_only_every_so_many_steps() {
    let experiment = load(&format!("{DECAY}params.x = 1e-9\nparams.sigma = 0.2\nrules = [{{ from = 'a', to = 'b', p = 'x' }}]\nforcing.x = {{ random_walk = 'sigma', every = 2 }}").replace("max_steps = 4", "max_steps = 7").replace("300", "1"));
    let walks: Vec<_> =
        (0..4000).map(|replica| finish(&experiment, start(&experiment, 0, replica)).series("x.value")).collect();
    assert!(walks.iter().all(|walk| walk[2] == 1e-9 && walk[3] != 1e-9 && walk[3] == walk[4] && walk[5] == walk[6]));
    let logs: Vec<_> = walks.iter().map(|walk| (walk[7] / 1e-9).ln()).collect();
    assert_mean(&logs, 0.0);
    assert_mean(&logs.iter().map(|log| log * log).collect::<Vec<_>>(), 3.0 * 0.04);
}

#[test]
fn a_run_outlasts_a_factor_of_zero() {
    let imported = run(&format!("{SIR}params.initial_infected = 0\nparams.p_import = 0.5\nforcing.p_import = 't > 9'"));
    assert!(imported.series("active")[9] == 0.0 && imported.series("active")[10] > 0.0);
    let opened = "model = 'custom'\nmax_steps = 9\nparams.closed = 1\nforcing.closed = 't < 5'\nstates = { a = {}, b.active = true }\n\
                  rules = [{ from = 'a', to = 'b', p = '1 - closed' }]";
    assert_eq!(run(opened).series("b")[5], 10_000.0);
}

#[test]
fn measures_are_the_statistics_of_their_steps() {
    let finished = run(&format!(
        "{SIR}params.limit = 20\n[measures]\nprevalence = 'active / people'\nratio = 'infected / recovered'\n\
         highest.max = 'prevalence'\nlowest.min = 'ratio'\nburden.sum = 'infected'\nusual.mean = 'ratio'\nend.last = 't'\n\
         when.step_of_max = 'new_infections'\nover.first_step = 'active > limit'\nnever.first_step = 'active < 0'\nnone.max = '1 / vaccinated'"
    ));
    let (active, new) = (finished.series("active"), finished.series("new_infections"));
    let ratios: Vec<_> = finished.series("ratio").into_iter().filter(|ratio| !ratio.is_nan()).collect();
    let max = |values: &[f64]| values.iter().copied().fold(f64::MIN, f64::max);
    assert_eq!(ratios.len(), 8, "no one has recovered before step 5");
    for (name, expected) in [
        ("highest", Some(max(&active) / 1600.0)),
        ("lowest", ratios.iter().copied().reduce(f64::min)),
        ("burden", Some(active.iter().sum())),
        ("usual", Some(ratios.iter().sum::<f64>() / 8.0)),
        ("end", Some(12.0)),
        ("when", new.iter().position(|&count| count == max(&new)).map(|step| step as f64)),
        ("over", active.iter().position(|&count| count > 20.0).map(|step| step as f64)),
        ("never", None),
        ("none", None),
    ] {
        assert_eq!(finished.output(name), expected, "{name}");
    }
}

#[test]
fn forcing_changes_run_seeds_and_measures_do_not() {
    assert_eq!(seed(SIR), seed(&format!("{SIR}params.cost = 3\nmeasures.bill.sum = 'cost * infected'")));
    let forced = |formula: &str, a| seed(&format!("{SIR}params.a = {a}\nforcing.p_infect = '{formula}'"));
    assert_eq!(forced("1+a", 1), forced("(1 + a)", 1));
    assert!(![seed(SIR), forced("1+a", 2), forced("2+a", 1)].contains(&forced("1+a", 1)));
}

#[test]
fn a_value_that_depends_on_chance_fails_its_run_with_the_expression_and_the_step() {
    let text = format!("{SIR}params.a = 1\nforcing = {{ a = {{ random_walk = 3 }}, p_infect = '1.001 - a' }}");
    let failure = run(&text).run.failure().unwrap().to_owned();
    assert!(failure.starts_with("at step ") && failure.contains("\"1.001 - a\""), "{failure}");
}

#[test]
fn mistakes_are_refused_at_their_place() {
    let rule = |p: &str| format!("{DECAY}params.beta = 0.5\nrules = [{{ from = 'a', to = 'b', {p} }}]");
    for (text, expected) in [
        (rule("p = '2 * btea'"), "did you mean `beta`"),
        (rule("p = '2 * btea'"), "e.toml:6:43"),
        (rule("p = 'beta * (1'"), "never closed"),
        (rule("p = 'beta * t'"), "`[forcing]`"),
        (rule("p = 'beta * 3'"), "`p` = \"beta * 3\" is 1.5"),
        (rule("p = 'log(-beta)'"), "not a number"),
        (rule("after = 'beta * 3'"), "whole number"),
        (rule("p = 'beta * 1'") + "\ninterventions.x.set.beta = -1", "under the intervention `x`"),
        (rule("after = 'beta * 4'") + "\nforcing.beta = 2", "cannot change during a run"),
        (format!("{SIR}forcing.p_infect = '1 - t / 10'"), "at step 11, the factor on `p_infect`, \"1 - t / 10\""),
        (format!("{SIR}forcing.p_infct = '1'"), "did you mean `p_infect`"),
        (format!("{SIR}forcing.p_infect = 'infected'"), "only a measure"),
        (format!("{SIR}forcing = {{ p_infect = 'p_import', p_import = 'p_infect' }}"), "depend on each other"),
        (format!("{SIR}params.amplitude = 1\nforcing.p_infect = 'amplitud'"), "did you mean `amplitude`"),
        (format!("{SIR}params.amplitude = 1"), "that an expression uses"),
        (
            format!("{SIR}forcing.p_infect = {{ file = 'm.csv', step = 'day', column = 'x' }}"),
            "`-20` in `x` is negative",
        ),
        (format!("{SIR}measures.active = '1'"), "already a column"),
        (format!("{SIR}measures.x = 'x + 1'"), "earlier measure `x`"),
        (format!("{SIR}measures.x = 'attack_rate'"), "output of a whole run"),
        (format!("{SIR}measures.x = {{ max = 't', min = 't' }}"), "exactly one"),
        (format!("{SIR}measures.x = '{}'", "(".repeat(900)), "nested at most 32"),
    ] {
        assert_refused(&text, &[("m.csv", "day,x\n1,-20\n")], expected);
    }
}

#[test]
fn a_design_samples_a_distribution_within_the_limits_of_its_key() {
    let sampled = |key: &str, distribution: &str| {
        let experiment = load(&format!(
            "model = 'sir'\ndesign = {{ kind = 'lhs', samples = 2000 }}\nsweep.{key} = {{ {distribution} }}"
        ));
        let values: Vec<_> =
            (0..2000).map(|point| experiment.swept(point).next().unwrap().1.number().unwrap()).collect();
        (mean_and_sd(&values), internal::warnings(&experiment).join(" "))
    };
    for kind in ["normal", "lognormal", "gamma", "beta"] {
        let ((mean, sd), warnings) = sampled("p_infect", &format!("kind = '{kind}', mean = 0.3, sd = 0.05"));
        assert!((mean - 0.3).abs() < 1e-4 && (sd - 0.05).abs() < 5e-4 && warnings.is_empty(), "{kind}: {mean} {sd}");
    }
    let ((mean, _), warnings) = sampled("far_contacts", "kind = 'normal', mean = 0, sd = 1");
    assert!((mean - (2.0 / std::f64::consts::PI).sqrt()).abs() < 1e-3 && warnings.contains("50 %"), "{warnings}");
    assert!(
        (sampled("infectious_steps", "kind = 'normal', mean = 5, sd = 2, from = 3, to = 7").0.0 - 5.0).abs() < 0.01
    );
    assert_refused("model = 'sir'\nsweep.p_infect = { kind = 'beta', mean = 0.5, sd = 0.6 }", &[], "`sd` below 0.5");
    assert_refused("model = 'sir'\nsweep.p_infect = { kind = 'beta', mean = 0.5, sd = 0.1 }", &[], "`[design]`");
}
