//! What the runner does for a model that changes between releases, or that takes a whole batch at once.

use std::{
    collections::VecDeque,
    fs,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use epigrid_core::{
    Actions, Backend, Column, ColumnType, Model, ParamError, Params, Point, Schema, Seed, Simulation, State, Tally,
    Value, ndarray::ArrayViewMut2,
};
use epigrid_experiment::Loader;
use epigrid_runner::{Error, Outcome, Resources, Runner, internal::read_parquet};
use tempfile::tempdir;

/// A case that lasts a number of steps which follows from the seed and the stream's version.
#[derive(Clone)]
struct Countdown {
    schema: Arc<Schema>,
    keeps_first_stream: bool,
    /// The runs whose length was worked out with their batch's.
    batched: Arc<AtomicUsize>,
    lengths: VecDeque<(Seed, u64)>,
    length: u64,
    step_time: Duration,
}

impl Countdown {
    fn new(stream_version: u32, has_label: bool) -> Self {
        let mut schema = Schema::new("countdown", "");
        (schema.stream_version, schema.states) = (stream_version, vec![State::active("ill")]);
        let label = has_label.then(|| Column::new("label", ColumnType::Text, ""));
        schema.run_outputs.extend(label);
        schema.step_outputs.extend(has_label.then(|| Column::new("left", ColumnType::Int, "")));
        Self {
            schema: schema.into(),
            keeps_first_stream: false,
            batched: Arc::default(),
            lengths: VecDeque::new(),
            length: 0,
            step_time: Duration::ZERO,
        }
    }

    fn length_of(&self, seed: Seed) -> u64 {
        100 * u64::from(self.schema.stream_version) + seed.0 % 50
    }

    fn tally(&self, step: u64, tally: &mut Tally) {
        tally.counts[0] = u64::from(step < self.length);
        tally.outputs.fill((self.length - step).into());
    }

    fn run(&self, text: &str, folder: &Path) -> Result<Outcome, Error> {
        let (loader, mut resources) = (Loader::built_in().with_model(Arc::new(self.clone())), Resources::detect());
        resources.threads = 1.try_into().unwrap();
        let experiment = loader.text("test", &format!("model = 'countdown'\n{text}"))?;
        Runner::new(loader).resources(resources).run(&experiment, folder)
    }
}

impl Model for Countdown {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn with_stream(&self, version: u32) -> Option<Arc<dyn Model>> {
        (self.keeps_first_stream && version == 1).then(|| Arc::new(Self::new(1, false)) as _)
    }

    fn prepare(&self, _: &Params) -> Result<Box<dyn Point>, ParamError> {
        Ok(Box::new(self.clone()))
    }
}

impl Point for Countdown {
    fn memory(&self, _: Backend, _: u64) -> u64 {
        1
    }

    fn simulation(&self, _: Backend) -> Box<dyn Simulation> {
        Box::new(self.clone())
    }
}

impl Simulation for Countdown {
    fn begin_batch(&mut self, seeds: &[Seed], _: u64) {
        self.lengths = seeds.iter().map(|&seed| (seed, self.length_of(seed))).collect();
    }

    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        self.length = self.lengths.pop_front().map_or(self.length_of(seed), |(announced, length)| {
            assert_eq!(announced.0, seed.0, "runs come in the order in which they were announced");
            self.batched.fetch_add(1, Ordering::Relaxed);
            length
        });
        self.tally(0, tally);
    }

    fn step(&mut self, step: u64, _: &Actions, tally: &mut Tally) {
        thread::sleep(self.step_time);
        self.tally(step, tally);
    }

    fn set(&mut self, _: &Params) {}
    fn paint(&self, _: (usize, usize), _: ArrayViewMut2<'_, u8>) {}

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.extend(self.schema.run_outputs.iter().map(|_| Value::from(["even", "odd"][self.length as usize % 2])));
    }
}

fn column(folder: &Path, table: &str, name: &str) -> Vec<Value> {
    let columns = read_parquet(&fs::read(folder.join(table)).unwrap(), usize::MAX).unwrap();
    let (_, values) = columns.into_iter().find(|(own, _)| own == name).expect(name);
    (0..values.len()).map(|row| values.get(row)).collect()
}

