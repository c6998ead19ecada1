//! The smaller commands, and the conventions that all commands follow.

mod common;

use std::{fs, io::Read, path::Path, process::Command};

use common::{EPIGRID, TestDir, assert_exit, numbers, repository, succeeds};
use epigrid_core::{Backend, models};

#[test]
fn each_models_new_file_runs_as_it_is() {
    for name in models::all().iter().map(|model| &model.schema().name) {
        let dir = TestDir::with("");
        dir.write("e.toml", dir.ok(&format!("new {name}")));
        assert_eq!(dir.json("run e.toml --set replicas=1 --set max_steps=5")["complete"], true);
        assert!(dir.ok("models").contains(name) && dir.ok(&format!("models {name}")).contains("new_infections"));
        let measured = dir.json(&format!("bench {name} --size 40 --seconds 0 --threads 2"));
        assert_eq!(measured["results"].as_array().unwrap().len(), 2 * Backend::available().count());
        assert!(measured["results"][0]["cell_steps_per_second"].as_f64() > Some(0.0));
    }
}

#[test]
fn every_experiment_and_workload_in_the_repository_runs() {
    let files = ["experiments", "benches/workloads"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(repository().join(folder)).unwrap());
    for path in files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "toml"))
    {
        let dir = TestDir::with("");
        let (command, brief) = match fs::read_to_string(&path).unwrap().contains("[calibrate.priors]") {
            true => ("calibrate", "--set calibrate.max_runs=500"),
            false => ("run", "--set replicas=1 --set max_steps=2"),
        };
        // The benchmarks generate their rasters, so another one stands in.
        let population = format!("--set=population='{}'", repository().join("experiments/maps/island.tif").display());
        let stand_in = path.file_name().unwrap().to_string_lossy().starts_with("landscape-").then_some(&population);
        succeeds(dir.command(&format!("{command} --dry-run")).args(stand_in).arg(&path));
        assert_eq!(dir.files("").len(), 1, "a dry run wrote something");
        succeeds(dir.command(&format!("{command} {brief}")).args(stand_in).arg(&path));
    }
}

#[test]
fn bad_input_has_status_2_and_writes_nothing() {
    let dir = TestDir::with("model = 'sir'\nparams.boundary = 'torus'\nsweep.size = [5, 2, 6]");
    for (command, expected) in [
        ("run e.toml", "e.toml:3"),
        ("run missing.toml", "cannot read missing.toml"),
        ("run e.toml --set size=60000 --memory 1G", "of memory"),
        ("run e.toml --threads 0", "--threads"),
        ("run e.toml --backend avx", "did you mean `avx2`"),
        ("sim sri", "did you mean `sir`"),
        ("sim sir --seed -1", "`seed`"),
        ("sim sir --csv nowhere/a.csv", "cannot write nowhere/a.csv"),
        ("sim sir --csv a.csv --style fnacy", "fancy"),
        ("sim e.toml --csv ./e.toml", "is the experiment file"),
        ("sim sir --png a --gif a", "two outputs"),
        ("new twon", "`town`"),
        ("status nowhere", "not a folder"),
        ("slurm e.toml --shards 2 --set size=5 --sbatch qos", "no option"),
    ] {
        dir.fails(command, 2, expected);
    }
    assert_eq!(fs::read_dir(dir.path("")).unwrap().count(), 1);
}

#[test]
fn json_prints_one_object_whatever_the_error() {
    let dir = TestDir::with("model = 'sir'");
    for (command, expected) in [
        ("run missing.toml --json", "cannot read missing.toml"),
        ("run e.toml --threads 0 --json", "--threads"),
        ("run e.toml --json --thraeds 2", "--thraeds"),
        ("run --json", "<FILE>"),
        ("--json rnu", "rnu"),
        ("--json", "subcommand"),
    ] {
        let output = dir.command(command).output().unwrap();
        assert_exit(&output, 2, expected);
        let object: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(object["error"].as_str().unwrap().contains(expected), "{object}");
    }
    assert!(dir.command("run --thraeds 2 -- --json").output().unwrap().stdout.is_empty());
    assert!(!dir.ok("run --json --help").contains("\"error\""));
}

#[test]
fn a_design_that_repeats_its_values_says_so() {
    let (whole, real) = ("sweep.latent_steps = { from = 0, to = 1 }", "sweep.p_infect = { from = 0, to = 1 }");
    for (design, sweep, expected) in [
        ("kind = 'lhs', samples = 8", whole, Some("in 6 of its 8 samples")),
        ("kind = 'table', file = 'p.csv'", "sweep.boundary = ['closed', 'torus']", Some("in 1 of its 3 rows")),
        ("kind = 'lhs', samples = 8", &format!("{whole}\n{real}"), None),
        ("kind = 'saltelli', samples = 8", whole, None),
    ] {
        let dir = TestDir::with(&format!("model = 'sir'\nparams.size = 4\ndesign = {{ {design} }}\n{sweep}"));
        dir.write("p.csv", "p_infect,density\n0.1,1\n0.1,0.5\n0.10,1.0\n");
        for command in ["run e.toml --dry-run", "slurm e.toml --shards 2", "run e.toml"] {
            let output = dir.command(command).output().unwrap();
            assert_exit(&output, 0, expected.unwrap_or_default());
            assert_eq!(String::from_utf8_lossy(&output.stderr).contains("warning"), expected.is_some(), "{design}");
        }
    }
}

#[test]
fn sim_prints_a_row_for_every_step() {
    let printed =
        TestDir::with("").ok("sim sir --set width=4 --set height=1 --set start=corner --set infectious_steps=2");
    let lines: Vec<_> = printed.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        lines[0],
        "step susceptible exposed infected recovered vaccinated active new_infections growth stability entropy equilibrium"
    );
    assert_eq!(
        (lines.len(), lines[1].as_str(), lines[6].as_str()),
        (7, "0 3 0 1 0 0 1 1 - - 0.8113 false", "5 0 0 0 4 0 0 0 -1.0000 0.7500 0.0000 true")
    );
}

