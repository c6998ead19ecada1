//! The report's file, and the numbers in it. How the page shows them is tested in a browser, in the web crate.

mod common;

use std::fs;

use common::{TestDir, numbers, wait_until};
use serde_json::Value as Json;

const SWEEP: &str = "model = 'sir'\nreplicas = 12\nparams.size = 16\noutput.series = true\n\
                     sweep.p_infect = [0.02, 0.08, 0.3]\nsweep.boundary = ['closed', 'torus']\n";

/// Writes the report of `r`, and returns the data in it.
fn report(dir: &TestDir) -> Json {
    let (printed, page) = (dir.json("report r"), dir.read("r/report.html"));
    assert!(printed["file"] == "r/report.html" && printed["bytes"] == page.len() && page.len() < 5_000_000);
    let data = page.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(data).unwrap()
}

fn list(json: &Json) -> Vec<f64> {
    json.as_array().unwrap().iter().map(|number| number.as_f64().unwrap_or(f64::NAN)).collect()
}

fn place(named: &Json, name: &str) -> usize {
    named.as_array().unwrap().iter().position(|one| one["name"] == name).unwrap()
}

/// The report keeps six digits.
#[track_caller]
fn assert_rounded(shown: &Json, exact: &[f64]) {
    let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= 6e-6 * b.abs() + 1e-12 || a.is_nan() && b.is_nan();
    assert!(list(shown).len() == exact.len() && list(shown).iter().zip(exact).all(agree), "{shown} is not {exact:?}");
}

fn every_nth(numbers: Vec<f64>, first: usize, every: usize) -> Vec<f64> {
    numbers.into_iter().skip(first).step_by(every).collect()
}

#[test]
fn means_curves_sizes_and_effects_are_those_of_the_tables() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    dir.ok("compare r --baseline boundary=closed");
    let (data, summary) = (report(&dir), dir.table("r/summary.parquet"));
    let [rate, major] = ["attack_rate", "major"].map(|name| place(&data["outputs"], name));
    let (means, errors) = (numbers(&summary, "attack_rate_mean"), numbers(&summary, "attack_rate_se"));
    assert_rounded(&data["points"]["outputs"][rate]["mean"], &means);
    assert_rounded(&data["points"]["outputs"][major]["low"], &numbers(&summary, "major_low"));
    for ((high, mean), error) in list(&data["points"]["outputs"][rate]["high"]).iter().zip(means).zip(errors) {
        // Student's t with 11 degrees of freedom. No one is infected twice, so the interval ends at 1.
        assert!((high - (mean + 2.2010 * error).min(1.0)).abs() < 1e-4 * error + 1e-5);
    }

    let (curves, active) = (dir.table("r/curves.parquet"), place(&data["curves"]["counts"], "active"));
    for (shown, stored) in [("mean", "active_mean"), ("low", "active_q05"), ("high", "active_q95")] {
        let points = data["curves"]["points"].as_array().unwrap().iter();
        let joined = points.flat_map(|point| list(&point["counts"][active][shown])).collect();
        assert_rounded(&joined, &numbers(&curves, stored));
    }

    let infections = numbers(&dir.table("r/runs.parquet"), "total_infections");
    let count = |within: &dyn Fn(f64) -> bool| infections.iter().filter(|&&count| within(count)).count() as f64;
    assert_eq!(data["sizes"]["width"], 0.02);
    for (bin, runs) in (0..).map(f64::from).zip(list(&data["sizes"]["all"]["byRate"])) {
        assert_eq!(runs, count(&|count| (count * 50.0 / 256.0).ceil() == bin + 1.0));
    }
    for (bin, runs) in (0..).map(f64::from).zip(list(&data["sizes"]["all"]["byCount"])) {
        assert_eq!(runs, count(&|count| count.log2().floor() + 1.0 == bin));
    }

    let (effects, outputs) = (dir.table("r/effects.parquet"), data["outputs"].as_array().unwrap().len());
    let shown = &data["effects"]["outputs"][rate];
    assert_rounded(&shown["difference"]["low"], &every_nth(numbers(&effects, "difference_low"), rate, outputs));
    assert_rounded(&shown["relative"]["mean"], &every_nth(numbers(&effects, "relative"), rate, outputs));
    assert_eq!(data["commands"][1], "epigrid compare results/r --baseline 'boundary=closed'");
}

