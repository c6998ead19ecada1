//! Fits with `observe` tables: their results, their warnings, their folder, and the scenarios that continue them.

mod common;

use common::{TestDir, numbers, signal, wait_until};
use epigrid_core::Value;

const MODEL: &str = "model = 'landscape'
params = { width = 1, height = 1, hosts = 100000 }
states = { well = {}, ill = { active = true, initial_count = 200 }, over = {} }
rules = [{ from = 'well', to = 'ill', near = 'ill', rate = 'beta' }, { from = 'ill', to = 'over', p = 0.25 }]
measures.rt = '4 * beta * well / people'
";
const FIT: &str = "
[calibrate]
data = 'd.csv'
date = 'date'
offset = 1
until = 2024-03-21
project = 5
particles = 100
priors.beta = { from = 0.1, to = 1 }
[[calibrate.observe]]
count = 'cases'
scale = 0.5
dispersion = 30
[[calibrate.observe]]
count = 'beds'
match = 'ill'
scale = 0.02
noise = 'poisson'
";
const SCENARIOS: &str = "
[interventions.lockdown]
start_date = 2024-03-22
scale.beta = 0.3
[design]
kind = 'posterior'
file = 'fit/posterior.parquet'
continue = true
[sweep]
'lockdown.enabled' = [false, true]
[output]
series = true
";

/// A fit in `e.toml` to the 28 days from 1 March 2024, of a run with `beta = 0.35`.
fn outbreak() -> TestDir {
    let dir = TestDir::with(&format!("{MODEL}{FIT}"));
    dir.write("truth.toml", MODEL);
    dir.ok("run truth.toml --out truth --set beta=0.35 --set series=true");
    let series = dir.table("truth/series/part-00000.parquet");
    let (cases, ill) = (numbers(&series, "new_infections"), numbers(&series, "ill"));
    let row = |day: usize| format!("\n2024-03-{day:02},{:.0},{:.0}", 0.5 * cases[day], 0.02 * ill[day]);
    dir.write("d.csv", format!("date,cases,beds{}", (1..=28).map(row).collect::<String>()));
    dir
}

fn is_text(text: &str) -> impl Fn(&Value) -> bool {
    move |value| value.text() == Some(text)
}

#[test]
fn a_fit_has_bands_scores_and_hidden_states_for_each_series() {
    let dir = outbreak();
    let result = dir.json("calibrate e.toml --out fit");
    assert_eq!(result["verdict"], "The model fits the data, and predicts the held-out counts.");
    for (index, name) in ["cases", "beds"].into_iter().enumerate() {
        let fit = dir.table("fit/fit.parquet").filter("series", is_text(name));
        assert_eq!(fit.height(), 28 + 5);
        let [observed, q05, q25, q50, q75, q95] =
            ["observed", "q05", "q25", "q50", "q75", "q95"].map(|name| numbers(&fit, name));
        // The weighted interval score is twice the mean quantile loss.
        let loss = |day: usize| {
            let levels = [(0.05, &q05), (0.25, &q25), (0.5, &q50), (0.75, &q75), (0.95, &q95)];
            levels
                .map(|(level, own)| (f64::from(observed[day] < own[day]) - level) * (own[day] - observed[day]))
                .iter()
                .sum::<f64>()
                * 0.4
        };
        for (part, days) in [("fitted", 0..21), ("held_out", 21..28)] {
            let (score, count) = (&result["series"][index][part], days.len() as f64);
            assert!((score["wis"].as_f64().unwrap() - days.clone().map(loss).sum::<f64>() / count).abs() < 1e-9);
            assert_eq!(
                score["coverage"],
                days.filter(|&day| (q05[day]..=q95[day]).contains(&observed[day])).count() as f64 / count
            );
        }
    }
    let (rt, truth) =
        (dir.table("fit/states.parquet").filter("name", is_text("rt")), dir.table("truth/series/part-00000.parquet"));
    assert!(numbers(&rt, "q50").iter().zip(numbers(&truth, "rt")).all(|(fitted, truth)| (fitted - truth).abs() < 0.06));
    dir.ok("report fit");
}

