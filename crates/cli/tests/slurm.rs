//! `epigrid slurm` on a real Slurm, which runs from a scratch folder and listens on 127.0.0.1.
//!
//! Its settings do without authentication and cgroups. They are for this test alone.
#![cfg(target_os = "linux")]

mod common;

use std::{
    net::{TcpListener, ToSocketAddrs},
    process::{Child, Command, Stdio},
};

use common::{TestDir, succeeds, wait_until};

struct Cluster {
    dir: TestDir,
    daemons: Vec<Child>,
}

impl Cluster {
    fn start() -> Self {
        let (dir, user) = (TestDir::with(""), succeeds(Command::new("id").arg("-un")));
        let host = succeeds(&mut Command::new("hostname"));
        let is_loopback =
            (host.trim(), 0).to_socket_addrs().is_ok_and(|mut found| found.all(|address| address.ip().is_loopback()));
        assert!(
            is_loopback,
            "the daemons would listen on the address of `{}`, which must be a loopback one",
            host.trim()
        );

        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [controller_port, node_port] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let (folder, user) = (dir.path("").display().to_string(), user.trim());
        let settings = format!(
            "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={controller_port}\nSlurmdPort={node_port}
            SlurmUser={user}\nSlurmdUser={user}\nStateSaveLocation={folder}state\nSlurmdSpoolDir={folder}spool
            SlurmctldPidFile={folder}controller.pid\nSlurmdPidFile={folder}node.pid
            SlurmctldLogFile={folder}controller.log\nSlurmdLogFile={folder}node.log\nMailProg=/bin/true\nMaxArraySize=3
            AuthType=auth/none\nCredType=cred/none\nProctrackType=proctrack/pgid\nTaskPlugin=task/none\nMpiDefault=none
            SlurmdParameters=config_overrides\nCommunicationParameters=NoInAddrAny,NoCtldInAddrAny
            SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSchedulerParameters=batch_sched_delay=0,sched_interval=1
            NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000\nPartitionName=main Nodes=ALL Default=YES State=UP"
        );
        dir.write("slurm.conf", settings.lines().map(|line| format!("{}\n", line.trim())).collect::<String>());
        ["state/.keep", "spool/.keep"].into_iter().for_each(|name| dir.write(name, ""));

        let mut cluster = Self { dir, daemons: Vec::new() };
        for daemon in ["/usr/sbin/slurmctld -D", "/usr/sbin/slurmd -D -N localhost"] {
            let started = cluster.tool(daemon).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
            cluster.daemons.push(started.expect("Debian's slurmctld, slurmd and slurm-client must be installed"));
        }
        wait_until("the node is idle", || cluster.tool("sinfo -h -o %T").output().unwrap().stdout == b"idle\n");
        cluster
    }

    fn tool(&self, line: &str) -> Command {
        let (program, args) = line.split_once(' ').unwrap();
        let mut command = Command::new(program);
        command.args(args.split(' ')).env("SLURM_CONF", self.dir.path("slurm.conf"));
        command
    }

    fn wait_for_jobs(&self) {
        wait_until("the queue is empty", || succeeds(&mut self.tool("squeue -h")).is_empty());
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        _ = self.tool("scancel --partition main").output();
        for daemon in &mut self.daemons {
            _ = daemon.kill().and_then(|()| daemon.wait());
        }
    }
}

#[test]
fn an_array_that_loses_a_task_is_submitted_again_and_equals_a_local_run() {
    const FILE: &str = "it's a \"sweep\" $HOME.toml";
    const OUT: &str = "my `results` 100%; *";
    const COMMENT: &str = r#"it's "mine" # \ $USER"#;
    let (cluster, dir) = (Cluster::start(), TestDir::with(""));
    dir.write(FILE, "model = 'sir'\nreplicas = 9000\nparams.size = 256\nsweep.p_infect = [0.07, 0.1, 0.2]\noutput.series = { replicas = 5 }");
    let submit = || -> serde_json::Value {
        let mut command = dir.command(
            "slurm --shards 3 --submit --json --cpus 1 --mem 1G --time 10 --partition main --set boundary='torus'",
        );
        command
            .args([FILE, "--out", OUT, "--sbatch", &format!("--comment={COMMENT}")])
            .env("SLURM_CONF", cluster.dir.path("slurm.conf"));
        serde_json::from_str(&succeeds(&mut command)).unwrap()
    };

    let first = submit();
    let job = first["array_job"].as_str().unwrap();
    assert_eq!(succeeds(&mut cluster.tool(&format!("squeue -h -j {job}_2 -o %k"))).trim_end(), COMMENT);
    wait_until("task 1 has stored some runs", || !dir.parts(&format!("{OUT}/shard-1-of-3")).is_empty());
    succeeds(&mut cluster.tool(&format!("scancel {job}_1")));
    cluster.wait_for_jobs();
    assert!(
        dir.read(&format!("{OUT}/slurm-logs/slurm-{}.out", first["merge_job"].as_str().unwrap()))
            .contains("unfinished: shard-1-of-3.")
    );
    assert!(dir.read(&format!("{OUT}/slurm-logs/slurm-{job}_0.out")).contains("on 1 thread "));

    let second = submit();
    assert_eq!(second["unfinished"], serde_json::json!([1]));
    cluster.wait_for_jobs();
    assert!(
        dir.read(&format!("{OUT}/slurm-logs/slurm-{}_1.out", second["array_job"].as_str().unwrap()))
            .contains("that were there")
    );
    succeeds(dir.command("run --out local --set boundary=torus").arg(FILE));
    dir.assert_same_tables(OUT, "local");
}

#[test]
fn more_shards_than_an_array_holds_are_split_throttled_and_merged_once() {
    let (cluster, dir) = (Cluster::start(), TestDir::with("model = 'sir'\nreplicas = 20\nparams.size = 16"));
    let mut command = dir.command("slurm e.toml --out r --shards 5 --throttle 1 --submit --json --sbatch=--hold");
    let printed = succeeds(command.env("SLURM_CONF", cluster.dir.path("slurm.conf")).env("SBATCH_ARRAY_INX", "0-1"));
    let jobs: serde_json::Value = serde_json::from_str(&printed).unwrap();
    let [first, second, merge] =
        [&jobs["array_jobs"][0], &jobs["array_jobs"][1], &jobs["merge_job"]].map(|id| id.as_str().unwrap());
    let queued = succeeds(&mut cluster.tool("squeue -h -S i -o %i"));
    assert_eq!(queued.lines().collect::<Vec<_>>(), [&format!("{first}_[0-2%1]"), &format!("{second}_[0-1%1]"), merge]);
    succeeds(&mut cluster.tool(&format!("scontrol release {first},{second},{merge}")));
    cluster.wait_for_jobs();
    dir.ok("run e.toml --out local");
    dir.assert_same_tables("r", "local");
}

#[test]
fn options_that_epigrid_sets_are_refused_and_a_long_array_warns() {
    let dir = TestDir::with("model = 'sir'");
    for option in ["--array=0-199%20", "--arr=1", "-a0-3", "--wrap=true"] {
        dir.fails(&format!("slurm e.toml --shards 200 --sbatch={option}"), 2, "`--sbatch` cannot pass");
    }
    assert!(
        dir.ok("slurm e.toml --shards 200 --throttle 20 --sbatch=--account=a").contains("#SBATCH --array=0-199%20\n")
    );
    dir.fails("slurm e.toml --shards 1002", 0, "`MaxArraySize`");
}
