//! `epigrid slurm`: prints or submits a job array with a task for each unfinished shard, and a job that merges them.

mod array;
mod script;

use std::{
    env, fs,
    io::Write,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
};

use array::{Array, DEFAULT_MAX_ARRAY_SIZE, max_array_size};
use clap::Args;
use epigrid_experiment::{Experiment, internal};
use epigrid_runner::{Bytes, Resources, Runner, Shard};
use script::{Script, quote_directive, refuse_owned_option};
use serde_json::json;

use crate::{
    context::Context,
    error::{Error, Result},
    options::{Overrides, default_out},
    print::{self, counted, say, warn},
};

#[derive(Args)]
pub struct SlurmArgs {
    /// The experiment file. Jobs read it when they start, so do not edit it until then
    file: PathBuf,

    /// How many tasks to share the runs among
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Shard::MOST)))]
    shards: u32,

    /// The results folder, which every node must see [default: results/<file name>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    overrides: Overrides,

    /// Submit the array, and a job that merges the shards after it
    #[arg(long)]
    submit: bool,

    /// The most tasks that run at the same time
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    throttle: Option<u32>,

    /// Each task's time limit, such as 2:00:00
    #[arg(long, help_heading = "Each job")]
    time: Option<String>,

    /// Each task's memory, such as 4G
    #[arg(long, help_heading = "Each job")]
    mem: Option<String>,

    /// Each task's cores
    #[arg(long, value_name = "N", help_heading = "Each job", value_parser = clap::value_parser!(u16).range(1..))]
    cpus: Option<u16>,

    /// The partition to run in
    #[arg(long, value_name = "NAME", help_heading = "Each job")]
    partition: Option<String>,

    /// The account to charge
    #[arg(long, value_name = "NAME", help_heading = "Each job")]
    account: Option<String>,

    /// Any other option of sbatch, such as --qos=long. May be repeated
    #[arg(long, value_name = "ARG", help_heading = "Each job", allow_hyphen_values = true)]
    sbatch: Vec<String>,
}

pub fn slurm(args: &SlurmArgs, context: &Context) -> Result {
    let experiment = args.overrides.apply_to(&context.loader).file(&args.file)?;
    internal::warnings(&experiment).into_iter().for_each(warn);
    let out = args.out.clone().unwrap_or_else(|| default_out(&args.file));
    let (tasks, merge) = scripts(args, &out, &context.launcher)?;
    let unfinished = unfinished_shards(args, &experiment, &out, context)?;
    let script_of = |array: &Array| tasks.clone().sharded(args.shards, array.offset).with(array.option(args.throttle));
    let mut object = json!({ "shards": args.shards, "unfinished": unfinished });

    if !args.submit {
        let array = Array::split(&unfinished, u32::MAX).first().map(|array| script_of(array).text());
        say(match array {
            Some(_) => format!("Once this has run, join the shards with: {}", merge.command()),
            None => "Every shard is finished, so this script only merges them.".into(),
        });
        if unfinished.last() >= Some(&DEFAULT_MAX_ARRAY_SIZE) {
            warn(format_args!(
                "Slurm refuses this array unless its `MaxArraySize` is above the default of {DEFAULT_MAX_ARRAY_SIZE}; \
                 `--submit` splits it into arrays that fit"
            ));
        }
        let script = array.unwrap_or_else(|| merge.text());
        object["script"] = script.as_str().into();
        return context.print(&object, script.trim_end());
    }

    let logs = out.join(epigrid_runner::internal::SLURM_LOGS);
    fs::create_dir_all(&logs).map_err(|error| Error::cannot_write(&logs, &error))?;
    let mut array_jobs = Vec::new();
    for array in Array::split(&unfinished, max_array_size()) {
        // A throttle applies to each array by itself, so throttled arrays run one after another.
        let earlier = if args.throttle.is_some() { &array_jobs[..] } else { &[] };
        let job = submit(&after(script_of(&array), earlier).text(), &logs)?;
        say(format_args!(
            "Submitted job {job}, for {} of {}.",
            counted(array.indices.len() as u64, "shard"),
            args.shards
        ));
        array_jobs.push(job);
    }
    let merge_job = submit(&after(merge, &array_jobs).text(), &logs)?;
    let (out, logs) = (out.display(), logs.display());
    say(format_args!("Submitted job {merge_job}, which merges the shards into {out}. Logs go to {logs}."));
    (object["array_job"], object["merge_job"]) = (array_jobs.first().cloned().into(), merge_job.into());
    object["array_jobs"] = array_jobs.into();
    Ok(if context.json { print::json(&object) } else { Ok(()) }?)
}

/// Makes a script wait until these jobs have ended. With `afterok`, a failed task would leave it waiting for ever.
fn after(script: Script, jobs: &[String]) -> Script {
    if jobs.is_empty() { script } else { script.with(format!("--dependency=afterany:{}", jobs.join(":"))) }
}

