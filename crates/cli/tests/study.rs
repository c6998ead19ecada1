//! Forcing and measures reach the tables, and a run that they fail is reported.

mod common;

use common::*;

const STUDY: &str = "model = 'sir'\nreplicas = 30\nmax_steps = 120\nparams = { size = 12, p_infect = 0.06, cost = 2 }\n\
    forcing.p_infect = '1 + 0.5 * cos(t)'\n\
    measures = { prevalence = 'active / people', incidence = 'new_infections / people', loss = '-cost * recovered', bill.sum = 'cost * infected' }\n";

#[test]
fn the_curves_of_measures_are_those_of_the_counts() {
    let dir = TestDir::with(&format!("{STUDY}output.series = true"));
    dir.ok("run e.toml --out r");
    let curves = dir.table("r/curves.parquet");
    for (measure, count, factor) in [
        ("prevalence_mean", "active_mean", 1.0 / 144.0),
        ("prevalence_q95", "active_q95", 1.0 / 144.0),
        ("incidence_mean", "new_infections_mean", 1.0 / 144.0),
        ("loss_q05", "recovered_q95", -2.0),
    ] {
        let mut pairs = numbers(&curves, measure).into_iter().zip(numbers(&curves, count));
        assert!(pairs.all(|(measure, count)| (measure - factor * count).abs() < 1e-9), "{measure}");
    }
    for (step, value) in numbers(&curves, "p_infect.value_mean").into_iter().enumerate().skip(1) {
        assert!((value - 0.06 * (1.0 + 0.5 * (step as f64).cos())).abs() < 1e-12);
    }
    assert!(numbers(&dir.table("r/summary.parquet"), "bill_mean")[0] >= 10.0);
    dir.ok("replay r --point 0 --replica 3");
    assert_exit(
        &dir.command("run e.toml --out r --set measures.bill.sum=infected").output().unwrap(),
        2,
        "`measures` have changed",
    );
}

#[test]
fn a_log_spaced_series_has_totals_and_the_share_of_surviving_runs() {
    let dir = TestDir::with(&format!("{STUDY}output.series.per_decade = 4"));
    dir.ok("run e.toml --out r");
    let [runs, curves, series] =
        ["runs", "curves", "series/part-00000"].map(|name| dir.table(&format!("r/{name}.parquet")));
    let (steps, ends) = (numbers(&curves, "step"), numbers(&runs, "steps"));
    assert_eq!(steps[..7], [0.0, 1.0, 2.0, 3.0, 6.0, 10.0, 18.0]);
    let surviving = steps.iter().map(|step| ends.iter().filter(|&end| end > step).count() as f64 / 30.0);
    assert_eq!(numbers(&curves, "surviving"), surviving.collect::<Vec<_>>());
    for (replica, total) in numbers(&runs, "total_infections").into_iter().enumerate() {
        let own = series.filter("replica", |value| value.number() == Some(replica as f64));
        assert_eq!(numbers(&own, "total_infections").last(), Some(&total));
    }
}

#[test]
fn a_failed_run_names_the_expression_and_the_step() {
    let dir =
        TestDir::with("model = 'sir'\nparams.a = 1\nforcing = { a = { random_walk = 3 }, p_infect = '1.001 - a' }");
    for command in ["run e.toml --out r", "sim e.toml"] {
        let output = dir.command(command).output().unwrap();
        assert_exit(&output, 1, "the factor on `p_infect`, \"1.001 - a\"");
        assert!(!String::from_utf8_lossy(&output.stderr).contains("panicked"));
    }
}
