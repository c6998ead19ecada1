//! Fits with a likelihood, against what is known exactly: a forward algorithm, and simulation-based calibration.

mod common;

use common::{TestDir, numbers};
use epigrid_experiment::{Loader, internal::for_likelihood};
use epigrid_runner::{Runner, internal::log_likelihoods};
use rand::Rng;
use rand_pcg::Pcg64;

const HOSTS: usize = 30;
const COUNTS: [u32; 10] = [1, 2, 4, 3, 2, 3, 0, 1, 0, 0];
const SMALL_OUTBREAK: &str = "model = 'landscape'
params = { width = 1, height = 1, hosts = 30 }
states = { well = {}, ill = { active = true, initial_count = 2 }, over = {} }
rules = [{ from = 'well', to = 'ill', near = 'ill', rate = 'beta' }, { from = 'ill', to = 'over', p = 0.3 }]
[calibrate]
data = 'd.csv'
step = 'step'
priors.beta = { from = 0.2, to = 2.2 }
observe = [{ count = 'cases', scale = 0.7, noise = 'poisson' }]
";

fn counts_csv(counts: impl IntoIterator<Item = u32>) -> String {
    (1..).zip(counts).fold("step,cases".into(), |text, (step, count)| format!("{text}\n{step},{count}"))
}

fn poisson_mass(count: u32, mean: f64) -> f64 {
    (1..=count).fold((-mean).exp(), |mass, k| mass * mean / f64::from(k))
}

fn binomial_masses(trials: usize, chance: f64) -> impl Iterator<Item = (usize, f64)> {
    let ways = move |k| (0..k).map(|i| (trials - i) as f64 / (i + 1) as f64).product::<f64>();
    (0..=trials).map(move |k| (k, ways(k) * chance.powi(k as i32) * (1.0 - chance).powi((trials - k) as i32)))
}

/// The likelihood of [`COUNTS`], summed over every course of the outbreak.
fn exact_likelihood(beta: f64) -> f64 {
    let mut chances = [[0.0; HOSTS + 1]; HOSTS + 1];
    chances[HOSTS - 2][2] = 1.0;
    for count in COUNTS {
        let before = std::mem::replace(&mut chances, [[0.0; HOSTS + 1]; HOSTS + 1]);
        for (well, ill) in (0..=HOSTS).flat_map(|well| (0..=HOSTS - well).map(move |ill| (well, ill))) {
            let recoveries: Vec<_> = binomial_masses(ill, 0.3).collect();
            for (infected, mass) in binomial_masses(well, 1.0 - (-beta * ill as f64 / HOSTS as f64).exp()) {
                let weight = before[well][ill] * mass * poisson_mass(count, 0.7 * infected as f64 + 0.001);
                for &(recovered, mass) in &recoveries {
                    chances[well - infected][ill + infected - recovered] += weight * mass;
                }
            }
        }
    }
    chances.as_flattened().iter().sum()
}

fn mean_and_sd(values: &[f64], weights: &[f64]) -> (f64, f64) {
    let moment = |power| {
        values.iter().zip(weights).map(|(value, weight)| value.powi(power) * weight).sum::<f64>()
            / weights.iter().sum::<f64>()
    };
    (moment(1), (moment(2) - moment(1).powi(2)).sqrt())
}

#[test]
fn the_filter_is_unbiased_at_any_size() {
    let text = format!("{SMALL_OUTBREAK}[design]\nkind = 'table'\nfile = 'points.csv'");
    let (runner, betas) = (Runner::new(Loader::built_in()), [0.5, 0.9, 1.6]);
    let read = |path: &std::path::Path| {
        Ok(if path.ends_with("d.csv") { counts_csv(COUNTS).into() } else { b"beta\n0.5\n0.9\n1.6".to_vec() })
    };
    for (filter_particles, passes) in [(8, 1500), (500, 60)] {
        let estimate = |seed| {
            let loader = for_likelihood(Loader::built_in()).set(&format!("seed={seed}"));
            log_likelihoods(&runner, &loader.text_with_files("e.toml", &text, &read).unwrap(), filter_particles)
                .unwrap()
        };
        let estimates: Vec<_> = (0..passes).map(estimate).collect();
        for (point, exact) in betas.map(exact_likelihood).into_iter().enumerate() {
            let ratios: Vec<_> = estimates.iter().map(|logs| logs[point].exp() / exact).collect();
            let (mean, sd) = mean_and_sd(&ratios, &vec![1.0; passes]);
            let error = sd / (passes as f64).sqrt();
            assert!((mean - 1.0).abs() < 4.0 * error && error < 0.1, "{filter_particles}, {point}: {mean} ± {error}");
        }
    }
}

