//! What the tables of a results folder hold.

mod common;

use std::collections::HashSet;

use common::{TestDir, numbers};
use epigrid_core::{Backend, ColumnType};

const SWEEP: &str = "model = 'sir'\nseed = 7\nreplicas = 25\nmax_steps = 43\nparams = { size = 24, initial_infected = 2 }\nsweep.p_infect = [0.02, 0.07, 0.3]\n";

fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = share * (sorted.len() - 1) as f64;
    sorted[position as usize] * (1.0 - position.fract()) + sorted[position.ceil() as usize] * position.fract()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
}

#[test]
fn runs_are_in_order_with_their_seeds_and_types() {
    let dir = TestDir::with(SWEEP);
    let report = dir.json("run e.toml");
    let runs = dir.table("results/e/runs.parquet");
    let order = numbers(&runs, "point").into_iter().zip(numbers(&runs, "replica"));
    assert!(order.eq((0..75).map(|run| (f64::from(run / 25), f64::from(run % 25)))));
    assert_eq!(numbers(&runs, "run_seed").iter().map(|seed| *seed as u64).collect::<HashSet<_>>().len(), 75);
    assert!(
        numbers(&runs, "total_infections")[25..50].windows(2).filter(|pair| pair[0] != pair[1]).count() > 15,
        "replicas differ"
    );
    for (name, kind) in [
        ("run_seed", ColumnType::Int),
        ("immune_steps", ColumnType::Real),
        ("boundary", ColumnType::Text),
        ("map", ColumnType::Text),
        ("extinct", ColumnType::Bool),
    ] {
        assert_eq!(runs.column(name).0, kind);
    }
    assert_eq!(report["cell_steps"].as_f64(), Some(24.0 * 24.0 * numbers(&runs, "steps").iter().sum::<f64>()));
    assert_eq!(
        (&report["runs"], &report["runs_new"], &report["backend"]),
        (&75.into(), &75.into(), &Backend::fastest().name().into())
    );

    let cut_short = numbers(&runs, "extinct").iter().filter(|&&extinct| extinct == 0.0).count();
    assert!(cut_short > 0 && dir.ok("run e.toml").contains(&format!("cut short {cut_short} of 75 runs")));
    dir.ok("run e.toml --set seed=8 --out other");
    assert_ne!(numbers(&dir.table("other/runs.parquet"), "steps"), numbers(&runs, "steps"));
}

#[test]
fn the_summary_is_that_of_the_runs() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    let (runs, summary) = (dir.table("r/runs.parquet"), dir.table("r/summary.parquet"));
    for point in 0..3 {
        let own = |name| {
            numbers(&runs, name)[25 * point..][..25].iter().copied().filter(|value| !value.is_nan()).collect::<Vec<_>>()
        };
        let stated = |name: &str, statistic| numbers(&summary, &format!("{name}_{statistic}"))[point];
        for name in ["attack_rate", "steps", "equilibrium_step"] {
            let (values, n) = (own(name), own(name).len() as f64);
            if values.is_empty() {
                assert!(stated(name, "mean").is_nan() && stated(name, "q50").is_nan(), "nulls alone give null");
                continue;
            }
            let deviation =
                (values.iter().map(|value| (value - mean(&values)).powi(2)).sum::<f64>() / (n - 1.0)).sqrt();
            let expected = [
                mean(&values),
                deviation,
                deviation / n.sqrt(),
                quantile(&values, 0.05),
                quantile(&values, 0.5),
                quantile(&values, 0.95),
            ];
            ["mean", "sd", "se", "q05", "q50", "q95"]
                .into_iter()
                .zip(expected)
                .for_each(|(statistic, expected)| assert_close(stated(name, statistic), expected));
        }
        let share = own("attack_rate").iter().filter(|&&rate| rate >= 0.1).count() as f64 / 25.0;
        assert_close(stated("major", "mean"), share);
        // Wilson's limits are the shares from which this one is 1.96 standard errors away.
        for limit in [stated("major", "low"), stated("major", "high")] {
            assert_close((share - limit).abs(), 1.959_963_984_540_054 * (limit * (1.0 - limit) / 25.0).sqrt());
        }
    }
}

