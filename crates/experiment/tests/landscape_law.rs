//! `landscape` follows its law: cell by cell against the formula, and as a whole against a host-by-host simulation.

mod common;

use common::*;
use epigrid_core::ndarray::{Array2, Axis};

type Weight = fn(f64) -> f64;

const KERNELS: [(&str, Weight); 7] = [
    ("'local'", |d| f64::from(d == 0.0)),
    ("'global'", |_| 1.0),
    ("{ kind = 'disc', scale = 30 }", |d| f64::from(d <= 30.0)),
    ("{ kind = 'gaussian', scale = 0.8 }", |d| (-(d / 0.8).powi(2)).exp()),
    ("{ kind = 'exponential', scale = 9 }", |d| (-d / 9.0).exp()),
    ("{ kind = 'power', scale = 2, exponent = 3 }", |d| 1.0 / (1.0 + (d / 2.0).powi(3))),
    ("{ kind = 'power', scale = 5, exponent = 1.5 }", |d| 1.0 / (1.0 + (d / 5.0).powf(1.5))),
];

fn distance((y, x): (usize, usize), (row, column): (usize, usize)) -> f64 {
    // The cells are twice as high as they are wide.
    (2.0 * y.abs_diff(row) as f64).hypot(x.abs_diff(column) as f64)
}

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    Plain,
    Susceptibility,
    /// A second rule adds local contacts, at this rate.
    WithLocal(f64),
}

/// Compares each cell's infections in one step with the formula. Cells are pooled until 50 infections are expected. No
/// pool may be off by five standard errors, nor their chi-square by four.
fn assert_one_step(hosts: &Array2<f64>, sources: &Array2<f64>, contacts: f64, variant: Variant) {
    let factor = |y: usize, x: usize| {
        if variant == Variant::Susceptibility { [1.0, 0.0, 2.5, 0.4][(y + x / 3) % 4] } else { 1.0 }
    };
    let [hosts_file, sources_file] = [hosts, sources].map(|cells| matrix(cells.dim(), |y, x| cells[(y, x)]));
    let factors = matrix(hosts.dim(), factor);
    let files = [("hosts.csv", &*hosts_file), ("sources.csv", &*sources_file), ("factor.csv", &*factors)];
    for ((kernel, weight), mixing) in
        KERNELS.into_iter().flat_map(|kernel| [(kernel, "frequency"), (kernel, "density")])
    {
        let mut hazards = Array2::<f64>::zeros(hosts.dim());
        for (source, &count) in sources.indexed_iter().filter(|(_, count)| **count > 0.0) {
            let weights = Array2::from_shape_fn(hosts.dim(), |cell| weight(distance(source, cell)));
            hazards.scaled_add(count / if mixing == "frequency" { (&weights * hosts).sum() } else { 1.0 }, &weights);
        }
        let (rate, replicas) = (contacts / (&hazards * hosts).sum(), (300_000.0 / contacts) as u32);
        let (rest, local_rate) = match variant {
            Variant::Plain => (String::new(), 0.0),
            Variant::Susceptibility => (", susceptibility = 'factor.csv'".into(), 0.0),
            Variant::WithLocal(rate) => (format!(" }}, {{ from = 's', to = 'new', near = 'i', rate = {rate}"), rate),
        };
        let text = format!(
            "model = 'landscape'\nmax_steps = 1\n\
             params = {{ population = 'hosts.csv', distances = 'km', cell_km = 1, cell_height_km = 2 }}\n\
             states = {{ s = {{}}, i = {{ active = true, initial_map = 'sources.csv' }}, new = {{ active = true }} }}\n\
             rules = [{{ from = 's', to = 'new', near = 'i', rate = {rate:e}, mixing = '{mixing}', kernel = {kernel}{rest} }}]"
        );
        let mut found = Array2::<u32>::zeros(hosts.dim());
        each_run(&load_with(&text, &files), replicas, |run| found += &run.counts().index_axis(Axis(0), 2));

        let (mut scores, mut excess, mut variance) = (Vec::new(), 0.0, 0.0);
        for ((y, x), &hazard) in hazards.t().indexed_iter().map(|((x, y), hazard)| ((y, x), hazard)) {
            let local = local_rate * sources[(y, x)] / hosts[(y, x)].max(1.0);
            let chance = -(-rate * hazard * factor(y, x) - local).exp_m1();
            let expected = f64::from(replicas) * (hosts[(y, x)] - sources[(y, x)]) * chance;
            assert!(expected > 0.0 || found[(y, x)] == 0, "{kernel}, {mixing}: cell {y}, {x} is out of reach");
            (excess, variance) = (excess + f64::from(found[(y, x)]) - expected, variance + expected * (1.0 - chance));
            if variance >= 50.0 {
                scores.push(std::mem::take(&mut excess) / std::mem::take(&mut variance).sqrt());
            }
        }
        let (pools, chi_square) = (scores.len() as f64, scores.iter().map(|score| score * score).sum::<f64>());
        assert!(pools >= 2.0 && scores.iter().all(|score| score.abs() < 5.0), "{kernel}, {mixing}: {scores:?}");
        assert!(chi_square < pools + 4.0 * (2.0 * pools).sqrt() + 4.0, "{kernel}, {mixing}: {chi_square} for {pools}");
    }
}