/// Builds the scripts of the job array (without its `--array` and `--shard` options) and of the merge job.
fn scripts(args: &SlurmArgs, out: &Path, launcher: &[String]) -> Result<(Script, Script)> {
    args.sbatch.iter().try_for_each(|option| refuse_owned_option(option))?;
    let named = [("time", &args.time), ("mem", &args.mem), ("partition", &args.partition), ("account", &args.account)];
    let given = named.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)));
    let options =
        given.chain(args.sbatch.iter().cloned()).map(|option| quote_directive(&option)).collect::<Result<Vec<_>>>()?;

    let absolute = |path: std::io::Result<PathBuf>| {
        let path = path.map_err(|error| Error::Failed(format!("cannot tell a path: {error}")))?;
        path.to_str()
            .map(String::from)
            .ok_or_else(|| Error::BadInput(format!("{} is not valid UTF-8, so no script can name it", path.display())))
    };
    let here = absolute(env::current_dir())?;
    let program = if launcher.is_empty() { vec![absolute(env::current_exe())?] } else { launcher.to_vec() };
    let program = || program.iter().map(String::as_str);
    let (file, out) = (absolute(path::absolute(&args.file))?, absolute(path::absolute(out))?);

    let settings: Vec<_> = args.overrides.set.iter().map(|setting| format!("--set={setting}")).collect();
    let run = program().chain(["run", &file, "--out", &out]).chain(settings.iter().map(String::as_str));
    let array = Script::new("epigrid", &here, run);
    let array = args.cpus.iter().fold(array, |array, cpus| array.with(format!("--cpus-per-task={cpus}")));
    let shard_folders = format!("shard-*-of-{}", args.shards);
    let merge =
        Script::new("epigrid-merge", &here, program().chain(["merge", "--out", &out])).with_glob(&out, &shard_folders);
    Ok((options.iter().cloned().fold(array, Script::with), options.into_iter().fold(merge, Script::with)))
}

/// Lists the shards that have work left. It makes the jobs' own checks, so an error shows before hours in the queue.
fn unfinished_shards(args: &SlurmArgs, experiment: &Experiment, out: &Path, context: &Context) -> Result<Vec<u32>> {
    // Check against `--mem`, since the nodes' memory may differ from this machine's. Slurm reads a bare number as MiB.
    let mut resources = Resources::detect();
    let asked = args.mem.as_ref().and_then(|mem| mem.parse().or_else(|_| format!("{mem}M").parse()).ok());
    resources.memory = asked.unwrap_or(Bytes(u64::MAX));
    let runner = Runner::new(context.loader.clone()).resources(resources);
    let runs_in_parent = runner.forecast(experiment, out)?.runs_done;
    let (mut unfinished, mut runs_in_shards) = (Vec::new(), 0);
    for shard in Shard::all(args.shards) {
        let is_started = epigrid_runner::internal::is_started(&out.join(shard.folder_name()))?;
        let forecast = is_started.then(|| runner.clone().shard(Some(shard)).forecast(experiment, out)).transpose()?;
        runs_in_shards += forecast.as_ref().map_or(0, |forecast| forecast.runs_done);
        if forecast.is_none_or(|forecast| forecast.is_unfinished) {
            unfinished.push(shard.index());
        }
    }
    if runs_in_parent > runs_in_shards {
        let (out, runs) = (out.display(), counted(runs_in_parent - runs_in_shards, "run"));
        warn(format_args!("{out} has {runs} that the shards lack and will make again; `epigrid run` builds on them"));
    }
    Ok(unfinished)
}

/// Runs `sbatch` on a script and returns the job's id. Slurm writes the job's output to the working directory, `logs`.
fn submit(script: &str, logs: &Path) -> Result<String> {
    let failed = |error| Error::Failed(format!("cannot run `sbatch`: {error}"));
    let mut sbatch = Command::new("sbatch")
        .arg("--parsable")
        // This variable would override the script's own `--array`.
        .env_remove("SBATCH_ARRAY_INX")
        .current_dir(logs)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    // A failed write means that `sbatch` has failed, and it prints the reason itself.
    _ = sbatch.stdin.take().map(|mut stdin| stdin.write_all(script.as_bytes()));
    let output = sbatch.wait_with_output().map_err(failed)?;
    // The last line is the job's id, followed on some sites by `;` and the cluster's name.
    let printed = String::from_utf8_lossy(&output.stdout);
    match printed.lines().next_back().and_then(|line| line.trim().split(';').next()) {
        Some(job) if output.status.success() && job.parse::<u64>().is_ok() => Ok(job.into()),
        _ => Err(Error::Failed(format!("`sbatch` did not accept the job ({})", output.status))),
    }
}
