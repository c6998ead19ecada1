//! `epigrid compare` with every form of baseline, and what Sobol indices say about the samples that they leave out.

mod common;

use common::{Table, TestDir};

fn numbers(table: &Table, name: &str) -> Vec<f64> {
    table.column(name).1.iter().filter_map(|value| value.number()).collect()
}

fn of_output(dir: &TestDir, file: &str, output: &str) -> Table {
    dir.table(file).filter("output", |name| name.text() == Some(output))
}

#[test]
fn a_baseline_may_have_several_keys_any_name_or_a_point_number() {
    let dir = TestDir::with(
        "model = 'sir'\nparams.size = 8\ninterventions.'R=1'.scale.p_infect = 0.5\n\
         [sweep]\np_infect = [0.1, 0.3]\n'R=1.enabled' = [false, true]\nlatent_steps = [0, 2]",
    );
    dir.ok("run e.toml --out r");
    for (baseline, points, baselines) in [
        ("R=1.enabled=false", &[2, 3, 6, 7][..], &[0, 1, 4, 5][..]),
        ("R=1.enabled=false --baseline latent_steps=2", &[0, 2, 3, 4, 6, 7], &[1, 1, 1, 5, 5, 5]),
        ("point=6", &[0, 1, 2, 3, 4, 5, 7], &[6; 7]),
    ] {
        dir.ok("report r");
        let printed = dir.ok(&format!("compare r --baseline {baseline}"));
        assert!(printed.contains("An interval needs at least two runs") && !printed.contains("95 %"), "{printed}");
        assert!(!dir.path("r/report.html").exists(), "the report would show another baseline");
        dir.ok("export r --out copy --force");
        for file in ["r/effects.parquet", "copy/effects.parquet"] {
            let effects = of_output(&dir, file, "steps");
            let whole = |name| numbers(&effects, name).into_iter().map(|number| number as i32).collect::<Vec<_>>();
            assert_eq!([whole("point"), whole("baseline_point")], [points, baselines]);
        }
    }
    dir.fails("compare r --baseline point=8", 2, "no point 8");
    dir.fails("compare r --baseline point=1 --baseline latent_steps=2", 2, "no other key");
    dir.fails("compare r --baseline latent_steps=0 --baseline latent_steps=2", 2, "twice");
}

#[test]
fn points_without_a_baseline_and_rows_that_are_cut_are_counted() {
    let dir = TestDir::with("model = 'sir'\nparams.size = 4\ndesign = { kind = 'table', file = 'p.csv' }");
    dir.write("p.csv", "p_infect,latent_steps\n0.1,0\n0.1,2\n0.3,2\n");
    dir.ok("run e.toml --out r");
    dir.fails(
        "compare r --baseline latent_steps=0",
        0,
        "1 point without a baseline: point 2 (p_infect = 0.3, latent_steps = 2)",
    );
    dir.write("many.toml", "model = 'sir'\nparams.size = 4\nsweep.p_infect = { from = 0, to = 1, count = 101 }");
    dir.ok("run many.toml --out many");
    assert!(dir.ok("compare many --baseline p_infect=0").contains("The first 60 of 100 points."));
}

#[test]
fn a_sampled_design_pools_the_effects_over_its_samples() {
    let dir = TestDir::with(
        "model = 'sir'\nreplicas = 3\nparams.size = 16\ndesign = { kind = 'lhs', samples = 21 }\n\
         [sweep]\np_infect = { from = 0.05, to = 0.4 }\ninfectious_steps = [1, 5]",
    );
    dir.ok("run e.toml --out r");
    let printed = dir.ok("compare r --baseline infectious_steps=5");
    let mut differences = numbers(&of_output(&dir, "r/effects.parquet", "total_infections"), "difference");
    differences.sort_by(f64::total_cmp);
    let pooled = of_output(&dir, "r/effects_pooled.parquet", "total_infections");
    let mean = differences.iter().sum::<f64>() / 21.0;
    for (name, expected) in [
        ("infectious_steps", 1.0),
        ("samples", 21.0),
        ("difference", mean),
        ("difference_q05", differences[1]),
        ("difference_q95", differences[19]),
    ] {
        assert!(matches!(numbers(&pooled, name)[..], [found] if (found - expected).abs() < 1e-9), "{name}");
    }
    assert!(
        printed.contains(&format!("{:.1} ({:.1} to {:.1})", -mean, 0.0 - differences[19], -differences[1])),
        "{printed}"
    );
    dir.ok("run e.toml --out r --set replicas=4");
    assert!(!dir.path("r/effects_pooled.parquet").exists());
}

#[test]
fn sobol_indices_say_how_many_samples_they_use() {
    let dir = TestDir::with(
        "model = 'sir'\nparams.size = 10\ndesign = { kind = 'saltelli', samples = 32 }\n\
         sweep = { p_infect = { from = 0.01, to = 0.3 }, density = { from = 0.0, to = 0.05 } }",
    );
    let warned = String::from_utf8(dir.command("run e.toml --out r").output().unwrap().stderr).unwrap();
    let rates = dir.table("r/runs.parquet").column("attack_rate").1.to_vec();
    let complete = rates.chunks(4).filter(|sample| sample.iter().all(|rate| rate.number().is_some())).count();
    assert!(complete < 32 && warned.contains(&format!("32 samples: `attack_rate` ({complete})")), "{warned}");
    assert_eq!(numbers(&of_output(&dir, "r/sensitivity.parquet", "attack_rate"), "samples"), [complete as f64; 2]);
    assert_eq!(numbers(&of_output(&dir, "r/sensitivity.parquet", "steps"), "samples"), [32.0; 2]);
}