#[test]
fn a_model_is_offered_every_batch_that_no_intervention_can_change() {
    for (interventions, batched) in
        [("", 2000), ("interventions.visit = { start_step = 3, duration = 1, infect = 1 }", 0)]
    {
        let (model, folder) = (Countdown::new(1, false), tempdir().unwrap());
        let outcome =
            model.run(&format!("replicas = 1000\nsweep.size = [1, 2]\n{interventions}"), folder.path()).unwrap();
        assert_eq!((outcome.runs_new, model.batched.load(Ordering::Relaxed)), (2000, batched));
    }
}

#[test]
fn an_output_that_a_later_release_adds_is_null_in_the_earlier_runs() {
    let (folder, text) = (tempdir().unwrap(), |replicas| format!("replicas = {replicas}\noutput.series = true"));
    Countdown::new(1, false).run(&text(2), folder.path()).unwrap();
    let earlier_rows = column(folder.path(), "series/part-00000.parquet", "step").len();
    assert_eq!(Countdown::new(1, true).run(&text(4), folder.path()).unwrap().runs_new, 2);

    let [steps, labels] = ["steps", "label"].map(|name| column(folder.path(), "runs.parquet", name));
    let steps: Vec<_> = steps.iter().map(|steps| steps.number().unwrap()).collect();
    let label = |run: usize| Value::from(["even", "odd"][steps[run] as usize % 2]);
    assert_eq!(labels, [Value::Null, Value::Null, label(2), label(3)]);
    let left = column(folder.path(), "series/part-00000.parquet", "left");
    assert_eq!(left.iter().position(|left| *left != Value::Null), Some(earlier_rows));
    assert_eq!(column(folder.path(), "curves.parquet", "left_mean")[0], Value::Real(steps[2].midpoint(steps[3])));
}

#[test]
fn a_folder_is_extended_with_the_stream_that_wrote_it() {
    let (folder, fresh) = (tempdir().unwrap(), tempdir().unwrap());
    let hundreds = |folder: &Path| -> Vec<_> {
        column(folder, "runs.parquet", "steps").iter().map(|steps| steps.number().unwrap() as u32 / 100).collect()
    };
    Countdown::new(1, false).run("replicas = 2", folder.path()).unwrap();

    let forgetful = Countdown::new(2, false);
    assert!(forgetful.run("replicas = 3", folder.path()).err().unwrap().to_string().contains("`stream_version` 1"));
    let reader = Runner::new(Loader::built_in().with_model(Arc::new(forgetful.clone())));
    assert!(reader.open(folder.path()).unwrap().status().complete, "its runs can still be read");

    let later = Countdown { keeps_first_stream: true, ..forgetful };
    let mut outcome = later.run("replicas = 3", folder.path()).unwrap();
    assert_eq!((outcome.runs_new, hundreds(folder.path())), (1, vec![1, 1, 1]));
    assert_eq!(outcome.results.find_run(0, 0).unwrap().0.scenario().schema().stream_version, 1);
    later.run("replicas = 3", fresh.path()).unwrap();
    assert_eq!(hundreds(fresh.path()), [2, 2, 2]);
}

/// A step takes a millisecond, so that at 10^8 steps a run looks endless once it is past a few hundred.
#[test]
fn a_run_that_gives_way_ends_with_the_rows_that_it_would_have_had() {
    let text =
        |replicas| format!("replicas = {replicas}\nmax_steps = 1e8\nsweep.size = [1, 2, 3]\noutput.series = true");
    for replicas in ["1", "{ min = 1, max = 2, of = 'steps', within = 1e-9 }"] {
        let (quick, slow) = (tempdir().unwrap(), tempdir().unwrap());
        Countdown::new(5, true).run(&text(replicas), quick.path()).unwrap();
        let model = Countdown { step_time: Duration::from_millis(1), ..Countdown::new(5, true) };
        model.run(&text(replicas), slow.path()).unwrap();
        for table in ["runs.parquet", "summary.parquet", "curves.parquet", "series/part-00000.parquet"] {
            assert!(
                fs::read(quick.path().join(table)).unwrap() == fs::read(slow.path().join(table)).unwrap(),
                "{table}"
            );
        }
    }
}
