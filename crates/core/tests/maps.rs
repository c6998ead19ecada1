//! `map` and `density_map`, in the models that take them.

mod common;

use std::sync::Arc;

use common::{
    Event, assert_all_agree, assert_share, chance, map, maybe, output, scenario, scenario_on, scenario_with, seeded,
    start, text, trace,
};
use epigrid_core::{Map, Scenario, Seed, Size, Value, ndarray::Array2};
use proptest::{prelude::*, sample::select};

fn density_map(shape: (usize, usize), density: impl Fn((usize, usize)) -> f64) -> (&'static str, Value) {
    ("density_map", Value::DensityMap(Arc::new(Map::new("density.csv", Array2::from_shape_fn(shape, density)))))
}

/// One of `choices` for each cell, without a pattern.
fn scattered<T: Copy>(choices: &[T]) -> impl Fn((usize, usize)) -> T {
    |(y, x)| choices[Seed(5).site(0, y as u64).block(x as u32, 0)[0] as usize % choices.len()]
}

/// The first row at each step.
fn history(scenario: &Scenario, max_steps: u64) -> Vec<String> {
    let mut run = start(scenario, 0, max_steps);
    let mut rows = vec![text(scenario, &run).remove(0)];
    while run.step() {
        rows.push(text(scenario, &run).remove(0));
    }
    rows
}

#[test]
fn every_run_starts_from_the_map() {
    for (model, rows, cases) in [("sir", ["sse.i", "rvsss"], 2), ("town", ["hhwMi", "Hx.hi"], 2)] {
        let scenario = scenario_on(model, if model == "sir" { "latent_steps=1" } else { "p_i=1" }, &rows);
        assert_eq!(scenario.size(), Size { width: 5, height: 2 });
        let mut run = start(&scenario, 0, 100);
        for seed in 1..4 {
            assert_eq!(text(&scenario, &run), rows);
            assert_eq!(run.tally().new_infections, cases);
            while run.step() {}
            assert_ne!(text(&scenario, &run), rows);
            run.restart(Seed(seed));
        }
    }
}

#[test]
fn what_contradicts_a_map_is_refused() {
    for (model, placing) in [("sir", &["density"][..]), ("town", &["p_w", "p_m", "p_h"])] {
        let (looks, density) = (map(model, (2, 3), |_| 'i'), density_map((2, 3), |_| 1.0));
        let blamed = |result: Result<Scenario, epigrid_core::ParamError>| result.err().unwrap().names;
        for name in placing {
            assert_eq!(blamed(scenario_with(model, &format!("{name}=1"), [looks.clone()])), [name, "map"]);
        }
        assert_eq!(blamed(scenario_with(model, "", [looks.clone(), density.clone()])), ["density_map", "map"]);
        for given in [looks, density] {
            assert!(scenario_with(model, "width=3 height=2", [given.clone()]).is_ok());
            assert_eq!(blamed(scenario_with(model, "width=100", [given.clone()])), ["width", given.0]);
            assert_eq!(blamed(scenario_with(model, "height=3", [given.clone()])), ["height", given.0]);
        }
        assert_eq!(blamed(scenario_with(model, "", [map(model, (0, 3), |_| 'i')])), ["map"]);
        let beyond_legend = Value::Map(Arc::new(Map::new("map.txt", Array2::from_elem((1, 1), 8))));
        assert_eq!(blamed(scenario_with(model, "", [("map", beyond_legend)])), ["map"]);
    }
}

#[test]
fn start_parameters_apply_on_top() {
    for (model, settings, before, after) in [
        ("sir", "p_vaccinated=1", "sseirv.", "vveirv."),
        ("sir", "p_immune=1", "sseirv.", "rreirv."),
        ("sir", "initial_infected=99", "sseirv.", "iieiii."),
        ("sir", "initial_infected=2 start=corner", "i.erss", "i.eiis"),
        ("sir", "start=edge", "vsi", "isi"),
        ("town", "p_v=1", "hHix.wM", "HHix.wM"),
        ("town", "p_ii=1", "hHix.wM", "iiix.wM"),
    ] {
        let settings = format!("{settings} {}", if model == "sir" { "latent_steps=2" } else { "" });
        let scenario = scenario_on(model, &settings, &[before]);
        let run = start(&scenario, 0, 0);
        assert_eq!(text(&scenario, &run), [after], "{settings}");
        assert_eq!(run.tally().new_infections, after.matches(['e', 'i']).count() as u64, "{settings}");
    }
}