#[test]
fn the_posterior_and_the_evidence_are_the_exact_ones() {
    let dir = TestDir::with(SMALL_OUTBREAK);
    dir.write("d.csv", counts_csv(COUNTS));
    let (result, posterior) =
        (dir.json("calibrate e.toml --out r --set particles=4000"), dir.table("r/posterior.parquet"));
    let betas: Vec<_> = (0..80).map(|cell| 0.2 + 2.0 * (f64::from(cell) + 0.5) / 80.0).collect();
    let likelihoods: Vec<_> = betas.iter().map(|&beta| exact_likelihood(beta)).collect();
    let (exact_mean, exact_sd) = mean_and_sd(&betas, &likelihoods);
    let (mean, sd) = mean_and_sd(&numbers(&posterior, "beta"), &numbers(&posterior, "weight"));
    // The sample is worth at least 1,600 independent draws. Each limit is four standard errors.
    assert!((mean - exact_mean).abs() < 0.1 * exact_sd, "{mean} for {exact_mean}");
    assert!((sd / exact_sd - 1.0).abs() < 0.08, "{sd} for {exact_sd}");
    let (evidence, exact) = (result["log_evidence"].as_f64().unwrap(), (likelihoods.iter().sum::<f64>() / 80.0).ln());
    assert!((evidence - exact).abs() < 0.1, "{evidence} for {exact}");
}

fn uniform(rng: &mut Pcg64) -> f64 {
    (f64::from(rng.next_u32()) + 0.5) / 2f64.powi(32)
}

/// Counts the arrivals of a Poisson process.
fn poisson(mean: f64, rng: &mut Pcg64) -> u32 {
    let mut time = 0.0;
    let has_arrived = |_: &u32| {
        time -= uniform(rng).ln();
        time < mean
    };
    (0..).take_while(has_arrived).count() as u32
}

/// Simulation-based calibration (Talts et al. 2018): if the truth is drawn from the prior, its rank in a correct
/// posterior is uniform. `scripts/test-calibration` asks for many more fits.
fn assert_even_ranks(model: &str, (name, from, to): (&str, f64, f64)) {
    const DAYS: usize = 10;
    let fits: u32 = std::env::var("EPIGRID_CALIBRATION_FITS").map_or(24, |fits| fits.parse().unwrap());
    let (priors, mut rng, mut ranks) =
        ([(name, from, to), ("reported", 0.2, 0.8)], Pcg64::new(1, 1), [const { Vec::new() }; 2]);
    let dir = TestDir::with(&format!(
        "{model}\n[calibrate]\ndata = 'd.csv'\nstep = 'step'\nobserve = [{{ count = 'cases', scale = 'reported', noise = 'poisson' }}]
        priors = {{ {name} = {{ from = {from}, to = {to} }}, reported = {{ from = 0.2, to = 0.8 }} }}"
    ));
    dir.write("truth.toml", model);
    for seed in 0..fits {
        let truth = priors.map(|(_, from, to)| from + (to - from) * uniform(&mut rng));
        dir.ok(&format!(
            "run truth.toml --out t --force --set seed={seed} --set {name}={} --set series=true",
            truth[0]
        ));
        let infections = numbers(&dir.table("t/series/part-00000.parquet"), "new_infections");
        let counts = (1..=DAYS).map(|step| poisson(truth[1] * infections.get(step).unwrap_or(&0.0) + 0.001, &mut rng));
        dir.write("d.csv", counts_csv(counts));
        let result = dir.json(&format!("calibrate e.toml --out r --force --set seed={seed}"));
        assert_eq!(result["converged"], true, "fit {seed} to {}: {}", dir.read("d.csv"), result["warnings"]);
        for (((name, ..), truth), ranks) in priors.into_iter().zip(truth).zip(&mut ranks) {
            let sample = numbers(&dir.table("r/posterior.parquet"), name);
            ranks.push(sample.iter().filter(|&&value| value < truth).count() as f64 / sample.len() as f64);
        }
    }
    for ((name, ..), ranks) in priors.into_iter().zip(ranks) {
        // A biased posterior shifts the ranks. One that is too narrow or too wide shifts their distances from the middle.
        let folded = ranks.iter().map(|rank| (2.0 * rank - 1.0f64).abs()).collect();
        for (kind, mut values) in [("ranks", ranks), ("folded ranks", folded)] {
            values.sort_by(f64::total_cmp);
            let gaps =
                (0..).zip(values).map(|(place, value)| (value - (f64::from(place) + 0.5) / f64::from(fits)).abs());
            let kolmogorov = (gaps.fold(0.0, f64::max) + 0.5 / f64::from(fits)) * f64::from(fits).sqrt();
            println!("{name}, {fits} {kind}: Kolmogorov's statistic is {kolmogorov:.2}");
            assert!(kolmogorov < 1.85, "uniform values would exceed this 1 time in 500");
        }
    }
}

