//! The runner's statistics, on a model whose answers are known.

use std::{f64::consts::PI, fs, sync::Arc};

use epigrid_core::{
    Actions, Backend, Column, ColumnType, Domain, Model, Param, ParamError, Params, Point, Schema, Seed, Simulation,
    State, Tally, Value, ndarray::ArrayViewMut2,
};
use epigrid_experiment::Loader;
use epigrid_runner::{Error, Format, Outcome, Runner, Table};
use tempfile::{TempDir, tempdir};

/// Runs of no steps that report Ishigami's function of `x1` to `x3`, and `level` plus noise that partly follows the seed.
struct Formula(Arc<Schema>);

#[derive(Clone)]
struct Evaluation(Params, Seed);

impl Model for Formula {
    fn schema(&self) -> &Arc<Schema> {
        &self.0
    }

    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError> {
        Ok(Box::new(Evaluation(params.clone(), Seed(0))))
    }
}

impl Point for Evaluation {
    fn memory(&self, _: Backend, _: u64) -> u64 {
        1 << 20
    }

    fn simulation(&self, _: Backend) -> Box<dyn Simulation> {
        Box::new(self.clone())
    }
}

impl Simulation for Evaluation {
    fn reset(&mut self, seed: Seed, _: &mut Tally) {
        self.1 = seed;
    }

