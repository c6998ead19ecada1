//! Many endless runs of one scenario that step together, for a particle filter.
//!
//! This works if the runs share their parameters in every step, and differ only in what the model counts. One ordinary
//! [`Run`] then keeps the schedule and the forcing for all, and its own simulation never steps.

use super::{
    Run, Scenario,
    effects::Effects,
    external_changes::seed_after,
    intervention::{Rule, Start},
    measuring::finite_or_nan,
    reporting::ReportedEvents,
};
use crate::{
    Actions, Backend, Seed,
    expression::{Formula, Source},
    memo::map_repeating,
    model::JointSimulation,
};

/// A quantity that a report matches and that differs between runs.
struct Tracked {
    source: Source,
    /// It is the sum of these tallies.
    terms: Vec<Source>,
    /// Whether that sum goes over all steps so far.
    is_total: bool,
    values: Vec<f64>,
}

/// Each run has the same results as the [`Run::endless`] with its seed.
pub struct Ensemble {
    /// This run keeps the schedule and the forcing, which all runs share.
    shared_run: Run,
    runs: usize,
    simulation: Box<dyn JointSimulation>,
    tracked: Vec<Tracked>,
    /// By report and then by run.
    reported: Vec<Vec<ReportedEvents>>,
}

fn is_shared(source: &Source) -> bool {
    matches!(source, Source::Param(_) | Source::Pi | Source::Step | Source::People)
}

impl Tracked {
    fn new(source: Source, scenario: &Scenario, runs: usize) -> Option<Self> {
        let states = &scenario.schema().states;
        let (terms, is_total) = match source {
            Source::Count(_) | Source::NewInfections | Source::Output(_) => (vec![source], false),
            Source::Active => ((0..states.len()).filter(|&at| states[at].active).map(Source::Count).collect(), false),
            Source::TotalInfections => (vec![Source::NewInfections], true),
            Source::Total(output) => (vec![Source::Output(output)], true),
            _ => return None,
        };
        Some(Self { source, terms, is_total, values: vec![0.0; runs] })
    }
}

impl Scenario {
    /// Whether all runs have the same parameters and reporting noise up to this step, and no actions.
    fn is_shared_until(&self, last_step: u64) -> bool {
        let is_timed = |rule: &Rule| {
            let (_, actions) = Effects::of(self.params(), [rule].into_iter()).clipped();
            matches!(rule.start, Start::Step(_)) && rule.end_below.is_none() && actions == Actions::default()
        };
        let is_known = |(walk, &(every, _)): (usize, &(u64, f64))| {
            last_step <= every || self.past().is_some_and(|past| past.walk_normal(walk, last_step, every).is_some())
        };
        let reporting = self.reports().flat_map(|(report, _)| {
            [&report.scale, &report.background].into_iter().chain(report.noise.parameter().map(|(_, formula)| formula))
        });
        self.rules().iter().filter(|rule| rule.can_act_by(last_step)).all(is_timed)
            && self.random_walks().iter().enumerate().all(is_known)
            && self.past().is_none_or(|past| past.seeds.is_empty())
            && reporting.flat_map(Formula::sources).all(is_shared)
    }
}

impl Ensemble {
    /// Runs at step 0 that may go up to `last_step`, or `None` if they cannot step together.
    pub fn new(scenario: &Scenario, backend: Backend, seeds: &[Seed], last_step: u64) -> Option<Self> {
        let behind =
            |formula| scenario.schema().study.measures_behind(formula).into_iter().map(|measure| &measure.formula);
        let formulas = scenario.reports().flat_map(|(report, _)| behind(&report.matched).chain([&report.matched]));
        let varying =
            formulas.flat_map(Formula::sources).filter(|own| !is_shared(own) && !matches!(own, Source::Measure(_)));
        let mut tracked: Vec<Tracked> = Vec::new();
        for &source in varying {
            if tracked.iter().all(|known| known.source != source) {
                tracked.push(Tracked::new(source, scenario, seeds.len())?);
            }
        }
        if !scenario.is_shared_until(last_step) {
            return None;
        }
        let mut ensemble = Self {
            simulation: scenario.point().joint_simulation(backend, seeds)?,
            shared_run: Run::endless(scenario, backend, *seeds.first()?),
            runs: seeds.len(),
            tracked,
            reported: scenario.reports().map(|_| vec![ReportedEvents::default(); seeds.len()]).collect(),
        };
        ensemble.observe();
        Some(ensemble)
    }