#[test]
fn ranks_are_even_for_a_well_mixed_model() {
    let model = SMALL_OUTBREAK.split("[calibrate]").next().unwrap().replace("hosts = 30", "hosts = 300");
    assert_even_ranks(&model.replace("initial_count = 2", "initial_count = 10"), ("beta", 0.3, 1.2));
}

#[test]
fn ranks_are_even_for_a_spatial_model() {
    assert_even_ranks("model = 'sir'\nparams = { size = 16, initial_infected = 6 }", ("p_infect", 0.02, 0.15));
}

/// A proposal that is fitted to the chain that uses it narrows the posterior, more so in more dimensions.
#[test]
fn a_posterior_in_forty_dimensions_has_its_exact_width_and_evidence() {
    const MEANS: usize = 40;
    let tables: String = (0..MEANS)
        .map(|n| {
            format!(
                "[[calibrate.observe]]\nname = 's{n}'\ncount = 'cases'\nscale = 0\nbackground = 'mean{n}'\nnoise = 'normal'\nsd = 1\n\
                 [calibrate.priors.mean{n}]\nfrom = 0\nto = 200\n"
            )
        })
        .collect();
    let dir =
        TestDir::with(&format!("model = 'sir'\nparams.size = 1\n[calibrate]\ndata = 'd.csv'\nstep = 'step'\n{tables}"));
    dir.write("d.csv", counts_csv([50]));
    let (result, posterior) = (dir.json("calibrate e.toml --out r"), dir.table("r/posterior.parquet"));
    let errors: Vec<_> =
        (0..MEANS).flat_map(|n| numbers(&posterior, &format!("mean{n}"))).map(|mean| mean - 50.0).collect();
    let (mean, sd) = mean_and_sd(&errors, &vec![1.0; errors.len()]);
    // Each posterior is standard normal, and the sample is worth 8,000 draws. These are four standard errors.
    assert!(mean.abs() < 0.045 && (sd - 1.0).abs() < 0.032, "{mean} and {sd}");
    let (evidence, exact) = (result["log_evidence"].as_f64().unwrap(), -(MEANS as f64) * 200f64.ln());
    assert!((evidence - exact).abs() < 0.25, "{evidence} for {exact}");
}

/// These counts swing so much that a small filter now and then overrates a point by far, and a chain sticks there.
#[test]
fn the_filter_grows_when_the_chains_stick() {
    let larger = SMALL_OUTBREAK.replace("hosts = 30", "hosts = 300").replace("initial_count = 2", "initial_count = 10");
    let priors = "priors = { beta = { from = 0.3, to = 1.2 }, reported = { from = 0.2, to = 0.8 } }";
    let dir =
        TestDir::with(&larger.replace("priors.beta = { from = 0.2, to = 2.2 }", priors).replace("0.7", "'reported'"));
    dir.write("d.csv", counts_csv([6, 7, 14, 6, 18, 17, 3, 3, 8, 4]));
    assert_eq!(dir.json("calibrate e.toml --set seed=457")["converged"], true);
}