#[test]
fn series_keep_the_last_step_and_curves_carry_ended_runs_on() {
    let dir = TestDir::with(&format!("{SWEEP}output.series = {{ every = 5, replicas = 10 }}"));
    dir.ok("run e.toml --out r");
    let (runs, series, curves) =
        (dir.table("r/runs.parquet"), dir.table("r/series/part-00000.parquet"), dir.table("r/curves.parquet"));
    let [point, replica, step, recovered, new, p] =
        ["point", "replica", "step", "recovered", "new_infections", "p_infect"].map(|name| numbers(&series, name));
    let rows_of =
        |run: (f64, f64)| (0..point.len()).filter(|&row| (point[row], replica[row]) == run).collect::<Vec<_>>();
    for (run, last) in (0..75u32).zip(numbers(&runs, "steps")) {
        let rows = rows_of((f64::from(run / 25), f64::from(run % 25)));
        let expected =
            (0..=last as u32).filter(|&step| run % 25 < 10 && (step % 5 == 0 || step == last as u32)).map(f64::from);
        assert!(rows.iter().map(|&row| step[row]).eq(expected), "run {run}");
        assert!(rows.iter().all(|&row| p[row] == [0.02, 0.07, 0.3][run as usize / 25]));
    }

    assert!(numbers(&curves, "step").contains(&43.0));
    for (row, (at_point, at_step)) in numbers(&curves, "point").into_iter().zip(numbers(&curves, "step")).enumerate() {
        let latest = (0..10)
            .map(|run| rows_of((at_point, f64::from(run))).into_iter().rfind(|&row| step[row] <= at_step).unwrap());
        let (counts, events): (Vec<_>, Vec<_>) =
            latest.map(|row| (recovered[row], if step[row] == at_step { new[row] } else { 0.0 })).unzip();
        assert_close(numbers(&curves, "recovered_q95")[row], quantile(&counts, 0.95));
        assert_close(numbers(&curves, "new_infections_mean")[row], mean(&events));
    }
}

#[test]
fn back_ends_and_thread_counts_give_the_same_files() {
    for model in [
        "model = 'sir'\nsweep.p_infect = [0.05, 0.2]",
        "model = 'town'",
        "model = 'walkers'\nsweep.people = [100, 400]",
    ] {
        let dir =
            TestDir::with(&format!("replicas = 9\nmax_steps = 60\nparams.size = 33\noutput.series = true\n{model}"));
        dir.ok("run e.toml --backend reference --threads 1 --out reference");
        for (backend, threads) in Backend::available().flat_map(|backend| [1, 2, 7].map(|threads| (backend, threads))) {
            dir.ok(&format!("run e.toml --backend {backend} --threads {threads} --out other --force"));
            dir.assert_same_tables("reference", "other");
        }
    }
}

#[test]
fn a_run_can_be_repeated_outside_its_batch() {
    let dir = TestDir::with(&format!("{SWEEP}output.series = true"));
    dir.ok("run e.toml --out r");
    dir.ok("export r --out csv --csv");
    let stored = dir.read("csv/series/part-00000.csv");
    let without_p = |line: &str| line.replacen(",0.07,", ",", 1) + "\n";
    let expected: String = stored.lines().filter_map(|line| line.strip_prefix("1,20,")).map(without_p).collect();

    let run_seed = numbers(&dir.table("r/runs.parquet"), "run_seed")[45];
    let alone = "sim sir --set size=24 --set initial_infected=2 --set p_infect=0.07 --max-steps 43";
    for command in [
        "replay r --point 1 --replica 20",
        "sim e.toml --point 1 --replica 20",
        &format!("{alone} --seed 7 --replica 20"),
        &format!("{alone} --run-seed {run_seed}"),
    ] {
        dir.ok(&format!("{command} --csv one.csv"));
        assert_eq!(dir.read("one.csv").split_once('\n').unwrap().1, expected, "{command}");
    }
    dir.fails("replay r --point 3", 2, "no point 3");
    dir.fails("replay r --replica 25", 2, "no replica 25");
}