    /// The number of runs.
    pub fn runs(&self) -> usize {
        self.runs
    }

    /// The number of the latest step.
    pub fn steps(&self) -> u64 {
        self.shared_run.steps()
    }

    /// See [`Run::failure`]. All runs fail together.
    pub fn failure(&self) -> Option<&str> {
        self.shared_run.failure()
    }

    /// Makes the next step. Returns false if that fails.
    pub fn step(&mut self) -> bool {
        let (step, shared_run) = (self.shared_run.steps() + 1, &mut self.shared_run);
        if shared_run.failure.is_some() || !shared_run.prepare_step(step) {
            return false;
        }
        shared_run.current_params.iter().for_each(|params| self.simulation.set(params));
        self.simulation.step(step);
        shared_run.is_stale |= shared_run.schedule.advance(shared_run.scenario.rules(), step + 1, |_| f64::NAN);
        self.observe();
        true
    }

    fn observe(&mut self) {
        for Tracked { terms, is_total, values, .. } in &mut self.tracked {
            if !*is_total {
                values.fill(0.0);
            }
            terms.iter().for_each(|&term| self.simulation.add_tallies(term, values));
        }
        let (mut reported, step) = (std::mem::take(&mut self.reported), self.steps());
        for ((report, delay_shares), reported) in self.shared_run.scenario.reports().zip(&mut reported) {
            let mut observe = |levels: &[f64]| {
                reported
                    .iter_mut()
                    .zip(levels)
                    .for_each(|(events, &level)| events.observe(report, delay_shares, level, step));
            };
            match self.tracked.iter().find(|tracked| report.matched.as_source() == Some(tracked.source)) {
                Some(tracked) => observe(&tracked.values),
                None => observe(&(0..self.runs).map(|run| self.evaluate(&report.matched, run)).collect::<Vec<_>>()),
            }
        }
        self.reported = reported;
    }

    /// [`Run::evaluate`] for one run.
    fn evaluate(&self, formula: &Formula, run: usize) -> f64 {
        let measures = &self.shared_run.scenario.schema().study.step_measures;
        formula.evaluate(|source| match (source, self.tracked.iter().find(|tracked| tracked.source == source)) {
            (_, Some(tracked)) => tracked.values[run],
            (Source::Measure(index), _) => finite_or_nan(self.evaluate(&measures[index].formula, run)),
            _ => self.shared_run.read(source),
        })
    }

    /// Each run's log-likelihood of a count. The other arguments are those of [`Run::expected_count`].
    pub fn log_likelihoods(&self, count: f64, series: usize, days: Option<u32>, step: i64) -> Vec<f64> {
        let (expected, noise) = (self.shared_run.expectation(series, days, step), self.shared_run.noise(series));
        let (mut values, constant): (Vec<_>, _) =
            (self.reported[series].iter().map(expected).collect(), noise.constant_terms(count));
        map_repeating(&mut values, |mean| constant + noise.terms_of_mean(count, mean));
        values
    }

    /// For each entry, copies the first run over the second, and [reseeds](Run::reseed) the copy. No run may be in both
    /// roles.
    pub fn copy_runs(&mut self, copies: &[(usize, usize, u64)]) {
        for &(from, to, _) in copies {
            self.tracked.iter_mut().for_each(|tracked| tracked.values[to] = tracked.values[from]);
            for reported in &mut self.reported {
                let [from, to] = reported.get_disjoint_mut([from, to]).expect("a run is not copied over itself");
                to.copy_from(from);
            }
        }
        let reseeded = |&(from, to, seed)| (from, to, seed_after(self.shared_run.seed, seed));
        self.simulation.copy_runs(&copies.iter().map(reseeded).collect::<Vec<_>>());
    }
}