    fn step(&mut self, _: u64, _: &Actions, _: &mut Tally) {}
    fn set(&mut self, _: &Params) {}
    fn paint(&self, _: (usize, usize), _: ArrayViewMut2<'_, u8>) {}

    fn run_outputs(&self, row: &mut Vec<Value>) {
        let [x1, x2, x3, level] = ["x1", "x2", "x3", "level"].map(|name| self.0.real(name));
        let noise = |place| self.1.site(0, 0).sequence(place).uniform() - 0.5;
        row.push((libm::sin(x1) * (1.0 + 0.1 * x3.powi(4)) + 7.0 * libm::sin(x2).powi(2)).into());
        row.push((level + level * (2.0 * noise(0) + 0.5 * noise(level as u32)) / 2.0).into());
    }
}

fn runner() -> (Loader, Runner) {
    let mut schema = Schema::new("formula", "");
    schema.params.extend(["x1", "x2", "x3", "level"].map(|name| Param::new(name, Domain::Real(-9.0, 9.0), 1.0, "")));
    schema.states.push(State::inactive("idle"));
    schema.run_outputs = ["ishigami", "noisy"].map(|name| Column::new(name, ColumnType::Real, "")).to_vec();
    let loader = Loader::built_in().with_model(Arc::new(Formula(Arc::new(schema))));
    (loader.clone(), Runner::new(loader))
}

fn run(text: &str) -> (Outcome, TempDir) {
    let ((loader, runner), folder) = (runner(), tempdir().unwrap());
    (runner.run(&loader.text("test", text).unwrap(), folder.path()).unwrap(), folder)
}

fn numbers(table: &Table, name: &str) -> Vec<f64> {
    table.rows.iter().map(|row| table.get(row, name).number().unwrap()).collect()
}

/// The variance parts are those of Ishigami and Homma (1990), for a = 7 and b = 0.1.
#[test]
fn sobol_indices_of_the_ishigami_function_are_found() {
    let range = format!("{{ from = {}, to = {PI} }}", -PI);
    let (mut outcome, _folder) = run(&format!(
        "model = 'formula'\ndesign = {{ kind = 'saltelli', samples = 4096 }}\nsweep = {{ x1 = {range}, level = [1, 2], x2 = {range}, x3 = {range} }}"
    ));
    let out = tempdir().unwrap();
    outcome.results.export(out.path(), Format::Csv).unwrap();
    let csv = fs::read_to_string(out.path().join("sensitivity.csv")).unwrap();
    assert!(
        csv.starts_with("level,output,parameter,s1,st,s1_low,s1_high,st_low,st_high,samples\n")
            && csv.contains("\n1.0,steps,x1,,,,,,,")
    );

    let (v1, v2, v13) = ((1.0 + 0.1 * PI.powi(4) / 5.0).powi(2) / 2.0, 49.0 / 8.0, 0.08 * PI.powi(8) / 225.0);
    for (parameter, first, total) in [("x1", v1, v1 + v13), ("x2", v2, v2), ("x3", 0.0, v13)] {
        let line = csv.lines().find_map(|line| line.strip_prefix(&format!("2.0,ishigami,{parameter},"))).unwrap();
        println!("{parameter}: {line}");
        let found: Vec<f64> = line.split(',').map(|number| number.parse().unwrap()).collect();
        for (estimate, interval, part) in [(found[0], &found[2..4], first), (found[1], &found[4..6], total)] {
            let exact = part / (v1 + v2 + v13);
            assert!(
                (estimate - exact).abs() < 0.02
                    && interval[0] < exact
                    && exact < interval[1]
                    && interval[1] - interval[0] < 0.12,
                "{parameter}: {line}"
            );
        }
    }
}

/// Over 1000 independent experiments, 95 % intervals miss 50 times, give or take 7. The limits are four times that.
#[test]
fn intervals_of_effects_cover_the_truth_as_often_as_they_say() {
    const EXPERIMENTS: usize = 1000;
    for paired in [false, true] {
        let (mut misses, mut width) = ([0; 2], 0.0);
        for seed in 0..EXPERIMENTS {
            let (_, folder) = run(&format!(
                "model = 'formula'\nseed = {seed}\nreplicas = 12\npaired = {paired}\nsweep.level = [4, 3]"
            ));
            let (_, effects) = runner().1.compare(folder.path(), ("level", "4"), 1).unwrap();
            let row = effects.rows.iter().find(|row| *effects.get(row, "output") == "noisy".into()).unwrap();
            let end = |name: &str, end| effects.get(row, &format!("{name}_{end}")).number().unwrap();
            for (misses, (name, truth)) in misses.iter_mut().zip([("difference", -1.0), ("relative", -0.25)]) {
                *misses += usize::from(!(end(name, "low")..end(name, "high")).contains(&truth));
            }
            width += (end("difference", "high") - end("difference", "low")) / EXPERIMENTS as f64;
        }
        assert!(misses.iter().all(|misses| (22..=78).contains(misses)), "paired {paired}: {misses:?}");
        assert_eq!(width < 1.0, paired, "{width}");
    }
}

#[test]
fn adaptive_points_stop_at_the_first_checkpoint_that_is_precise_enough() {
    let sweep = "sweep.level = [0, 1, 2, 9]";
    let (mut outcome, _folder) =
        run(&format!("model = 'formula'\nreplicas = {{ min = 15, max = 1000, of = 'noisy', within = 0.05 }}\n{sweep}"));
    let summary = outcome.results.summary(9).unwrap();
    let (replicas, errors) = (numbers(&summary, "replicas"), numbers(&summary, "noisy_se"));
    assert_eq!(numbers(&summary, "converged"), [1.0, 1.0, 1.0, 0.0]);
    assert_eq!((replicas[0], replicas[3], outcome.results.status().points_not_converged), (15.0, 1000.0, 1));
    for point in [1, 2] {
        // A checkpoint is a quarter beyond the last, so the interval is at most about an eighth narrower than asked.
        assert!((0.042..=0.05).contains(&(1.96 * errors[point])), "{replicas:?} {errors:?}");
    }
}

#[test]
fn a_streak_of_fizzles_is_no_convergence() {
    for of in ["attack_rate", "major"] {
        let (outcome, _folder) = run(&format!(
            "model = 'sir'\nparams.p_infect = 0\nreplicas = {{ min = 20, max = 5000, of = '{of}', within = 0.01 }}"
        ));
        assert_eq!(outcome.results.status().runs, 363, "the first checkpoint at which 3 / n is within 0.01");
    }
}

#[test]
fn runs_that_do_not_all_fit_are_fewer_at_once_and_one_that_does_not_is_refused() {
    let ((loader, runner), folder) = (runner(), tempdir().unwrap());
    let forecast = |memory: &str| {
        let mut resources = epigrid_runner::Resources::detect();
        (resources.threads, resources.memory) = (8.try_into().unwrap(), memory.parse().unwrap());
        runner.clone().resources(resources).forecast(&loader.model("formula").unwrap(), folder.path())
    };
    assert_eq!(["3.5M", "1G"].map(|memory| forecast(memory).unwrap().runs_at_once), [3, 8]);
    assert!(
        matches!(forecast("900K"), Err(Error::Refused(message)) if message.contains("1.0 MiB") && message.contains("900.0 KiB"))
    );
}