#[test]
fn the_stages_of_a_sir_map_start_afresh() {
    let scenario = scenario_on("sir", "latent_steps=2 infectious_steps=3 immune_steps=1", &["e.i.r"]);
    assert_eq!(history(&scenario, 99), ["e.i.r", "e.i.s", "i.i.s", "i.r.s", "i.s.s", "r.s.s"]);
    let skipping = scenario_on("sir", "infectious_steps=1 immune_steps=0", &["e.i.r"]);
    assert_eq!(history(&skipping, 99), ["i.i.s", "s.s.s"]);
}

#[test]
fn the_cases_of_a_map_can_span_it() {
    let scenario = scenario_on("sir", "latent_steps=1", &["e.i"]);
    assert_eq!(output(&scenario, &start(&scenario, 0, 0), "spanned"), Value::Bool(true));
}

#[test]
fn the_dead_of_a_map_are_people_but_not_deaths() {
    let scenario = scenario_on("town", "p_d=1", &["xxih"]);
    let mut run = start(&scenario, 0, 9);
    while run.step() {}
    assert_eq!(["people", "final_dead", "deaths"].map(|name| output(&scenario, &run, name)), [4, 3, 1].map(Value::Int));
}

#[test]
fn a_density_map_multiplies_the_chance_of_a_person() {
    let (rows, densities) = (20_000, [0.0, 0.3, 1.0]);
    for (model, settings, chance) in [
        ("sir", "", 1.0),
        ("sir", "density=0.5", 0.5),
        ("town", "p_w=0 p_m=0 p_h=1", 1.0),
        ("town", "p_w=0 p_m=0", 0.4),
    ] {
        let scenario = scenario_with(model, settings, [density_map((rows, 3), |(_, x)| densities[x])]).unwrap();
        let grid = text(&scenario, &start(&scenario, 3, 0));
        for (x, density) in densities.into_iter().enumerate() {
            let people = grid.iter().filter(|row| row.as_bytes()[x] != b'.').count();
            assert_share(people as u64, rows as u64, chance * density);
        }
    }
}

#[test]
fn an_even_density_map_is_a_lower_density() {
    for (model, name) in [("sir", "density"), ("town", "p_h")] {
        let mapped = scenario_with(model, &format!("{name}=0.8"), [density_map((21, 45), |_| 0.5)]).unwrap();
        let plain = scenario(model, &format!("height=21 width=45 {name}=0.4"));
        assert!(trace(&mut start(&mapped, 7, 20), &[]) == trace(&mut start(&plain, 7, 20), &[]));
    }
}

#[test]
fn maps_of_many_bands_agree() {
    let (shape, events) = ((131, 2051), [(2, Event::Act { infect: 50, vaccinate: 0.1 })]);
    for (model, settings, symbols) in [
        ("sir", "latent_steps=2 immune_steps=3 p_infect=0.2 boundary=torus", ['s', 's', 'e', 'i', 'r', 'v', '.']),
        ("town", "p_v=0.1", ['h', 'H', 'i', 'x', 'M', 'w', '.']),
    ] {
        for given in [map(model, shape, scattered(&symbols)), density_map(shape, scattered(&[0.0, 0.2, 0.9, 1.0]))] {
            assert_all_agree(&scenario_with(model, settings, [given]).unwrap(), 1, 4, &events);
        }
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn sir_agrees_on_any_map(
        shape in (3..40usize, 3..70usize),
        symbols in proptest::collection::vec(select(vec!['s', 's', 'e', 'i', 'r', 'v', '.']), 1..12),
        settings in vec![
            maybe("boundary", Just("torus")),
            maybe("p_infect", chance()),
            maybe("p_import", 0.0..0.01),
            maybe("latent_steps", 0..4),
            maybe("immune_steps", 0..4),
            maybe("p_immune", chance()),
            maybe("p_vaccinated", chance()),
            maybe("vaccine_efficacy", chance()),
            maybe("start", select(vec!["center", "clusters"])),
            maybe("initial_infected", select(vec![1, 30, 5000])),
        ],
        seed: u64,
    ) {
        let scenario = scenario_with("sir", &settings.join(" "), [map("sir", shape, scattered(&symbols))]).unwrap();
        assert_all_agree(&scenario, seed, 14, &[(2, Event::Act { infect: 5, vaccinate: 0.1 })]);
    }
}
