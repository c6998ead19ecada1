//! `epigrid calibrate`: what it recovers, what it warns of, and its folder.

mod common;

use std::fs;

use common::{TestDir, assert_exit, numbers, signal, wait_until};
use rand::Rng;
use serde_json::Value as Json;

const MODEL: &str = "model = 'sir'\nparams = { size = 32, initial_infected = 20, p_infect = 0.01 }\n";
const FIT: &str =
    "[calibrate]\ndata = 'd.csv'\nstep = 'step'\ncount = 'new_infections'\nparticles = 100\nmax_runs = 3000
[calibrate.priors]\nfar_contacts = { from = 0.05, to = 2, scale = 'log' }\n";

/// A folder with a calibration in `e.toml`, and in `d.csv` the series of a run of `model` with the `truth` settings.
fn calibration_dir(model: &str, fit: &str, truth: &str) -> TestDir {
    let dir = TestDir::with(&format!("{model}{fit}"));
    dir.write("truth.toml", model);
    dir.ok(&format!("sim truth.toml --max-steps 30 --csv d.csv {truth}"));
    dir
}

fn default_calibration_dir() -> TestDir {
    calibration_dir(MODEL, FIT, "--set far_contacts=0.5")
}

fn interval(result: &Json, parameter: &str) -> [f64; 2] {
    let row = result["posterior"].as_array().unwrap().iter().find(|row| row["parameter"] == parameter).unwrap();
    ["q05", "q95"].map(|end| row[end].as_f64().unwrap())
}

/// If the true value is drawn from the prior, a correct 90 % interval covers it 90 % of the time, at any tolerance.
#[test]
fn intervals_are_narrow_and_cover_the_truth_nine_times_in_ten() {
    const OUTBREAKS: u32 = 60;
    let model = format!("{MODEL}interventions.lockdown = {{ start_step = 6, scale.far_contacts = 1 }}\n");
    let fit = FIT.replace("0.05, to = 2", "0.2, to = 0.8") + "lockdown.scale.far_contacts = { from = 0, to = 1 }";
    let (mut rng, mut covered, mut widths, mut misfits) = (rand_pcg::Pcg64::new(1, 1), [0u32; 2], [0.0; 2], 0);
    for seed in 0..OUTBREAKS {
        let shares = [(); 2].map(|()| f64::from(rng.next_u32()) / 2f64.powi(32));
        let truth = [("far_contacts", 0.2 * 4f64.powf(shares[0])), ("lockdown.scale.far_contacts", shares[1])];
        let settings: String = truth.iter().map(|(name, value)| format!(" --set {name}={value:.6}")).collect();
        let result = calibration_dir(&model, &fit, &format!("--seed {seed}{settings}"))
            .json(&format!("calibrate e.toml --set seed={seed}"));
        for (index, (name, value)) in truth.into_iter().enumerate() {
            let [low, high] = interval(&result, name);
            covered[index] += u32::from((low..=high).contains(&value));
            widths[index] += (high - low) / f64::from(OUTBREAKS);
        }
        misfits += u32::from(result["warnings"].to_string().contains("cannot fit"));
    }
    println!("covered {covered:?} of {OUTBREAKS}, mean widths {widths:?}, {misfits} misfits");
    // 108 of 120 are expected, with a standard error of 3.3. The priors' own intervals are 0.54 and 0.9 wide.
    assert!((covered[0] + covered[1]).abs_diff(108) <= 10 && widths[0] < 0.27 && widths[1] < 0.6 && misfits == 0);
}

