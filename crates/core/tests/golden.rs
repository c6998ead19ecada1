//! Golden tests: stream 1 of each model gives the same grid and statistics at every step, on every back end, for ever.
//!
//! The expected hashes come from the first release, and must never be changed. A new stream version gets new cases.

mod common;

use common::{Event, UNPAIRED, backends, custom, map, scenario, scenario_of, scenario_with, trace};
use epigrid_core::{Move, Run, Scenario, Seed};
use xxhash_rust::xxh3::Xxh3;

/// Checks a hash of the whole grid and the row of statistics at each step, and of the run's outputs.
#[track_caller]
fn assert_hash(scenario: &Scenario, seed: u64, events: &[(u64, Event)], expected: u64) {
    assert_eq!(scenario.schema().stream_version, 1);
    for backend in backends() {
        let trace = trace(&mut Run::new(scenario, backend, Seed(seed), 80), events);
        let mut hasher = Xxh3::new();
        for (row, grid) in &trace.steps {
            hasher.update(grid.as_slice().unwrap());
            row.iter().for_each(|value| hasher.update(format!("{value},").as_bytes()));
        }
        trace.outputs.iter().for_each(|value| hasher.update(format!("{value},").as_bytes()));
        let found = hasher.digest();
        assert!(trace.steps.len() > 10, "the run is too short to pin much");
        assert!(found == expected, "{backend} gives {found:#018x} for {:?}", scenario.params().values());
    }
}

fn events(param: &'static str, value: f64) -> [(u64, Event); 3] {
    let act = Event::Act { infect: 9, vaccinate: 0.05 };
    [(4, act), (6, Event::InfectCells(vec![(2, 3), (20, 30)])), (8, Event::Set(param, value))]
}

#[test]
fn sir() {
    for (settings, expected) in [
        ("", 0xa61835250297d9d3),
        (
            "boundary=torus neighborhood=von_neumann start=clusters initial_infected=40 latent_steps=2",
            0x8270a52e8c2430c8,
        ),
        ("density=0.8 p_immune=0.1 p_vaccinated=0.3 vaccine_efficacy=0.6 initial_infected=600", 0x3e7322a54469b016),
        ("p_import=0.0002 immune_steps=10", 0xbbfb966297d6944f),
        ("far_contacts=0.5 start=edge", 0x49bfd7460ae78767),
    ] {
        let scenario = scenario("sir", &format!("width=150 height=70 p_infect=0.2 {settings}"));
        assert_hash(&scenario, 2026, &events("p_infect", 0.07), expected);
    }
    let stripes =
        map("sir", (40, 50), |(y, x)| if (y, x) == (20, 20) { 'i' } else { ['s', 's', 'r'][(x + y * y) % 3] });
    assert_hash(&scenario_with("sir", "p_infect=0.5", [stripes]).unwrap(), 2026, &[], 0x3db0e50624807599);
}

#[test]
fn sir_with_an_unpaired_seed() {
    for (settings, expected) in
        [("p_infect=0.1", 0x4f1d73c31d504b9f), ("p_infect=0.3 latent_steps=2 boundary=torus", 0xaa01e10f75e2e4a6)]
    {
        let scenario = scenario("sir", &format!("width=150 height=150 initial_infected=3 {settings}"));
        assert_hash(&scenario, UNPAIRED + 2026, &[], expected);
    }
}

#[test]
fn town() {
    for (settings, expected) in [
        ("", 0x8d35576e0d29eeca),
        ("p_i=1 d_e=1.5 vaccine_efficacy=0.9", 0x53fbcb5e26d2752a),
        ("p_i=0.04 p_m=0.03 care_radius=3 care_p_d=0.2", 0x7cd38e0c5da233b0),
        ("p_i=0.0005 d_e=40 vaccine_efficacy=0.5", 0x498743200a48f99e),
        ("p_i=1 d_e=4 p_ii=0.001 p_h=0.1", 0xef637ef6e5c08a45),
    ] {
        assert_hash(&scenario("town", &format!("width=150 height=70 {settings}")), 2026, &events("d_e", 3.0), expected);
    }
}

#[test]
fn walkers() {
    for (settings, expected) in [
        ("people=500", 0x85d8e52292d1cf41),
        ("people=500 movement=avoid pool=false p_crit=0.2 p_fatal=0.1", 0x674f3247df2c66c1),
        ("people=1100 p_crit=0.1 immune_steps=3 p_infect=0.25", 0x8c78105d76f564ce),
    ] {
        let scenario = scenario("walkers", &format!("width=40 height=30 {settings}"));
        assert_hash(&scenario, 2026, &events("p_infect", 0.3), expected);
    }
}

#[test]
fn custom() {
    let states = "s; i active count=40; w active; r share=0.1; . empty share=0.05";
    let rules = "s>i near=i,w p=beta far=0.3 name=caught; i>w p=0.05; i>r after=4; w>r after=2 p=0.3; \
                 r>i near=i count=2,3 p=0.2; r>s after=6; s>i p=0.001";
    let density = custom::density_map((45, 70), |(_, x)| 0.5 + x as f64 / 140.0);
    let scenario = scenario_of(&custom::model(states, rules).unwrap(), "beta=0.1", [density]).unwrap();
    let (infect, cure) = (Event::Act { infect: 50, vaccinate: 0.0 }, Event::Move(Move { from: 1, to: 0, chance: 0.2 }));
    assert_hash(&scenario, 2026, &[(3, infect), (3, cure), (6, Event::Set("beta", 0.5))], 0x34382c6cfdf02192);
}
