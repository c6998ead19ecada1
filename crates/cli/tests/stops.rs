//! Stop the real binary in any way, run the same command, and get the tables of an undisturbed run.
#![cfg(unix)]

mod common;

use std::{process::Command, sync::Arc, thread, time::Instant};

use common::{EPIGRID, TestDir, assert_exit, numbers, signal, wait_until};
use epigrid_core::{
    Actions, Backend, Model, ParamError, Params, Point, Schema, Seed, Simulation, Tally, Value, models,
    ndarray::ArrayViewMut2,
};
use rand::{RngExt, SeedableRng};

/// Some seconds of work, so that several parts are committed on the way.
const LONG: &str = "model = 'sir'\nreplicas = 1200\nparams = { size = 200, initial_infected = 3 }\nsweep.p_infect = [0.03, 0.06, 0.1, 0.2]\noutput.series = { replicas = 40 }";
const SHORT: &str =
    "model = 'sir'\nreplicas = 30\nparams.size = 30\nsweep.p_infect = [0.03, 0.1]\noutput.series = true";
/// A point with quick runs, and one with a single run that would take days.
const ENDLESS: &str = "model = 'sir'\nmax_steps = 1e8\nparams = { size = 2000, immune_steps = 5, initial_infected = 1000 }\nsweep.p_infect = [0, 0.2]";

/// Kills `command` at random moments until it gets through, and starts again until it has been killed `wanted` times.
fn assert_survives_kills(dir: &TestDir, command: &str, wanted: usize, mut prepare: impl FnMut()) {
    prepare();
    let started = Instant::now();
    dir.ok(command);
    let (mut latest, mut rng, mut kills) = (started.elapsed() / 2, rand_pcg::Pcg32::seed_from_u64(4), 0);
    std::fs::rename(dir.path("r"), dir.path("undisturbed")).unwrap();
    while kills < wanted {
        prepare();
        // The delay grows after a kill that hits and shrinks after one that misses, so it adapts to the machine.
        loop {
            let mut child = dir.spawn(command);
            thread::sleep(latest.mul_f64(rng.random_range(0.0..1.0)));
            child.kill().unwrap();
            let output = child.wait_with_output().unwrap();
            if output.status.code().is_some() {
                assert_exit(&output, 0, "");
                latest = latest.mul_f64(0.7);
                break;
            }
            (kills, latest) = (kills + 1, latest.mul_f64(1.1));
        }
        dir.assert_same_tables("r", "undisturbed");
        assert_eq!(dir.read("r/manifest.json"), dir.read("undisturbed/manifest.json"));
        std::fs::remove_dir_all(dir.path("r")).unwrap();
    }
}

#[test]
fn kills_during_the_runs_lose_no_row() {
    assert_survives_kills(&TestDir::with(LONG), "run e.toml --out r", 15, || ());
}

#[test]
fn kills_while_a_folder_is_made_or_extended_lose_no_row() {
    assert_survives_kills(&TestDir::with(SHORT), "run e.toml --out r", 120, || ());
    let dir = TestDir::with(SHORT);
    let first = || drop(dir.ok("run e.toml --out r --set replicas=10 --set max_steps=20 --set p_infect=0.1"));
    assert_survives_kills(&dir, "run e.toml --out r", 120, first);
}

#[test]
fn kills_while_a_folder_of_format_1_is_migrated_lose_no_row() {
    let dir = TestDir::with("");
    dir.copy_fixture("v1-long-series");
    let extend = "run v1-long-series/experiment.toml --out r --set replicas=3";
    assert_survives_kills(&dir, extend, 120, || dir.copy_over("v1-long-series", "r"));
}

/// Stops a sweep that would never end, once it has stored this many runs.
fn assert_stores(dir: &TestDir, folder: &str, flags: &str, runs: u64) {
    let child = dir.spawn(&format!("run e.toml --out {folder} {flags}"));
    let stored = || dir.json(&format!("status {folder}"))["runs"].as_u64();
    wait_until("the quick runs are stored", || !dir.parts(folder).is_empty() && stored() >= Some(runs));
    signal(&child, "INT");
    assert_exit(&child.wait_with_output().unwrap(), 130, "the same command carries on");
}

#[test]
fn points_that_never_die_out_do_not_hold_up_the_quick_ones() {
    let dir = TestDir::with(
        "model = 'sir'\nreplicas = 20\nmax_steps = 1e8\nparams = { size = 300, p_infect = 0.3, initial_infected = 20 }\n\
         sweep.immune_steps = [0, 1, 2, 3, 4, inf, 100000]",
    );
    assert_stores(&dir, "r", "--threads 2", 40);
    // There is no memory to keep a paused run in.
    let one_run = dir.json("run e.toml --dry-run")["memory_per_run"].as_u64().unwrap();
    assert_stores(&dir, "tight", &format!("--memory {}K", one_run / 1024 + 1), 40);
    assert_stores(&dir, "adaptive", "--threads 2 --set replicas={min=4,max=40,of='steps',within=1e-9}", 80);
}

