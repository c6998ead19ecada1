//! Makes each write, sync, rename and removal of the store fail in turn, and resumes.

use std::{
    cell::Cell,
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use epigrid_experiment::Loader;

use crate::{Error, Runner};

thread_local! {
    /// How many more changes succeed on this thread before all fail, as on a full disk or in a killed process.
    static CHANGES_LEFT: Cell<u64> = const { Cell::new(u64::MAX) };
}

pub fn inject_fault() -> io::Result<()> {
    let left = CHANGES_LEFT.get().checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
    CHANGES_LEFT.set(left);
    Ok(())
}

/// Calls `attempt` with the first change failing, then the second, and so on until it succeeds.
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
    let entries = [folder.to_owned(), folder.join("series")].into_iter().flat_map(fs::read_dir).flatten();
    let files = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    files.map(|path| (path.strip_prefix(folder).unwrap().display().to_string(), fs::read(path).unwrap())).collect()
}

const FIRST: &str =
    "model = 'sir'\nreplicas = 3\nmax_steps = 9\nparams.size = 12\nsweep.p_infect = [0.01, 0.3]\noutput.series = true";

fn run(text: &str, force: bool, folder: &Path) -> Result<(), Error> {
    Runner::new(Loader::built_in()).force(force).run(&Loader::built_in().text("test", text)?, folder).map(drop)
}

/// Checks that a run of `text` after `earlier`, if it fails anywhere and is repeated, leaves the usual files.
fn assert_survives_each_fault(earlier: Option<&str>, text: &str, force: bool) {
    let prepare = |folder: &Path| earlier.into_iter().for_each(|earlier| run(earlier, false, folder).unwrap());
    assert_folder_survives_each_fault(&prepare, text, force);
}

fn assert_folder_survives_each_fault(prepare: &dyn Fn(&Path), text: &str, force: bool) {
    let undisturbed = tempfile::tempdir().unwrap();
    prepare(undisturbed.path());
    let before = public_files(undisturbed.path());
    // Runs that `max_steps` cut short stop counting when it is raised, so these are the ones that must never be lost.
    let died_out = |folder: &Path| {
        let status = Runner::new(Loader::built_in()).open(folder).map(|results| results.status());
        status.map_or(0, |status| status.runs - status.runs_cut_short)
    };
    let died_out_before = died_out(undisturbed.path());
    run(text, force, undisturbed.path()).unwrap();
    let after = public_files(undisturbed.path());

    let check = |folder: &Path| {
        let found = public_files(folder);
        if found.get("manifest.json").is_some_and(|json| String::from_utf8_lossy(json).contains("\"complete\": true")) {
            assert!(found == before || found == after, "a folder in between calls itself complete");
        }
        assert!(force || died_out(folder) >= died_out_before);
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
    assert_merge_survives_each_fault(shards.path(), whole.path());
}

/// A merge that fails anywhere and is repeated leaves the files of `expected`.
fn assert_merge_survives_each_fault(shards: &Path, expected: &Path) {
    let merge = |out: &Path| Runner::new(Loader::built_in()).merge(&[shards.into()], out, false).map(drop);
    with_each_fault(
        |_| (),
        merge,
        |out| {
            merge(out).unwrap();
            assert!(public_files(out) == public_files(expected));
        },
    );
}

#[test]
fn compaction_survives_each_fault() {
    let (crowded, text) = (tempfile::tempdir().unwrap(), |replicas| FIRST.replace("= 3", &format!("= {replicas}")));
    (1..16).for_each(|replicas| run(&text(replicas), false, crowded.path()).unwrap());
    assert_folder_survives_each_fault(&|folder| copy(crowded.path(), folder), &text(16), false);
    run(&text(16), false, crowded.path()).unwrap();
    let parts = fs::read_dir(crowded.path().join(".epigrid")).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(parts.filter(|path| path.extension().is_some_and(|extension| extension == "part")).count(), 1);
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/fixtures").join(name)
}

#[test]
fn changes_to_a_folder_of_format_1_survive_each_fault() {
    let released = fixture("v1-interventions");
    let text = fs::read_to_string(released.join("experiment.toml")).unwrap();
    let prepare = |folder: &Path| copy(&released, folder);
    assert_folder_survives_each_fault(&prepare, &text.replace("replicas = 2", "replicas = 3"), false);
    assert_folder_survives_each_fault(&prepare, &format!("seed = 1\n{text}"), true);

    // A new comment leaves the folder in format 1. If that is cut short, the next call migrates it.
    let noted = Loader::built_in().text("test", &format!("# A note.\n{text}")).unwrap();
    let update_comments = |folder: &Path| Runner::new(Loader::built_in()).run(&noted, folder);
    with_each_fault(
        prepare,
        |folder| update_comments(folder).map(drop),
        |folder| {
            let outcome = update_comments(folder).unwrap();
            assert!(outcome.runs_new == 0 && outcome.results.status().complete);
            assert!(public_files(folder)["experiment.toml"].starts_with(b"# A note."));
        },
    );
}

#[test]
fn a_merge_of_shards_of_format_1_survives_each_fault() {
    let whole = tempfile::tempdir().unwrap();
    Runner::new(Loader::built_in()).merge(&[fixture("v1-shards")], whole.path(), false).unwrap();
    assert_merge_survives_each_fault(&fixture("v1-shards"), whole.path());
}

#[test]
fn the_migration_of_a_calibration_survives_each_fault_and_keeps_its_runs() {
    let (released, runner) = (fixture("v1-calibration"), Runner::new(Loader::built_in()));
    let experiment = Loader::built_in().set("max_runs=150").file(&released.join("experiment.toml")).unwrap();
    let (extend, undisturbed) = (|folder: &Path| runner.calibrate(&experiment, folder), tempfile::tempdir().unwrap());
    copy(&released, undisturbed.path());
    extend(undisturbed.path()).unwrap();
    with_each_fault(
        |folder| copy(&released, folder),
        |folder| extend(folder).map(drop),
        |folder| {
            assert!(extend(folder).unwrap().status().runs_new <= 50);
            assert!(public_files(folder) == public_files(undisturbed.path()));
        },
    );
}