/// Uneven hosts with some empty cells, and sources in every `spacing`th cell.
fn uneven(size: (usize, usize), hosts: impl Fn(usize, usize) -> usize, spacing: usize) -> [Array2<f64>; 2] {
    let hosts = Array2::from_shape_fn(size, |(y, x)| ((y * 5 + x * x) % 7 * hosts(y, x)) as f64);
    let sources = Array2::from_shape_fn(size, |(y, x)| match (y * size.1 + x) % spacing {
        0 => (hosts[(y, x)] / 2.0).ceil(),
        _ => 0.0,
    });
    [hosts, sources]
}

#[test]
fn one_step_among_few_hosts_a_cell() {
    let [hosts, sources] = uneven((21, 150), |_, x| usize::from(x % 50 < 20 || x % 11 == 0), 13);
    assert_one_step(&hosts, &sources, 300.0, Variant::Susceptibility);
}

#[test]
fn one_step_between_cities_and_countryside() {
    let [hosts, sources] = uneven((40, 70), |y, x| if (y / 6 + x / 9) % 4 == 0 { 200 } else { x % 2 }, 53);
    assert_one_step(&hosts, &sources, 1000.0, Variant::Susceptibility);
}

#[test]
fn one_step_on_an_evenly_filled_map() {
    let [hosts, sources] = uneven((37, 150), |_, _| 2, 101);
    assert_one_step(&hosts, &sources, 300.0, Variant::Plain);
}

#[test]
fn one_step_with_more_contacts_than_cells() {
    let [hosts, sources] = uneven((37, 70), |y, x| if (y / 6 + x / 9) % 4 == 0 { 300 } else { 5 }, 5);
    assert_one_step(&hosts, &sources, 20_000.0, Variant::Susceptibility);
    assert_one_step(&hosts, &sources, 20_000.0, Variant::WithLocal(0.3));
}

#[test]
fn one_step_with_more_contacts_than_pairs_of_cells() {
    let [hosts, sources] = uneven((4, 9), |_, _| 200, 8);
    assert_one_step(&hosts, &sources, 3000.0, Variant::Susceptibility);
}

#[test]
fn one_step_in_crowded_cells() {
    let [hosts, sources] = uneven((5, 40), |_, _| 1_000_000, 13);
    assert_one_step(&hosts, &sources, 1000.0, Variant::Susceptibility);
}

/// SplitMix64, so that the host-by-host simulation shares nothing with the model.
struct Generator(u64);

impl Generator {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e3779b97f4a7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d049bb133111eb);
        ((mixed ^ mixed >> 31) >> 11) as f64 / 2f64.powi(53)
    }

    /// A gamma variate with a whole shape, and this mean.
    fn gamma(&mut self, shape: u32, mean: f64) -> f64 {
        (0..shape).map(|_| -(1.0 - self.uniform()).ln()).sum::<f64>() * mean / f64::from(shape)
    }
}

const STEPS: u32 = 16;
const MODEL: &str = "model = 'landscape'\nmax_steps = 16\n\
    params = { population = 'hosts.csv', distances = 'km', cell_km = 1, cell_height_km = 2 }\n\
    states = { s = {}, e = { active = true }, i = { active = true, initial_share = 0.04 }, r = {}, v = {} }\n\
    rules = [\n\
      { from = 's', to = 'e', near = { e = 0.3, i = 1 }, rate = 0.5, dispersion = 1, kernel = { kind = 'power', scale = 1, exponent = 2 } },\n\
      { from = 's', to = 'v', p = 0.01 },\n\
      { from = 'e', to = 'r', after = { mean = 3, sd = 1.5 }, p = 0.3 },\n\
      { from = 'e', to = 'i', after = { mean = 3, sd = 1.5 } },\n\
      { from = 'i', to = 'r', after = 2, p = 0.5 },\n\
      { from = 'r', to = 'e', after = 3, near = 'i', rate = 0.05, mixing = 'density' },\n\
    ]\n\
    interventions.ring = { move = { from = ['s', 'e'], to = 'v', p = 0.05 }, around = 'i', radius = 1 }\n\
    interventions.cull = { move = { from = ['e', 'r'], to = 'v' }, around = 'i', start_step = 14, duration = 1 }";