#[test]
fn a_custom_parameter_a_duration_the_scale_and_the_offset_are_recovered_from_a_state() {
    let model = "model = 'custom'\nparams.size = 128\nstates = { well = {}, ill = { active = true, initial_count = 300 }, over = {} }
rules = [{ from = 'well', to = 'ill', near = 'ill', p = 0, far = 'beta' }, { from = 'ill', to = 'over', after = 'days' }]\n";
    let fit = "[calibrate]\ndata = 'd.csv'\nstep = 'day'\ncount = 'n'\nmatch = 'ill'\nparticles = 400\nmax_runs = 30000
[calibrate.priors]\nbeta = { from = 0.1, to = 1.5 }\ndays = { from = 1, to = 10 }
scale = { from = 0.5, to = 20, scale = 'log' }\noffset = { from = 0, to = 10 }";
    let dir = calibration_dir(model, fit, "--set beta=0.6 --set days=5");
    let ill = dir
        .read("d.csv")
        .lines()
        .skip(5)
        .map(|row| row.split(',').nth(2).unwrap().parse().unwrap())
        .collect::<Vec<u32>>();
    let rows = ill.iter().enumerate().filter(|(day, _)| day % 5 != 3).map(|(day, ill)| format!("\n{day},{}", 3 * ill));
    dir.write("d.csv", format!("day,n{}", rows.collect::<String>()));
    let result = dir.json("calibrate e.toml");
    for (name, truth, widest) in [("beta", 0.6, 0.4), ("days", 5.0, 3.0), ("scale", 3.0, 2.0), ("offset", 4.0, 4.0)] {
        // Widening a 90 % interval by half makes it a 99 % interval.
        let [low, high] = interval(&result, name);
        assert!(
            (truth - low.midpoint(high)).abs() <= 0.8 * (high - low) && high - low <= widest,
            "{name}: {low} to {high}"
        );
    }
    assert_eq!(result["warnings"], Json::Array(Vec::new()));
}

#[test]
fn the_fit_has_missing_held_out_and_projected_days_and_held_out_counts_change_nothing() {
    let dir = TestDir::with(&format!(
        "{MODEL}{}",
        FIT.replace("step = 'step'", "date = 'day'\nuntil = 2020-03-01\nproject = 200")
    ));
    for (out, last) in [("a", 30), ("b", 900)] {
        dir.write(
            "d.csv",
            format!("day,new_infections\n2020-02-27,20\n2020-02-28,12\n2020-03-01,25\n2020-03-02,{last}"),
        );
        let warnings = dir.json(&format!("calibrate e.toml --out {out}"))["warnings"].to_string();
        assert_eq!(warnings.contains("does not predict"), out == "b", "{warnings}");
    }
    assert_eq!(dir.table("a/posterior.parquet"), dir.table("b/posterior.parquet"));
    let (fit, posterior) = (dir.table("a/fit.parquet"), dir.table("a/posterior.parquet"));
    assert_eq!(posterior.names(), ["far_contacts", "weight"]);
    assert!(posterior.height() == 100 && (numbers(&posterior, "weight").iter().sum::<f64>() - 1.0).abs() < 1e-12);
    assert!(fit.height() == 205 && numbers(&fit, "q95")[204] == 0.0, "runs that have ended have no new infections");

    dir.ok("export a --out csv --csv");
    let text = dir.read("csv/fit.csv");
    let expected = [
        "step,date,observed,held_out,q05,q50,q95",
        "0,2020-02-27,20.0,false,20.0,20.0,20.0",
        "1,2020-02-28,12.0,false",
        "2,2020-02-29,,false",
        "3,2020-03-01,25.0,false",
        "4,2020-03-02,30.0,true",
        "5,2020-03-03,,false",
    ];
    assert!(text.lines().zip(expected).all(|(line, start)| line.starts_with(start)), "{text}");
    let read = dir.json("calibrate e.toml --dry-run");
    assert_eq!(
        ["observations", "total", "first_date", "last_date"].map(|key| read[key].to_string()),
        ["4", "957", "\"2020-02-27\"", "\"2020-03-02\""]
    );
    assert!(!dir.path("results").exists());
}

#[test]
fn running_totals_give_the_posterior_of_their_daily_counts() {
    let dir = default_calibration_dir();
    let daily: Vec<_> = (0..20).map(|day| 20 + day * (19 - day)).collect();
    let rows = (0..20).map(|day| format!("\n{day},{},{}", daily[day], daily[..=day].iter().sum::<usize>()));
    dir.write("d.csv", format!("step,new_infections,sum{}", rows.collect::<String>()));
    let command = "calibrate e.toml --set calibrate.aggregate=3 --set calibrate.distance=log";
    dir.ok(&format!("{command} --out a"));
    dir.ok(&format!("{command} --out b --set calibrate.count=sum --set calibrate.cumulative=true"));
    dir.assert_same_tables("a", "b");
}