#[test]
fn a_series_longer_than_a_chunk_is_whole_also_when_extended() {
    let dir = TestDir::with(
        "model = 'sir'\nreplicas = 2\nparams = { size = 3, p_import = 0.1, immune_steps = 2 }\noutput.series = { every = 2 }",
    );
    for max_steps in [8190, 8191, 20_001] {
        dir.ok(&format!("run e.toml --out r --set max_steps={max_steps}"));
        let steps = || (0..=max_steps).filter(move |&step| step % 2 == 0 || step == max_steps).map(f64::from);
        assert!(numbers(&dir.table("r/series/part-00000.parquet"), "step").into_iter().eq(steps().chain(steps())));
        assert!(numbers(&dir.table("r/curves.parquet"), "step").into_iter().eq(steps()));
    }
}

#[test]
fn the_folder_is_enough_to_run_it_again() {
    let dir = TestDir::with(
        "model = 'sir'\nreplicas = 3\nsweep.map = ['maps/a.txt', '=b.txt']\ndesign = { kind = 'table', file = 'p.csv' }",
    );
    [("maps/a.txt", "ssis\nss.s\n"), ("=b.txt", "isss\n"), ("p.csv", "p_infect\n0.2\n0.4\n")]
        .into_iter()
        .for_each(|(name, text)| dir.write(name, text));
    dir.ok("run e.toml --set seed=5 --out r");
    ["maps/a.txt", "=b.txt", "p.csv"].into_iter().for_each(|name| std::fs::remove_file(dir.path(name)).unwrap());
    dir.ok("run r/experiment.toml --out again");
    dir.assert_same_tables("r", "again");
    dir.ok("export r --out csv --csv");
    assert!(dir.read("csv/runs.csv").contains(",'=b.txt,"), "a spreadsheet would take it for a formula");
}

#[test]
fn compare_writes_the_difference_from_each_points_baseline() {
    let dir = TestDir::with(&format!(
        "{SWEEP}sweep.'halt.enabled' = [true, false]\ninterventions.halt = {{ start_step = 5, set.p_infect = 0 }}"
    ));
    dir.ok("run e.toml --out r --set paired=true");
    assert!(dir.ok("compare r --baseline halt.enabled=false").contains("infections averted"));
    let (effects, means) =
        (dir.table("r/effects.parquet"), numbers(&dir.table("r/summary.parquet"), "total_infections_mean"));
    let effects = effects.filter("output", |name| name.text() == Some("total_infections"));
    assert_eq!(numbers(&effects, "point"), [0.0, 2.0, 4.0]);
    for (row, pair) in means.chunks(2).enumerate() {
        assert_close(numbers(&effects, "difference")[row], pair[0] - pair[1]);
        assert_close(numbers(&effects, "relative")[row], pair[0] / pair[1] - 1.0);
    }
    dir.ok("export r --out exported");
    dir.assert_same_tables("r", "exported");
    dir.ok("export r --out csv --csv");
    assert!(dir.read("csv/effects.csv").starts_with("point,baseline_point,"));
    dir.fails("compare r --baseline latent_steps=1", 2, "not swept");
    dir.fails("compare r --baseline p_infect=0.5", 2, "0.02");
    dir.ok("run e.toml --out r --set paired=true --set replicas=26");
    assert!(!dir.path("r/effects.parquet").exists(), "effects of fewer runs would mislead");
}

#[test]
fn compare_prints_the_deaths_of_a_custom_model() {
    // Deaths are the state `dead` (`final_dead`), or else the rule named `deaths` (`total_deaths`).
    for (state, rule, has_deaths) in [("dead", "ends", true), ("gone", "deaths", true), ("gone", "ends", false)] {
        let dir = TestDir::with(&format!(
            "model = 'custom'\nreplicas = 2\nmax_steps = 3\nparams.size = 4\nsweep.fatal = [0, 1]\n\
             states = {{ well = {{}}, ill = {{ active = true, initial_count = 5 }}, {state} = {{}} }}\n\
             rules = [{{ name = '{rule}', from = 'ill', to = '{state}', p = 'fatal' }}]"
        ));
        dir.ok("run e.toml --out r");
        let printed = dir.ok("compare r --baseline fatal=1");
        assert_eq!(printed.contains("deaths averted"), has_deaths, "{printed}");
        assert_eq!(printed.contains(" 5.0 (5.0 to 5.0)"), has_deaths, "{printed}");
    }
}

