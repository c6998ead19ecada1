//! Runs the real binary in a temporary folder. Each test file uses only some of these helpers.
#![allow(dead_code)]

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use epigrid_core::{ColumnType, Value};

pub const EPIGRID: &str = env!("CARGO_BIN_EXE_epigrid");

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn fixture(folder: &str) -> PathBuf {
    repository().join("crates/cli/tests/fixtures").join(folder)
}

/// The name, type and values of each column.
#[derive(Debug, PartialEq)]
pub struct Table(Vec<(String, ColumnType, Vec<Value>)>);

impl Table {
    pub fn names(&self) -> Vec<&str> {
        self.0.iter().map(|(name, ..)| name.as_str()).collect()
    }

    pub fn height(&self) -> usize {
        self.0[0].2.len()
    }

    #[track_caller]
    pub fn column(&self, name: &str) -> (ColumnType, &[Value]) {
        let (_, kind, values) = self.0.iter().find(|(own, ..)| own == name).expect(name);
        (*kind, values)
    }

    /// The rows whose value in column `name` satisfies `is_chosen`.
    pub fn filter(&self, name: &str, is_chosen: impl Fn(&Value) -> bool) -> Self {
        let chosen = |values: &[Value]| {
            let rows = values.iter().zip(self.column(name).1);
            rows.filter(|(_, key)| is_chosen(key)).map(|(value, _)| value.clone()).collect()
        };
        Self(self.0.iter().map(|(name, kind, values)| (name.clone(), *kind, chosen(values))).collect())
    }
}

/// A temporary working directory in which to run the command.
pub struct TestDir(tempfile::TempDir);

impl TestDir {
    /// A folder with this experiment as `e.toml`.
    pub fn with(experiment: &str) -> Self {
        let dir = Self(tempfile::tempdir().unwrap());
        dir.write("e.toml", experiment);
        dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Copies in a folder that a release wrote.
    pub fn copy_fixture(&self, folder: &str) {
        self.copy_over(fixture(folder).to_str().unwrap(), folder);
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The command with these arguments, which are split at spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(EPIGRID);
        command.args(args.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub fn spawn(&self, args: &str) -> Child {
        self.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Runs a command that must succeed, and returns its standard output.
    #[track_caller]
    pub fn ok(&self, args: &str) -> String {
        succeeds(&mut self.command(args))
    }

    #[track_caller]
    pub fn json(&self, args: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(&format!("{args} --json"))).unwrap()
    }

    /// Fails unless the command ends with this status, and a message that contains `expected`.
    #[track_caller]
    pub fn fails(&self, args: &str, status: i32, expected: &str) {
        assert_exit(&self.command(args).output().unwrap(), status, expected);
    }

    pub fn table(&self, name: &str) -> Table {
        let columns = epigrid_runner::internal::read_parquet(&fs::read(self.path(name)).unwrap(), usize::MAX).unwrap();
        let values = |values: &epigrid_core::ColumnValues| (0..values.len()).map(|row| values.get(row)).collect();
        Table(columns.iter().map(|(name, column)| (name.clone(), column.kind(), values(column))).collect())
    }

    /// The bytes of every file under a folder, by name.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.path(folder)]);
        while let Some(next) = folders.pop() {
            for path in fs::read_dir(next).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                } else {
                    let name = path.strip_prefix(self.path(folder)).unwrap().display().to_string();
                    let name = name.replace(std::path::MAIN_SEPARATOR, "/");
                    files.insert(name, fs::read(path).unwrap());
                }
            }
        }
        files
    }

    /// Fails unless two folders have the same tables, to the byte.
    #[track_caller]
    pub fn assert_same_tables(&self, one: &str, other: &str) {
        let tables = |folder| {
            self.files(folder).into_iter().filter(|(name, _)| name.ends_with(".parquet") && !name.starts_with("shard-"))
        };
        assert!(tables(one).count() >= 2 && tables(one).eq(tables(other)), "the tables of {one} and {other} differ");
    }

    /// Fails unless two folders have tables of the same names, types and values, whichever release encoded them.
    #[track_caller]
    pub fn assert_same_values(&self, one: &str, other: &str) {
        self.assert_same_values_except(one, other, |_, _| false);
    }

    /// Like [`Self::assert_same_values`], without the columns that `is_exempt` picks by table and name.
    #[track_caller]
    pub fn assert_same_values_except(&self, one: &str, other: &str, is_exempt: impl Fn(&str, &str) -> bool) {
        let names = |folder| {
            self.files(folder).into_keys().filter(|name| name.ends_with(".parquet") && !name.starts_with("shard-"))
        };
        assert!(names(one).count() >= 2 && names(one).eq(names(other)), "{one} and {other} have other tables");
        for name in names(one) {
            let [old, new] = [one, other].map(|folder| self.table(&format!("{folder}/{name}")));
            // Later releases may add columns.
            for (column, kind, values) in old.0.iter().filter(|(column, ..)| !is_exempt(&name, column)) {
                // Release 0.1 approximated Student's quantile, so its intervals differ from the sixth digit on.
                let is_interval = name == "effects.parquet" && (column.ends_with("_low") || column.ends_with("_high"));
                let is_close = |a: f64, b: f64| is_interval && (a - b).abs() <= 1e-5 * a.abs();
                let agree = |(a, b): (&Value, &Value)| {
                    a == b || a.number().zip(b.number()).is_some_and(|(a, b)| is_close(a, b))
                };
                let (new_kind, new_values) = new.column(column);
                assert!((*kind, values.len()) == (new_kind, new_values.len()), "{one}/{name}: {column}");
                assert!(values.iter().zip(new_values).all(agree), "{one}/{name}: {column}");
            }
        }
    }

    /// Copies a folder's files over those of another, as `cp -r` does.
    pub fn copy_over(&self, from: &str, to: &str) {
        self.files(from).into_iter().for_each(|(name, bytes)| self.write(&format!("{to}/{name}"), bytes));
    }

    /// The private files that hold a folder's runs.
    pub fn parts(&self, folder: &str) -> Vec<PathBuf> {
        let paths =
            fs::read_dir(self.path(folder).join(".epigrid")).into_iter().flatten().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "part")).collect()
    }
}

#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn assert_exit(output: &Output, status: i32, expected: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && message.contains(expected), "{}: {message}", output.status);
}

/// A column as numbers, with NaN for null.
#[track_caller]
pub fn numbers(table: &Table, name: &str) -> Vec<f64> {
    table.column(name).1.iter().map(|value| value.number().unwrap_or(f64::NAN)).collect()
}

#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn signal(child: &Child, name: &str) {
    succeeds(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]));
}