#[test]
fn threads_back_ends_a_kill_and_a_raised_budget_change_nothing() {
    let dir = outbreak();
    dir.ok("calibrate e.toml --out whole --threads 3");
    let short = dir.json("calibrate e.toml --out parts --set max_runs=1500 --backend reference");
    assert!(
        short["converged"] == false && short["warnings"][0].as_str().unwrap().contains("`max_runs` cut the fit short")
    );
    assert!(short["verdict"].as_str().unwrap().contains("Do not use"));
    let state = dir.files("parts/.epigrid")["calibration"].clone();
    let mut child = dir.spawn("calibrate e.toml --out parts --threads 1");
    wait_until("more is stored", || std::fs::read(dir.path("parts/.epigrid/calibration")).unwrap() != state);
    signal(&child, "KILL");
    child.wait().unwrap();
    dir.ok("export parts --out so-far");
    dir.ok("calibrate e.toml --out parts");
    dir.assert_same_tables("whole", "parts");
    assert_eq!(dir.json("calibrate e.toml --out parts")["runs_new"], 0);
}

#[test]
fn a_model_that_cannot_fit_and_a_filter_that_collapses_say_so() {
    let dir = outbreak();
    let waves = (1..=28).map(|day| format!("\n2024-03-{day:02},{},{}", if day / 7 % 2 == 0 { 3000 } else { 10 }, 5));
    let counts = dir.read("d.csv");
    dir.write("d.csv", format!("date,cases,beds{}", waves.collect::<String>()));
    dir.write("wrong.toml", format!("{MODEL}{}", FIT.replace("dispersion = 30", "")));
    let result = dir.json("calibrate wrong.toml");
    assert_eq!(result["verdict"], "The model does not fit the data.");
    assert!(result["warnings"].to_string().contains("cannot fit `cases`"), "{result}");

    dir.write("d.csv", counts);
    dir.write("exact.toml", format!("{MODEL}{}", FIT.replace("dispersion = 30", "noise = 'normal'\nsd = 0.001")));
    let result = dir.json("calibrate exact.toml");
    assert!(result["converged"] == false && result["warnings"][0].as_str().unwrap().contains("collapsed"), "{result}");
}

#[test]
fn scenarios_replay_the_fitted_histories_and_only_then_differ() {
    let dir = outbreak();
    let fit = format!("{MODEL}forcing.beta = {{ random_walk = 0.05, every = 7 }}{FIT}");
    dir.write("e.toml", &fit);
    dir.ok("calibrate e.toml --out fit");
    dir.write("s.toml", format!("max_steps = 33\nreplicas = 2\n{fit}{SCENARIOS}"));
    dir.ok("run s.toml --out s");
    let (series, states) = (dir.table("s/series/part-00000.parquet"), dir.table("fit/states.parquet"));
    let on = |date| series.filter("date", is_text(date));
    let mut ill = numbers(&on("2024-03-21"), "ill");
    assert!(ill.len() == 400 && ill.chunks(4).all(|runs| runs.iter().all(|&ill| ill == runs[0])));
    ill.sort_by(f64::total_cmp);
    let fitted = states.filter("name", is_text("ill")).filter("date", is_text("2024-03-21"));
    assert_eq!([20, 200, 380].map(|rank| ill[rank]), ["q05", "q50", "q95"].map(|name| numbers(&fitted, name)[0]));

    let (next_day, infections) =
        (numbers(&on("2024-03-22"), "cases.expected"), numbers(&on("2024-03-22"), "new_infections"));
    assert!(next_day.iter().zip(&infections).all(|(expected, infections)| *expected == 0.5 * infections + 0.001));
    assert!(infections.chunks(4).all(|runs| runs[0].min(runs[1]) > 2.0 * runs[2].max(runs[3])));
    assert!(infections.chunks(4).filter(|runs| runs[0] != runs[1]).count() > 90);

    for (change, cause) in [("lockdown.start_date=2024-03-21", "could act by 2024-03-21"), ("hosts=99999", "`hosts`")] {
        dir.fails(&format!("run s.toml --out other --set {change}"), 2, cause);
    }
    std::fs::remove_dir_all(dir.path("fit")).unwrap();
    dir.ok("replay s --point 3 --replica 1");
    dir.ok("run s/experiment.toml --out again");
    dir.assert_same_tables("s", "again");
}

