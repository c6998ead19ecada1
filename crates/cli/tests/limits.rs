//! The command keeps within the cores and the memory that its process is given.
#![cfg(target_os = "linux")]

mod common;

use std::process::Command;

use common::{EPIGRID, TestDir, assert_exit, succeeds};

/// Runs the command in a shell, after `prefix`.
fn after(prefix: &str, dir: &TestDir, args: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", &format!("{prefix} \"$0\" {args}"), EPIGRID]).current_dir(dir.path(""));
    command
}

fn threads_of(command: &mut Command) -> u64 {
    serde_json::from_str::<serde_json::Value>(&succeeds(command)).unwrap()["threads"].as_u64().unwrap()
}

#[test]
fn a_task_that_is_bound_to_one_core_starts_one_thread_whatever_the_node_has() {
    let dir = TestDir::with("model = 'sir'");
    let own_core = "taskset -c $(grep -oP 'Cpus_allowed_list:\\s*\\K\\d+' /proc/self/status)";
    for variable in ["SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK"] {
        assert_eq!(threads_of(after(own_core, &dir, "run e.toml --dry-run --json").env(variable, "64")), 1);
    }
    assert_eq!(threads_of(&mut after(own_core, &dir, "run e.toml --threads 1000 --json")), 64);
}

#[test]
fn under_a_ulimit_a_run_either_fits_or_is_refused() {
    let dir = TestDir::with("model = 'town'\nreplicas = 2\nmax_steps = 2");
    for limit in ["-v 700000", "-v 1300000", "-v 2000000", "-d 700000"] {
        let run = |size: u32| {
            let args = format!("run e.toml --out r --force --threads 2 --set size={size}");
            after(&format!("ulimit {limit};"), &dir, &args).output().unwrap()
        };
        assert_exit(&run(64), 0, "");
        assert_exit(&run(60_000), 2, "of memory, and only");
        for size in [4000, 8000] {
            assert!(matches!(run(size).status.code(), Some(0 | 2)), "{limit} at {size}");
        }
    }
}