#[test]
fn sensitivity_indices_are_those_of_the_table() {
    let dir = TestDir::with(
        "model = 'sir'\nparams.size = 12\ndesign = { kind = 'saltelli', samples = 16 }\n\
         sweep = { p_infect = { from = 0.01, to = 1, scale = 'log' }, density = { from = 0.5, to = 1 } }",
    );
    dir.ok("run e.toml --out r");
    let (data, table) = (report(&dir), dir.table("r/sensitivity.parquet"));
    let rate = place(&data["outputs"], "attack_rate");
    let shown = &data["sensitivity"]["combinations"][0]["outputs"][rate];
    assert_rounded(&shown["first"]["mean"], &numbers(&table, "s1")[2 * rate..][..2]);
    assert_rounded(&shown["total"]["high"], &numbers(&table, "st_high")[2 * rate..][..2]);
    assert_eq!([&data["parameters"][0]["scale"], &data["parameters"][1]["scale"]], ["log", "linear"]);
}

#[test]
fn a_sweep_too_large_to_show_whole_is_thinned_but_its_means_count_every_point() {
    let dir = TestDir::with(
        "model = 'sir'\nparams.size = 5\noutput.series = true\n\
         sweep = { p_infect = { from = 0.01, to = 1, step = 0.01 }, density = { from = 0.5, to = 1, count = 200 } }",
    );
    dir.ok("run e.toml --out r");
    let (data, means) = (report(&dir), numbers(&dir.table("r/summary.parquet"), "attack_rate_mean"));
    let (rate, kept) = (place(&data["outputs"], "attack_rate"), list(&data["points"]["numbers"]));
    assert!((1000..10_000).contains(&kept.len()) && data["isWholeGrid"] == false);
    let of_kept: Vec<_> = kept.iter().map(|&point| means[point as usize]).collect();
    assert_rounded(&data["points"]["outputs"][rate]["mean"], &of_kept);
    let by_chance: Vec<_> = means.chunks(200).map(|means| means.iter().sum::<f64>() / 200.0).collect();
    assert_rounded(&data["margins"][0]["outputs"][rate]["mean"], &by_chance);
    assert_eq!(list(&data["sizes"]["all"]["byCount"]).iter().sum::<f64>(), 20_000.0);
}

#[test]
fn a_long_curve_keeps_some_of_its_steps_and_its_last() {
    let dir = TestDir::with(
        "model = 'sir'\nreplicas = 3\nmax_steps = 20001\noutput.series.every = 2\n\
         params = { size = 8, p_import = 0.01, immune_steps = 3 }",
    );
    dir.ok("run e.toml --out r");
    let (data, stored) = (report(&dir), numbers(&dir.table("r/curves.parquet"), "susceptible_q95"));
    let steps = list(&data["curves"]["points"][0]["steps"]);
    assert!(steps.len() <= 1502 && steps.last() == Some(&20_001.0));
    let at_steps: Vec<_> = steps.iter().map(|step| stored[(step / 2.0).ceil() as usize]).collect();
    assert_rounded(&data["curves"]["points"][0]["counts"][0]["high"], &at_steps);
}

/// Every section is at its limit here. Numbers use all their digits, and each `<` is escaped to six bytes.
#[test]
fn the_fullest_report_stays_within_the_size_limit() {
    let dir = TestDir::with(&format!(
        "# {}\nmodel = 'sir'\nreplicas = 3\nmax_steps = 100\noutput.series = true\n\
         design = {{ kind = 'lhs', samples = 1500 }}\n\
         [params]\nsize = 8\np_import = 0.02\nlatent_steps = 1\nimmune_steps = 3\np_vaccinated = 0.3\nvaccine_efficacy = 0.9\n\
         [sweep]\np_infect = {{ from = 0, to = 1 }}\ndensity = {{ from = 0.5, to = 1 }}\nboundary = ['closed', 'torus']",
        "<".repeat(1 << 20)
    ));
    dir.ok("run e.toml --out r");
    dir.ok("compare r --baseline boundary=closed");
    let data = report(&dir);
    println!("{} bytes", dir.read("r/report.html").len());
    assert!(data["experiment"]["isTextCut"] == true && data["curves"]["chosen"].as_u64() < Some(3000));
    assert!(data["effects"]["count"] == 1500 && list(&data["effects"]["numbers"]).len() < 1500);
}

#[test]
fn a_report_is_removed_when_the_runs_change_and_blocks_nothing() {
    let dir = TestDir::with(SWEEP);
    let exists = || dir.path("r/report.html").exists();
    dir.ok("run e.toml --out r");
    let before = dir.files("r");
    assert_eq!(report(&dir), report(&dir));
    assert!(before.into_iter().eq(dir.files("r").into_iter().filter(|(name, _)| name != "report.html")));
    assert!(dir.json("status r")["complete"] == true && dir.json("run e.toml --out r")["runs_new"] == 0 && exists());

    for change in ["--set replicas=13", "--set seed=1 --force"] {
        report(&dir);
        dir.ok(&format!("run e.toml --out r {change}"));
        assert!(!exists(), "a report of other runs would mislead");
    }

    for shard in ["0/2", "1/2"] {
        dir.ok(&format!("run e.toml --out s --shard {shard}"));
    }
    assert!(dir.json("report s/shard-1-of-2")["warnings"][0].as_str().unwrap().contains("only shard 1/2"));
    dir.fails("report s", 2, "epigrid merge");
    assert_eq!(dir.json("merge s --out s")["complete"], true);
}

