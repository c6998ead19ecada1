//! A folder holds the runs of one experiment, whatever is copied over it and whoever else writes to it.
#![cfg(unix)]

mod common;

use std::fs;

use common::{TestDir, assert_exit, fixture, signal, wait_until};
#[cfg(target_os = "linux")]
use {common::succeeds, std::process::Command};

const SWEEP: &str = "model = 'sir'\nreplicas = 6\nmax_steps = 30\nparams.size = 16\nsweep.p_infect = [0.02, 0.1]\n";
/// A sweep that stores runs every second and would take days.
const ENDLESS: &str = "model = 'sir'\nreplicas = 1e8\nparams.size = 400\nsweep.p_infect = [0.02, 0.1]";

#[test]
fn the_runs_and_tables_of_an_older_copy_are_noticed_and_dropped() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out new");
    for (number, older) in [
        "size=40",
        "seed=1",
        "paired=true",
        "p_infect=[0.1,0.02]",
        "series=true",
        "interventions={a={infect=1,enabled=false}}",
    ]
    .iter()
    .enumerate()
    {
        let copy = format!("copy{number}");
        dir.ok(&format!("run e.toml --out {copy} --set {older} --set replicas=9 --set max_steps=50"));
        dir.copy_over("new", &copy);
        dir.fails(&format!("status {copy}"), 1, "from another experiment");
        dir.ok(&format!("export {copy} --out {copy}-exported"));
        dir.assert_same_tables("new", &format!("{copy}-exported"));

        assert_eq!(dir.json(&format!("run e.toml --out {copy}"))["runs_new"], 0);
        dir.assert_same_tables("new", &copy);
        assert_eq!(dir.json(&format!("status {copy}"))["complete"], true);
        assert_eq!(dir.json(&format!("run e.toml --out {copy} --set replicas=9"))["runs_new"], 6);
    }
}

#[test]
fn runs_of_the_same_experiment_with_more_steps_or_of_another_shard_do_not_count() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out new --shard 0/2");
    dir.ok("run e.toml --out copy --set max_steps=500");
    dir.copy_over("new/shard-0-of-2", "copy");
    dir.ok("export copy --out exported");
    dir.assert_same_tables("new/shard-0-of-2", "exported");
}

#[test]
fn the_runs_and_tables_of_an_older_copy_of_format_1_are_noticed_and_dropped() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out new");
    dir.copy_over(fixture("v1-interventions").to_str().unwrap(), "copy");
    dir.copy_over("new", "copy");
    dir.fails("status copy", 1, "curves.parquet");
    assert_eq!(dir.json("run e.toml --out copy")["runs_new"], 0);
    dir.assert_same_tables("new", "copy");
    assert_eq!(dir.parts("copy").len(), dir.parts("new").len());
}

/// In format 1 a part does not name its experiment. Here the manifest gets a size or seed that its runs did not use.
#[test]
fn a_migration_does_not_take_over_the_runs_of_another_experiment() {
    for (was, is) in [("size = 16", "size = 40"), ("paired = true", "paired = true\\nseed = 1")] {
        let dir = TestDir::with("");
        dir.copy_over(fixture("v1-interventions").to_str().unwrap(), "r");
        fs::remove_file(dir.path("r/.epigrid/manifest.json")).unwrap();
        dir.write("r/manifest.json", dir.read("r/manifest.json").replace(was, is));
        dir.write("e.toml", dir.read("r/experiment.toml").replace(was, &is.replace("\\n", "\n")));
        dir.fails("status r", 1, "00000000-0.part");
        assert_eq!(dir.json("run e.toml --out r")["runs_new"], 4);
        dir.ok("run e.toml --out fresh");
        dir.assert_same_tables("r", "fresh");
    }
}

#[test]
fn a_posterior_may_be_kept_in_the_folder_of_a_sweep() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    fs::copy(dir.path("r/runs.parquet"), dir.path("r/posterior.parquet")).unwrap();
    assert_eq!(dir.json("run e.toml --out r --set replicas=7")["complete"], true);
    assert!(dir.json("status r")["complete"] == true && dir.path("r/posterior.parquet").exists());
}