#[test]
fn replicas_that_never_die_out_do_not_hold_up_the_quick_ones() {
    let dir = TestDir::with(
        "model = 'sir'\nreplicas = 40\nmax_steps = 1e8\n\
         params = { size = 100, infectious_steps = 1, immune_steps = 0, p_infect = 0.2 }",
    );
    let short = dir.json("run e.toml --out short --set max_steps=300");
    let quick = 40 - short["runs_cut_short"].as_u64().unwrap();
    assert!((5..30).contains(&quick));
    assert_stores(&dir, "r", "--threads 2", quick);
}

#[test]
fn kills_do_not_move_where_adaptive_replicas_stop() {
    let adaptive = SHORT.replace("replicas = 30", "replicas = { max = 3000, of = 'attack_rate', within = 0.02 }");
    assert_survives_kills(&TestDir::with(&adaptive), "run e.toml --out r", 40, || ());
}

#[test]
fn a_signal_stops_a_huge_run_and_keeps_what_is_finished() {
    for name in ["INT", "TERM"] {
        let dir = TestDir::with(ENDLESS);
        let child = dir.spawn("run e.toml --out r");
        wait_until("the quick run is stored", || !dir.parts("r").is_empty());
        dir.fails("run e.toml --out r", 1, "another epigrid is writing");
        dir.fails("run e.toml --out r --force", 1, "another epigrid is writing");
        assert_eq!(dir.json("status r")["being_written"], true);
        signal(&child, name);
        assert_exit(&child.wait_with_output().unwrap(), 130, "the same command carries on");

        let status = dir.json("status r");
        assert_eq!([&status["runs"], &status["runs_missing"]], [1, 1]);
        assert_eq!([&status["complete"], &status["being_written"]], [false, false]);
        dir.ok("export r --out so-far");
        assert_eq!(numbers(&dir.table("so-far/runs.parquet"), "total_infections"), [1000.0]);
        dir.ok("replay r --point 0");
    }
}

/// A limit on the size of files fails a write just as a full disk does.
#[test]
fn a_full_disk_is_an_error_that_resumes() {
    let dir = TestDir::with(SHORT);
    dir.ok("run e.toml --out undisturbed");
    for blocks in [0, 4, 64] {
        let script = format!("ulimit -f {blocks}; exec \"$0\" run e.toml --out r");
        assert_exit(
            &Command::new("sh").args(["-c", &script, EPIGRID]).current_dir(dir.path("")).output().unwrap(),
            1,
            "cannot write",
        );
    }
    dir.ok("run e.toml --out r");
    dir.assert_same_tables("r", "undisturbed");
}

/// A variant of `sir` whose runs panic in their second step for some seeds.
struct PanickingSir<T>(T, Seed);

impl Model for PanickingSir<Arc<dyn Model>> {
    fn schema(&self) -> &Arc<Schema> {
        self.0.schema()
    }

    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError> {
        Ok(Box::new(PanickingSir(self.0.prepare(params)?, Seed(0))))
    }
}

impl Point for PanickingSir<Box<dyn Point>> {
    fn memory(&self, backend: Backend, max_steps: u64) -> u64 {
        self.0.memory(backend, max_steps)
    }

    fn simulation(&self, backend: Backend) -> Box<dyn Simulation> {
        Box::new(PanickingSir(self.0.simulation(backend), Seed(0)))
    }
}

impl Simulation for PanickingSir<Box<dyn Simulation>> {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        self.1 = seed;
        self.0.reset(seed, tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        assert!(step < 2 || !self.1.0.is_multiple_of(16), "a fragile run broke");
        self.0.step(step, actions, tally);
    }

    fn set(&mut self, params: &Params) {
        self.0.set(params);
    }

    fn paint(&self, corner: (usize, usize), window: ArrayViewMut2<'_, u8>) {
        self.0.paint(corner, window);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        self.0.run_outputs(row);
    }
}

#[test]
fn a_run_that_panics_is_reported_and_loses_no_other_run() {
    // The command takes over its process's signals, so this test runs it in a second copy of itself.
    if std::env::var_os("FRAGILE_EPIGRID").is_some() {
        let loader =
            epigrid::Loader::built_in().with_model(Arc::new(PanickingSir(models::find("sir").unwrap(), Seed(0))));
        std::process::exit(epigrid::main(["epigrid", "run", "e.toml", "--out", "r"], loader).into());
    }
    let dir = TestDir::with(SHORT);
    dir.ok("run e.toml --out undisturbed");
    let seeds = numbers(&dir.table("undisturbed/runs.parquet"), "run_seed");
    let (broken, sound): (Vec<_>, Vec<_>) = (0..60).partition(|&run| seeds[run] % 16.0 == 0.0);

    let mut copy = Command::new(std::env::current_exe().unwrap());
    let output = copy
        .args(["a_run_that_panics", "--nocapture"])
        .env("FRAGILE_EPIGRID", "1")
        .current_dir(dir.path(""))
        .output()
        .unwrap();
    assert_exit(&output, 1, &format!("point {}, replica {}: a fragile run broke", broken[0] / 30, broken[0] % 30));
    assert!(numbers(&dir.table("r/runs.parquet"), "run_seed").into_iter().eq(sound.iter().map(|&run| seeds[run])));
    assert_eq!(dir.json("run e.toml --out r")["runs_new"], broken.len());
    dir.assert_same_tables("r", "undisturbed");
}