#[test]
fn a_file_that_epigrid_did_not_write_is_never_replaced_or_removed() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    report(&dir);
    for (replicas, text) in [(13, dir.read("r/report.html").replace("Outbreak sizes", "Sizes")), (14, String::new())] {
        dir.write("r/report.html", &text);
        dir.fails("report r", 2, "--out");
        dir.ok(&format!("run e.toml --out r --set replicas={replicas} --force"));
        assert_eq!(dir.read("r/report.html"), text);
    }
    dir.fails("report r --out e.toml", 2, "e.toml");
    for other in ["other.html", "mail/other.html"] {
        dir.ok(&format!("report r --out {other}"));
        assert!(dir.read(other).starts_with("<!doctype html>"));
    }
}

#[test]
fn a_folder_that_is_being_written_or_is_damaged_gets_a_report_that_says_so() {
    let dir = TestDir::with("model = 'sir'\nreplicas = 1e8\nparams = { size = 64, p_infect = 0.1 }");
    let mut writer = dir.spawn("run e.toml --out r --threads 1");
    wait_until("runs are stored", || !dir.parts("r").is_empty());
    let made = std::panic::catch_unwind(|| report(&dir));
    writer.kill().and_then(|()| writer.wait()).unwrap();
    let data = made.unwrap();
    let warnings = data["warnings"].to_string();
    assert!(warnings.contains("being written") && warnings.contains(" of 100,000,000 runs"), "{warnings}");
    assert!(data["runs"].as_u64() > Some(0) && data["points"]["replicas"][0] == data["runs"]);

    dir.parts("r").iter().for_each(|part| fs::write(part, "lost").unwrap());
    let data = report(&dir);
    assert!(data["runs"] == 0 && data["warnings"].to_string().contains("damaged"));
}

#[test]
fn a_calibrations_fit_and_posterior_are_those_of_its_tables() {
    let dir = TestDir::with(
        "model = 'sir'\nparams.size = 16\n\
         calibrate = { data = 'cases.csv', step = 'day', count = 'cases', particles = 60, max_runs = 400, project = 3, \
         priors = { p_infect = { from = 0.01, to = 1, scale = 'log' }, initial_infected = { from = 1, to = 4 } } }",
    );
    dir.write("cases.csv", "day,cases\n0,2\n1,3\n2,5\n4,11\n5,14\n");
    dir.ok("calibrate e.toml --out r");
    let (data, fit, posterior) = (report(&dir), dir.table("r/fit.parquet"), dir.table("r/posterior.parquet"));
    let shown = &data["calibration"];
    assert_rounded(&shown["fits"][0]["observed"], &numbers(&fit, "observed"));
    for (end, quantile) in [("low", "q05"), ("mean", "q50"), ("high", "q95")] {
        assert_rounded(&shown["fits"][0]["band"][end], &numbers(&fit, quantile));
    }
    let weight_in = |name: &str, within: &dyn Fn(f64) -> bool| {
        let weighted = numbers(&posterior, name).into_iter().zip(numbers(&posterior, "weight"));
        weighted.filter(|(value, _)| within(*value)).map(|(_, weight)| weight).sum::<f64>()
    };
    let [chance, cases] = [0, 1].map(|prior| &shown["priors"][prior]["histograms"][0]);
    let bin_of = |chance: f64| (20.0 * (chance.log10() + 2.0)).floor();
    let by_bin: Vec<_> = (0..40).map(|bin| weight_in("p_infect", &|chance| bin_of(chance) == f64::from(bin))).collect();
    assert_rounded(&chance["posterior"], &by_bin);
    assert_rounded(&chance["prior"], &[0.025; 40]);
    assert_rounded(
        &cases["posterior"],
        &[1.0, 2.0, 3.0, 4.0].map(|n| weight_in("initial_infected", &|cases| cases == n)),
    );
    assert_rounded(&cases["prior"], &[0.25; 4]);
    assert!(!data["experiment"]["fixed"].to_string().contains("\"p_infect\""), "it is fitted, not fixed");

    dir.ok("calibrate e.toml --out r --set calibrate.max_runs=500");
    assert!(!dir.path("r/report.html").exists(), "a report of an earlier posterior would mislead");
}