/// One host in a hundred is infected in each step, so the expected counts can be worked out by hand.
#[test]
fn a_delay_a_weekday_pattern_and_a_parameter_of_observe_alone_are_recovered() {
    let dir = TestDir::with(
        "model = 'landscape'
        params = { width = 1, height = 1, hosts = 1000000 }
        states = { well = {}, ill = { active = true } }
        rules = [{ from = 'well', to = 'ill', p = 0.01 }]
        [calibrate]
        data = 'd.csv'
        date = 'date'
        offset = 1
        observe = [{ count = 'cases', scale = 'reported', delay = 3, weekday = true, noise = 'poisson' }]
        priors.reported = { from = 0.001, to = 0.1 }",
    );
    // 1 January 2024 was a Monday.
    let factors = [1.6, 1.2, 1.0, 1.0, 1.0, 0.8, 0.4];
    let row = |day: i32| {
        let infections = if day > 3 { 1e4 * 0.99f64.powi(day - 4) } else { 0.0 };
        format!("\n2024-01-{day:02},{:.0}", 0.02 * infections * factors[(day as usize - 1) % 7])
    };
    dir.write("d.csv", format!("date,cases{}", (1..=31).map(row).collect::<String>()));
    dir.ok("calibrate e.toml --out fit");
    let posterior = dir.table("fit/posterior.parquet");
    for (name, truth) in [("reported", 0.02), ("cases.monday", 1.6), ("cases.friday", 1.0), ("cases.sunday", 0.4)] {
        let mean = numbers(&posterior, name).iter().sum::<f64>() / posterior.height() as f64;
        assert!((mean / truth - 1.0).abs() < 0.04, "{name}: {mean}");
    }
}

/// A hundred hosts are infected at step 0 and recover at step 3, and half of them are reported at step 6.
fn brief_outbreak(observe: &str) -> TestDir {
    let dir = TestDir::with(&format!(
        "model = 'landscape'
        params = {{ size = 1, hosts = 1000 }}
        states = {{ well = {{}}, ill = {{ active = true, initial_count = 100 }}, over = {{}} }}
        rules = [{{ from = 'ill', to = 'over', after = 3 }}]
        calibrate.data = 'd.csv'
        calibrate.step = 'day'
        calibrate.priors.reported = {{ from = 0.1, to = 1 }}
        calibrate.observe = [{{ count = 'cases', scale = 'reported', noise = 'poisson', {observe} }}]\n"
    ));
    dir.write("d.csv", "day,cases\n1,0\n2,0\n3,0\n4,0\n5,0\n6,50\n7,0");
    dir
}

#[test]
fn a_band_that_holds_only_the_zeros_is_no_fit() {
    let dir = brief_outbreak("");
    assert_eq!(dir.json("calibrate e.toml")["verdict"], "The model does not fit the data.");
    let verdict = &dir.json("calibrate e.toml --set calibrate.until=5 --force")["verdict"];
    assert_eq!(verdict, "The model fits the data, but does not predict the held-out counts.");
}

#[test]
fn a_continued_run_outlasts_its_cases_until_they_are_reported_and_warns_of_an_unfinished_fit() {
    let dir = brief_outbreak("delay = 6");
    let design = "design = { kind = 'posterior', file = 'fit/posterior.parquet', continue = true, samples = 1 }";
    dir.write("next.toml", format!("{}{design}\noutput.series = true", dir.read("e.toml")));
    let warnings =
        || String::from_utf8(dir.command("run next.toml --out next --force").output().unwrap().stderr).unwrap();
    dir.ok("calibrate e.toml --out fit --set calibrate.max_runs=300");
    assert!(warnings().contains("has not converged"));
    dir.ok("calibrate e.toml --out fit");
    assert!(!warnings().contains("has not converged"));
    let series = dir.table("next/series/part-00000.parquet");
    assert_eq!(numbers(&series, "cases.expected")[6], 100.0 * numbers(&series, "reported")[6] + 0.001);
}