#[test]
fn it_says_when_the_model_cannot_fit_or_a_posterior_piles_up_and_not_otherwise() {
    let dir = default_calibration_dir();
    let warnings = |more: &str| dir.json(&format!("calibrate e.toml --force {more}"))["warnings"].to_string();
    assert_eq!(warnings(""), "[]");
    assert_eq!(warnings("--set far_contacts={from=0,to=20}"), "[]", "near an edge is not at it");
    assert!(warnings("--set far_contacts={from=0.05,to=0.4}").contains("`far_contacts` piles up at the upper edge"));
    assert!(warnings("--set far_contacts={from=0.65,to=3}").contains("piles up at the lower edge"));
    assert!(warnings("--set calibrate.scale=0.3").contains("cannot fit"));
    let two_waves = (0..60).map(|day| format!("\n{day},{}", 80 - 5 * (day % 30 - 15i32).abs()));
    dir.write("d.csv", format!("step,new_infections{}", two_waves.collect::<String>()));
    assert!(warnings("").contains("cannot fit"));
}

#[test]
fn threads_back_ends_and_a_raised_budget_change_nothing() {
    let dir = default_calibration_dir();
    assert_eq!(dir.json("calibrate e.toml --out a --threads 1 --backend reference")["runs"], 3000);
    let mut before = 0;
    for (max_runs, threads) in [(100, 2), (1234, 7), (3000, 3), (3000, 1)] {
        let result =
            dir.json(&format!("calibrate e.toml --out b --threads {threads} --set calibrate.max_runs={max_runs}"));
        assert!(result["runs"] == max_runs && result["runs_new"] == max_runs - before && result["particles"] == 100);
        before = max_runs;
    }
    dir.assert_same_tables("a", "b");
}

#[test]
fn a_stop_or_a_kill_loses_nothing_and_a_second_writer_is_kept_out() {
    let (dir, mut runs) = (default_calibration_dir(), 0);
    let endless = "calibrate e.toml --out a --threads 1 --backend reference --set calibrate.max_runs=1e9";
    let stored = || dir.json("status a")["runs"].as_u64().unwrap();
    for name in ["KILL", "INT"] {
        let child = dir.spawn(endless);
        wait_until("more runs are stored", || dir.path("a/.epigrid/calibration").exists() && stored() > runs);
        let second = dir.command(endless).output().unwrap();
        signal(&child, name);
        let ending = child.wait_with_output().unwrap();
        assert_exit(&second, 1, "locked");
        if name == "INT" {
            assert_exit(&ending, 130, "carries on");
        }
        runs = stored();
    }
    assert!(dir.ok("status a").contains("unfinished"));
    dir.ok("export a --out so-far");
    let finish = format!("calibrate e.toml --set calibrate.max_runs={}", runs + 500);
    assert_eq!(dir.json(&format!("{finish} --out a"))["runs_new"], 500);
    dir.ok(&format!("{finish} --out b"));
    dir.assert_same_tables("a", "b");
}

#[test]
fn a_folder_is_repaired_and_runs_again_from_its_own_copies() {
    let dir = default_calibration_dir();
    dir.ok("calibrate e.toml --out a");
    fs::remove_file(dir.path("d.csv")).unwrap();
    dir.ok("calibrate a/experiment.toml --out b");
    for (damaged, runs_new) in [("b/fit.parquet", 0), ("b/.epigrid/calibration", 3000)] {
        dir.write(damaged, "damage");
        dir.fails("status b", 1, damaged);
        assert_eq!(dir.json("calibrate a/experiment.toml --out b")["runs_new"], runs_new);
        dir.assert_same_tables("a", "b");
    }
}