/// Checks the curves against a naive computation that visits every run at every step.
fn assert_curves_follow_from_series(dir: &TestDir, folder: &str) {
    let (series, curves) =
        (dir.table(&format!("{folder}/series/part-00000.parquet")), dir.table(&format!("{folder}/curves.parquet")));
    let steps = numbers(&series, "step");
    let starts: Vec<_> = (0..=steps.len()).filter(|&row| steps.get(row).is_none_or(|&step| step == 0.0)).collect();
    for (name, is_event) in [("susceptible", false), ("active", false), ("new_infections", true)] {
        let counts = numbers(&series, name);
        let stated = ["mean", "q05", "q50", "q95"].map(|statistic| numbers(&curves, &format!("{name}_{statistic}")));
        for (row, step) in numbers(&curves, "step").into_iter().enumerate() {
            let of_run = |&[start, end]: &[usize; 2]| match start + row {
                own if own < end && steps[own] == step => counts[own],
                _ if is_event => 0.0,
                _ => counts[end - 1],
            };
            let values: Vec<_> = starts.array_windows().map(of_run).collect();
            let expected = [mean(&values), quantile(&values, 0.05), quantile(&values, 0.5), quantile(&values, 0.95)];
            stated.iter().zip(expected).for_each(|(stated, expected)| assert_close(stated[row], expected));
        }
    }
}

/// More replicas than a block's window, runs of many segments, and enough rows for several windows and row groups.
#[test]
fn curves_of_runs_of_very_different_lengths_are_exact_on_any_thread_count() {
    let dir = TestDir::with(
        "model = 'sir'\nreplicas = 4500\nmax_steps = 700\noutput.series = true\n\
         params = { size = 24, infectious_steps = 1, immune_steps = 0, p_infect = 0.16 }",
    );
    for (folder, series) in [("all", "true"), ("thinned", "{every=3,replicas=4200}")] {
        dir.ok(&format!("run e.toml --out {folder} --set series={series} --threads 1"));
        assert_curves_follow_from_series(&dir, folder);
    }
    assert!(dir.table("all/series/part-00000.parquet").height() > 400_000);
    (0..3).for_each(|shard| drop(dir.ok(&format!("run e.toml --out shards --shard {shard}/3 --threads 7"))));
    dir.ok("merge shards --out shards");
    dir.assert_same_tables("all", "shards");
}

#[test]
fn the_summary_is_exact_where_a_points_runs_span_row_groups() {
    let dir = TestDir::with("model = 'sir'\nreplicas = 40000\nparams.size = 3\nsweep.p_infect = [0.01, 0.05, 0.1]");
    dir.ok("run e.toml --out r --threads 7");
    let (runs, summary) = (dir.table("r/runs.parquet"), dir.table("r/summary.parquet"));
    assert_eq!(numbers(&summary, "replicas"), [40000.0; 3]);
    for (point, steps) in numbers(&runs, "steps").chunks(40000).enumerate() {
        assert_close(numbers(&summary, "steps_mean")[point], mean(steps));
        assert_close(numbers(&summary, "steps_q95")[point], quantile(steps, 0.95));
    }
    dir.ok("run e.toml --out one --threads 1");
    dir.assert_same_tables("r", "one");
}

/// The series hold whole numbers from which the statistics are derived, and `sim` works each step's row out directly.
#[test]
fn derived_columns_equal_those_of_the_run_itself_in_every_model() {
    let custom = "model = 'custom'\nstates = { well = {}, ill = { active = true, initial_count = 5 } }\n\
        rules = [{ name = 'caught', from = 'well', to = 'ill', near = 'ill', p = 0.2 }, { from = 'ill', to = 'well', p = 0.5 }]";
    for model in [
        "model = 'sir'\nparams.density = 0",
        "model = 'sir'\nparams.latent_steps = 2",
        "model = 'town'",
        "model = 'walkers'",
        custom,
    ] {
        let dir = TestDir::with(&format!("max_steps = 300\nparams.size = 60\noutput.series = true\n{model}"));
        for line in ["run e.toml --out r", "export r --out csv --csv", "sim e.toml --csv one.csv"] {
            dir.ok(line);
        }
        let stored = dir.read("csv/series/part-00000.csv");
        let without_run = stored.lines().map(|line| line.splitn(3, ',').last().unwrap());
        assert!(without_run.eq(dir.read("one.csv").lines()), "{model}");
    }
}
