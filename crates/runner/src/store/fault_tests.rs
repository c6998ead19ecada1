//! Makes each write, sync, rename and removal of the store fail in turn, and resumes.

use std::{cell::Cell, collections::BTreeMap, fs, io, path::Path};

use epigrid_experiment::Loader;

use super::{Batch, Parts, Runs};
use crate::{Error, Runner, watch::Watch};

thread_local! {
    /// How many more changes succeed on this thread before all fail, as on a full disk or in a killed process.
    static CHANGES_LEFT: Cell<u64> = const { Cell::new(u64::MAX) };
}

pub fn inject_fault() -> io::Result<()> {
    let left = CHANGES_LEFT.get().checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
    CHANGES_LEFT.set(left);
    Ok(())
}

/// Calls `attempt` with the first change failing, then the second, and so on until none does.
fn with_each_fault(
    mut prepare: impl FnMut(&Path),
    mut attempt: impl FnMut(&Path) -> Result<(), Error>,
    mut check: impl FnMut(&Path),
) {
    for changes in 0.. {
        let folder = tempfile::tempdir().unwrap();
        prepare(folder.path());
        CHANGES_LEFT.set(changes);
        let outcome = attempt(folder.path());
        CHANGES_LEFT.set(u64::MAX);
        check(folder.path());
        match outcome {
            Ok(()) => return assert!(changes > 10, "the attempt made hardly any change"),
            Err(error) => assert!(matches!(error, Error::Io { .. }), "after {changes} changes: {error}"),
        }
    }
}

fn public_files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let paths = [folder.to_owned(), folder.join("series")]
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten()
        .map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.is_file())
        .map(|path| (path.strip_prefix(folder).unwrap().display().to_string(), fs::read(path).unwrap()))
        .collect()
}

const FIRST: &str =
    "model = 'sir'\nreplicas = 3\nmax_steps = 9\nparams.size = 12\nsweep.p_infect = [0.01, 0.3]\noutput.series = true";

fn run(text: &str, force: bool, folder: &Path) -> Result<(), Error> {
    Runner::new(Loader::built_in()).force(force).run(&Loader::built_in().text("test", text)?, folder).map(drop)
}

/// After `earlier`, a run of `text` that fails anywhere and is repeated leaves the files of one that did not fail.
fn assert_survives_each_fault(earlier: Option<&str>, text: &str, force: bool) {
    let prepare = |folder: &Path| earlier.into_iter().for_each(|earlier| run(earlier, false, folder).unwrap());
    let undisturbed = tempfile::tempdir().unwrap();
    prepare(undisturbed.path());
    let before = public_files(undisturbed.path());
    run(text, force, undisturbed.path()).unwrap();
    let after = public_files(undisturbed.path());

    let check = |folder: &Path| {
        let found = public_files(folder);
        if found.get("manifest.json").is_some_and(|json| String::from_utf8_lossy(json).contains("\"complete\": true")) {
            assert!(found == before || found == after, "a folder in between calls itself complete");
        }
        // Without force first: if that is accepted, no run of the earlier experiment may be left.
        run(text, false, folder).or_else(|_| run(text, force, folder)).unwrap();
        assert!(public_files(folder) == after);
    };
    with_each_fault(prepare, |folder| run(text, force, folder), check);
}

#[test]
fn a_first_run_survives_each_fault() {
    assert_survives_each_fault(None, FIRST, false);
}

#[test]
fn an_extension_survives_each_fault() {
    let more = FIRST.replace("replicas = 3", "replicas = 4").replace("= 9", "= 30").replace("[0.01,", "[0.1, 0.01,");
    assert_survives_each_fault(Some(FIRST), &more, false);
}

#[test]
fn a_new_comment_survives_each_fault() {
    assert_survives_each_fault(Some(FIRST), &format!("# A note.\n{FIRST}"), false);
}

#[test]
fn starting_over_survives_each_fault() {
    assert_survives_each_fault(Some(FIRST), &FIRST.replace("output.series = true", "seed = 1"), true);
}

#[test]
fn a_merge_survives_each_fault() {
    let (shards, whole) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (runner, experiment) = (Runner::new(Loader::built_in()), Loader::built_in().text("test", FIRST).unwrap());
    crate::Shard::all(2)
        .for_each(|shard| drop(runner.clone().shard(Some(shard)).run(&experiment, shards.path()).unwrap()));
    run(FIRST, false, whole.path()).unwrap();
    let merge = |out: &Path| runner.merge(&[shards.path().into()], out, false).map(drop);
    with_each_fault(
        |_| (),
        merge,
        |out| {
            merge(out).unwrap();
            assert!(public_files(out) == public_files(whole.path()));
        },
    );
}

#[test]
fn compaction_survives_each_fault_with_every_run_there_once() {
    let (open, staging) = (
        |folder: &Path| Parts::open(folder, &Watch::default()).unwrap(),
        |folder: &Path| super::Staging(folder.into()),
    );
    let prepare = |folder: &Path| {
        let (mut parts, mut batch) = (open(folder), Batch::default());
        for replica in (0..20).rev() {
            batch.add_run((0, replica), 1, true, &[], 0, &[]);
            parts.commit(&mut batch, &staging(folder)).unwrap();
        }
    };
    let compact = |folder: &Path| open(folder).compact(&staging(folder), &Watch::default());
    with_each_fault(prepare, compact, |folder| {
        let mut parts = open(folder);
        let mut runs = Runs::new(&mut parts).unwrap();
        assert!(std::iter::from_fn(|| runs.next_of(0).unwrap()).map(|run| run.replica).eq(0..20));
    });
}