#[test]
fn the_search_of_another_calibration_is_not_resumed() {
    let dir = TestDir::with(
        "model = 'sir'\nparams.size = 8\n[calibrate]\ndata = 'd.csv'\nstep = 'day'\ncount = 'cases'\nparticles = 10\n\
         max_runs = 50\npriors.p_infect = { from = 0, to = 1 }",
    );
    for (folder, count) in [("other", 9), ("r", 5), ("fresh", 5)] {
        dir.write("d.csv", format!("day,cases\n1,2\n2,{count}"));
        dir.ok(&format!("calibrate e.toml --out {folder}"));
    }
    fs::copy(dir.path("other/.epigrid/calibration"), dir.path("r/.epigrid/calibration")).unwrap();
    dir.fails("status r", 1, ".epigrid/calibration");
    assert_eq!(dir.json("calibrate e.toml --out r")["runs_new"], 50);
    dir.assert_same_tables("r", "fresh");
}

#[test]
fn a_writer_stops_when_its_folder_is_replaced() {
    let dir = TestDir::with(SWEEP);
    dir.write("endless.toml", ENDLESS);
    let first = dir.spawn("run endless.toml --out r");
    wait_until("runs are stored", || !dir.parts("r").is_empty());
    signal(&first, "STOP");
    fs::remove_dir_all(dir.path("r")).unwrap();
    dir.ok("run e.toml --out r");
    let before = dir.files("r");
    signal(&first, "CONT");
    assert_exit(&first.wait_with_output().unwrap(), 1, "no longer this writer's");
    assert!(dir.files("r") == before);
}

/// Runs the command with some system calls replaced by the given C functions, to imitate another file system.
#[cfg(target_os = "linux")]
fn with_system_calls<'a>(dir: &'a TestDir, functions: &str) -> impl Fn(&str) -> Command + use<'a> {
    dir.write("calls.c", format!("#include <errno.h>\n{functions}"));
    succeeds(Command::new("cc").args(["-shared", "-fPIC", "-o", "calls.so", "calls.c"]).current_dir(dir.path("")));
    |args| {
        let mut command = dir.command(args);
        command.env("LD_PRELOAD", dir.path("calls.so")).stderr(std::process::Stdio::piped());
        command
    }
}

#[cfg(target_os = "linux")]
fn assert_a_lease_keeps_writers_apart(flock: &str) {
    let dir = TestDir::with(SWEEP);
    dir.write("endless.toml", ENDLESS);
    let epigrid = with_system_calls(&dir, flock);
    let is_being_written = || succeeds(&mut epigrid("status r --json")).contains("\"being_written\":true");
    let first = epigrid("run endless.toml --out r").spawn().unwrap();
    wait_until("runs are stored", || !dir.parts("r").is_empty());
    assert!(is_being_written());
    assert_exit(&epigrid("run e.toml --out r --force").output().unwrap(), 1, "another epigrid is writing");

    // This waits until the paused writer's lease has expired.
    signal(&first, "STOP");
    succeeds(&mut epigrid("run e.toml --out r --force"));
    let before = dir.files("r");
    signal(&first, "CONT");
    assert_exit(&first.wait_with_output().unwrap(), 1, "no longer this writer's");
    assert!(dir.files("r") == before && !is_being_written());
    assert_eq!(dir.json("status r")["complete"], true);
}

#[cfg(target_os = "linux")]
#[test]
fn writers_are_kept_apart_without_file_locks() {
    assert_a_lease_keeps_writers_apart("int flock(int file, int how) { errno = ENOSYS; return -1; }");
}

#[cfg(target_os = "linux")]
#[test]
fn writers_are_kept_apart_where_each_node_grants_its_own_file_lock() {
    assert_a_lease_keeps_writers_apart("int flock(int file, int how) { return 0; }");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_system_that_cannot_sync_stores_results_but_a_failed_sync_is_an_error() {
    // The series is large enough to be synced while it is written.
    let dir = TestDir::with("model = 'sir'\nreplicas = 900\nparams.p_infect = 0.1\noutput.series = true");
    let failing = |error| {
        format!("int fsync(int f) {{ errno = {error}; return -1; }}\nint fdatasync(int f) {{ return fsync(f); }}")
    };
    let epigrid = with_system_calls(&dir, &failing("ENOTSUP"));
    for args in ["run e.toml --out r", "export r --out copy", "report r"] {
        succeeds(&mut epigrid(args));
    }
    dir.assert_same_tables("r", "copy");
    for functions in [failing("EIO"), "int fdatasync(int f) { errno = EIO; return -1; }".into()] {
        let output = with_system_calls(&dir, &functions)("run e.toml --out failed").output().unwrap();
        assert_exit(&output, 1, "cannot write");
    }
}