#[test]
fn output_files_have_ordinary_permissions_and_leave_no_temporary_file() {
    let dir = TestDir::with("");
    dir.ok("sim sir --max-steps 1 --csv steps.csv");
    dir.fails("sim sir --csv other.csv --png absent/map.png", 2, "cannot write absent/map.png");
    assert_eq!(dir.files("").into_keys().collect::<Vec<_>>(), ["e.toml", "steps.csv"]);
    let permissions = |name| fs::metadata(dir.path(name)).unwrap().permissions();
    assert_eq!(permissions("steps.csv"), permissions("e.toml"));
}

#[test]
fn maps_that_sim_writes_read_back_the_same() {
    let dir = TestDir::with("");
    let rows = |text: &str| {
        text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect::<Vec<_>>()
    };
    for model in ["sir --set density=0.7 --set p_immune=0.2 --set p_vaccinated=0.2", "town --set p_ii=0.1"] {
        let text = dir.ok(&format!(
            "sim {model} --set width=30 --set height=10 --max-steps 0 --text --png map.png --scale 1 --gif map.gif"
        ));
        assert!(rows(&text).len() == 10 && rows(&text).iter().all(|row| row.len() == 30));
        dir.write("map.txt", &text);
        for map in ["map.txt", "map.png"] {
            let name = model.split(' ').next().unwrap();
            assert_eq!(
                rows(&dir.ok(&format!("sim {name} --set map={map} --seed 9 --max-steps 0 --text"))),
                rows(&text)
            );
        }
        assert!(fs::read(dir.path("map.gif")).unwrap().starts_with(b"GIF89a\x1e\0\x0a\0"));
    }
    for (map, expected) in
        [("sss\nss\n", "line 2"), ("sss\nsXs\n", "line 2, column 2"), ("# 0\nss\n# 1\nss\n", "one map")]
    {
        dir.write("bad.txt", map);
        dir.fails("sim sir --set map=bad.txt", 2, expected);
    }
}

#[test]
fn a_closed_pipe_ends_the_printing_quietly_but_not_a_file() {
    let dir = TestDir::with("");
    for csv in ["", "--csv all.csv"] {
        let mut child =
            dir.spawn(&format!("sim sir --set size=3 --set p_import=0.1 --set immune_steps=1 --max-steps 50000 {csv}"));
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty());
    }
    assert_eq!(dir.read("all.csv").lines().count(), 50_002);
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(TestDir::with("").ok(&format!("completions {shell}")).contains("dry-run"));
        assert!(
            TestDir::with("").json(&format!("completions {shell}"))["script"].as_str().unwrap().contains("dry-run")
        );
    }
}

#[test]
#[cfg(unix)]
fn a_printed_job_script_keeps_each_odd_name_one_word() {
    const FILE: &str = "it's a \"sweep\" $HOME \\ ü!.toml";
    const OUT: &str = "^my `results` 100%; *";
    let dir = TestDir::with("");
    dir.write(FILE, "model = 'sir'\nreplicas = 2");
    // The first script runs the one shard, and the second merges it.
    for _ in 0..2 {
        let script = succeeds(dir.command("slurm --shards 1 --set size=[4,5]").args([FILE, "--out", OUT]));
        succeeds(Command::new("bash").args(["-c", &script]).env("SLURM_ARRAY_TASK_ID", "0"));
    }
    assert_eq!(dir.table(&format!("{OUT}/runs.parquet")).height(), 4);
}

#[test]
fn threads_follow_a_slurm_allocation() {
    let printed = succeeds(TestDir::with("model = 'sir'").command("run e.toml --json").env("SLURM_CPUS_PER_TASK", "1"));
    assert!(printed.contains("\"threads\":1}"), "{printed}");
}

/// `cargo test` builds the example beside the binary.
#[test]
fn a_model_from_another_crate_gets_the_whole_command_line() {
    let dir = TestDir::with(
        "model = 'recovery'\nreplicas = 4\nmax_steps = 12\nparams = { size = 9, p_catch = 1 }\nsweep.p_recover = [0, 0.5]\nsweep.'jab.enabled' = [false, true]\ninterventions.jab = { vaccinate = 1, infect = 3 }",
    );
    let example = |args: &str| {
        let mut command = Command::new(Path::new(EPIGRID).with_file_name("examples/recovery"));
        command.args(args.split(' ')).current_dir(dir.path(""));
        command
    };
    for args in [
        "run e.toml --out r",
        "status r",
        "replay r --point 2 --replica 3 --png a.png",
        "compare r --baseline jab.enabled=false",
        "new recovery",
    ] {
        succeeds(&mut example(args));
    }
    assert_eq!(numbers(&dir.table("r/summary.parquet"), "final_ill_mean")[..2], [81.0, 8.0]);
    assert_exit(&example("sim recovery --set p_cach=1").output().unwrap(), 2, "did you mean `p_catch`");
}

#[test]
fn a_table_that_makes_polars_panic_gets_only_its_error() {
    let dir = TestDir::with("model = 'sir'\ndesign = { kind = 'table', file = 'points.parquet' }");
    // A footer in which a column's statistics have a number where a flag belongs.
    dir.write("points.parquet", b"PAR1\x49\x1c\x19\x1c\x3c\xcc\x75\x00\x08\0\0\0PAR1");
    let output = dir.command("run e.toml").output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2));
    assert!(message.starts_with("error: cannot read points.parquet: it is damaged"), "{message}");
}