#[test]
fn another_change_or_command_is_refused_by_name() {
    let dir = default_calibration_dir();
    dir.ok("calibrate e.toml");
    dir.ok("run truth.toml");
    dir.write("mine/notes.txt", "mine");
    let before = dir.files("results");
    for (command, expected) in [
        ("calibrate e.toml --set seed=1", "`seed` was 0 and is now 1"),
        ("calibrate e.toml --set p_infect=0.02", "`p_infect` was 0.01 and is now 0.02"),
        ("calibrate e.toml --set far_contacts={from=0,to=1}", "the prior of `far_contacts` was"),
        ("calibrate e.toml --set density={from=0,to=1}", "the `priors` were"),
        ("calibrate e.toml --set calibrate.particles=50", "`particles` was 100 and is now 50"),
        ("calibrate e.toml --set calibrate.until=9", "`until` was not set"),
        ("calibrate e.toml --set calibrate.count=infected", "the count of step 1 was"),
        ("calibrate e.toml --set calibrate.max_runs=200", "it has made 3000 runs"),
        ("calibrate e.toml --out results/truth", "it is a sweep"),
        ("calibrate e.toml --out mine --force", "holds other files"),
        ("calibrate e.toml --out big --set size={from=30,to=60000} --memory 100M", "of memory"),
        ("calibrate e.toml --out bad --set boundary=torus --set size={from=2,to=30}", "size = 2"),
        ("calibrate truth.toml", "`[calibrate]`"),
        ("run e.toml", "epigrid calibrate"),
        ("run truth.toml --out results/e", "holds a calibration"),
        ("replay results/e --point 0 --replica 0", "holds a calibration"),
    ] {
        dir.fails(command, 2, expected);
    }
    assert!(dir.files("results") == before && !dir.path("big").exists() && !dir.path("bad").exists());
    assert_eq!(dir.json("calibrate e.toml --set seed=1 --force")["runs_new"], 3000);
}

#[test]
fn scenarios_are_drawn_from_a_posterior_and_compared() {
    let dir = default_calibration_dir();
    dir.ok("calibrate e.toml --out fit");
    dir.ok("export fit --out csv --csv");
    let design = "design = { kind = 'posterior', file = 'fit/posterior.parquet', samples = 20 }";
    dir.write(
        "s.toml",
        format!("{MODEL}{design}\ninterventions.shots.vaccinate = 0.2\nsweep.shots.enabled = [false, true]"),
    );
    dir.ok("run s.toml --out a");
    dir.ok("run s.toml --out b --set design.file=csv/posterior.csv");
    dir.assert_same_tables("a", "b");
    let particles = numbers(&dir.table("fit/posterior.parquet"), "far_contacts");
    assert!(numbers(&dir.table("a/runs.parquet"), "far_contacts").iter().all(|value| particles.contains(value)));
    assert_eq!(dir.json("run a/experiment.toml --out a --set design.samples=30")["runs_new"], 20);
    dir.fails("run a/experiment.toml --out a --set design.samples=25", 2, "`samples` was 30 and is now 25");

    let effects = dir.json("compare a --baseline shots.enabled=false")["effects"].clone();
    let averted = effects.as_array().unwrap().iter().filter(|row| row["output"] == "total_infections");
    assert_eq!(averted.filter(|row| row["difference"].as_f64().unwrap() < 0.0).count(), 30);
    dir.write("fit/posterior.parquet", "PAR1 and no more");
    dir.fails("run s.toml --out c", 2, "not a whole Parquet file");
}

/// The fixture is never regenerated, so this pins the search's random numbers as well as the format.
#[test]
fn the_calibration_of_an_earlier_release_opens_is_reproduced_and_extends() {
    let (dir, again) = (TestDir::with(""), "calibrate v1-calibration/experiment.toml");
    dir.copy_fixture("v1-calibration");
    assert_eq!(dir.json("status v1-calibration")["complete"], true);
    dir.ok("export v1-calibration --out exported");
    dir.ok(&format!("{again} --out fresh"));
    for table in ["posterior.parquet", "fit.parquet", "generations.parquet"] {
        let [stored, others @ ..] =
            ["v1-calibration", "exported", "fresh"].map(|at| dir.table(&format!("{at}/{table}")));
        assert!(others.iter().all(|other| *other == stored), "{table}");
    }
    assert_eq!(dir.json(&format!("{again} --out v1-calibration --set max_runs=150"))["runs_new"], 50);
}

#[test]
fn calibrate_and_sim_give_the_warnings_of_their_experiment() {
    let truncated = "far_contacts = { kind = 'normal', mean = 0.1, sd = 0.5 }";
    let fit = FIT.replace("far_contacts = { from = 0.05, to = 2, scale = 'log' }", truncated).replace("3000", "300");
    let dir = calibration_dir(MODEL, &fit, "--set far_contacts=0.5");
    for command in ["calibrate e.toml --dry-run", "calibrate e.toml", "sim e.toml --point 0"] {
        assert_exit(&dir.command(command).output().unwrap(), 0, "of its distribution is cut off");
    }
}