/// [`MODEL`] as its description reads. Returns the hosts in each state at the end.
fn host_by_host(population: &Array2<f64>, random: &mut Generator) -> [f64; 5] {
    #[derive(Clone, Copy)]
    struct Host {
        cell: (usize, usize),
        state: usize,
        entered: u32,
        wait: u32,
    }
    let [s, e, i, r, v] = [0, 1, 2, 3, 4];
    let kernel = |from, to| 1.0 / (1.0 + distance(from, to).powi(2));
    let cells = population.indexed_iter().flat_map(|(cell, &hosts)| std::iter::repeat_n(cell, hosts as usize));
    let mut hosts: Vec<_> = cells
        .map(|cell| Host { cell, state: if random.uniform() < 0.04 { i } else { s }, entered: 0, wait: 0 })
        .collect();
    let total_weight = Array2::from_shape_fn(population.dim(), |from| {
        population.indexed_iter().map(|(to, hosts)| hosts * kernel(from, to)).sum::<f64>()
    });
    let infectious =
        |hosts: &[Host]| hosts.iter().filter(|host| host.state == i).map(|host| host.cell).collect::<Vec<_>>();
    for step in 1..=STEPS {
        let (mut hazard, before) = (Array2::<f64>::zeros(population.dim()), infectious(&hosts));
        for source in hosts.iter().filter(|host| host.state == e || host.state == i) {
            let rate =
                0.5 * if source.state == e { 0.3 } else { 1.0 } * random.gamma(1, 1.0) / total_weight[source.cell];
            hazard.indexed_iter_mut().for_each(|(cell, sum)| *sum += rate * kernel(source.cell, cell));
        }
        for host in &mut hosts {
            let (age, local) = (step - host.entered, before.iter().filter(|&&cell| cell == host.cell).count() as f64);
            let rules = [
                (s, e, 1.0 - (-hazard[host.cell]).exp(), 1),
                (s, v, 0.01, 1),
                (e, r, 0.3, host.wait),
                (e, i, 1.0, host.wait),
                (i, r, 0.5, 2),
                (r, e, 1.0 - (-0.05 * local).exp(), 3),
            ];
            let fires = |&(from, _, chance, after): &(_, _, _, _)| {
                from == host.state && age >= after && random.uniform() < chance
            };
            if let Some((_, state, ..)) = rules.into_iter().find(fires) {
                *host = Host { state, entered: step, wait: (random.gamma(4, 3.0).round() as u32).max(1), ..*host };
            }
        }
        let centers = infectious(&hosts);
        for host in &mut hosts {
            let is_within = |radius| centers.iter().any(|&center| distance(center, host.cell) <= radius);
            let is_culled = step == 14 && [e, r].contains(&host.state) && is_within(0.0);
            if is_culled || [s, e].contains(&host.state) && is_within(1.0) && random.uniform() < 0.05 {
                host.state = v;
            }
        }
    }
    std::array::from_fn(|state| hosts.iter().filter(|host| host.state == state).count() as f64)
}

/// The means and the mean squares of the final counts agree within four standard errors, in both ways of keeping hosts.
#[test]
fn whole_outbreaks_agree_with_a_host_by_host_simulation() {
    const RUNS: u32 = 3000;
    for (size, factor) in [((2, 30), 1), ((2, 4), 6)] {
        let ([population, _], mut random) = (uneven(size, |_, _| factor, 1), Generator(1));
        let experiment = load_with(MODEL, &[("hosts.csv", &matrix(size, |y, x| population[(y, x)]))]);
        let own = each_run(&experiment, RUNS, |run| run.tally().counts.clone());
        let plain: Vec<_> = (0..RUNS).map(|_| host_by_host(&population, &mut random)).collect();
        // A run ends when it dies out, so only the active states can be compared in all runs.
        for (state, power) in [(1, 1), (2, 1), (1, 2), (2, 2)] {
            let pairs = own.iter().zip(&plain);
            let differences: Vec<_> =
                pairs.map(|(own, plain)| (own[state] as f64).powi(power) - plain[state].powi(power)).collect();
            assert_mean(&differences, 0.0);
        }
    }
}
