//! `town` gives the same results on every back end and thread count, and its random stream does not change.

mod common;

use common::{Event, assert_all_agree, chance, maybe, output, scenario, seeded, start, trace};
use epigrid_core::{
    Backend, Seed, Tally, Value, models,
    ndarray::{Array2, s},
};
use proptest::{collection::vec, prelude::*, sample::select};

#[test]
fn awkward_sizes_agree() {
    let sizes =
        [(1, 1), (1, 2), (1, 70), (70, 1), (2, 2), (7, 9), (8, 8), (13, 5), (255, 1), (16, 16), (257, 3), (65, 63)];
    for (seed, (width, height)) in (0..).zip(sizes) {
        for kernel in ["p_i=0.2", "p_i=1 d_e=1", "p_i=1 d_e=5", "p_i=0.002 d_e=40"] {
            let settings = format!("width={width} height={height} p_h=0.9 p_ii=0.2 vaccine_efficacy=0.7 {kernel}");
            assert_all_agree(&scenario("town", &settings), seed, 12, &[]);
        }
    }
}

#[test]
fn grids_of_many_bands_agree() {
    let cases = [
        "width=515 height=259 p_ii=0.2 d_e=4 vaccine_efficacy=0.5",
        "width=70001 height=2 p_ii=0.3 p_i=0.9 care_radius=9 care_p_r=0.6",
        "width=300 height=700 p_m=0.0002 p_ii=0.01 care_radius=25 care_p_r=0.9",
        "width=3 height=44000 p_ii=0.001 p_i=0.6",
        "width=301 height=440 p_ii=0.1 p_i=0.001 d_e=35 vaccine_efficacy=0.5",
    ];
    let events = [(2, Event::Act { infect: 500, vaccinate: 0.1 }), (3, Event::Set("p_d", 0.3))];
    for (seed, settings) in (0..).zip(cases) {
        assert_all_agree(&scenario("town", settings), seed, 4, &events);
    }
}

#[test]
fn a_window_is_painted_like_that_part_of_the_grid() {
    let scenario = scenario("town", "width=30 height=10");
    let (point, whole) =
        (models::find("town").unwrap().prepare(scenario.params()).unwrap(), start(&scenario, 4, 0).grid());
    for backend in Backend::available() {
        let (mut simulation, mut window, mut tally) =
            (point.simulation(backend), Array2::zeros((4, 9)), Tally::default());
        tally.counts.resize(scenario.schema().states.len(), 0);
        simulation.reset(Seed(4), &mut tally);
        simulation.paint((6, 11), window.view_mut());
        assert_eq!(window, whole.slice(s![6.., 11..20]));
    }
}

/// A change to any of these values is a new stream version.
#[test]
fn the_stream_is_pinned() {
    let events = [(4, Event::Act { infect: 9, vaccinate: 0.05 }), (8, Event::Set("d_e", 3.0))];
    let found = [
        "",
        "p_i=1 d_e=1.5 vaccine_efficacy=0.9",
        "p_i=0.04 p_m=0.03 care_radius=3 care_p_d=0.2",
        "p_i=0.0005 d_e=40 vaccine_efficacy=0.5",
        "p_i=1 d_e=4 p_ii=0.001 p_h=0.1",
    ]
    .map(|settings| {
        let scenario = scenario("town", &format!("width=150 height=70 {settings}"));
        let mut run = start(&scenario, 2026, 1000);
        trace(&mut run, &events);
        ["people", "steps", "total_infections", "peak_active", "deaths"].map(|name| output(&scenario, &run, name))
    });
    let expected = [
        [3745, 160, 2810, 649, 272],
        [3745, 103, 3740, 2313, 338],
        [3641, 45, 93, 21, 35],
        [3745, 70, 190, 147, 16],
        [916, 91, 621, 185, 63],
    ];
    assert_eq!(found, expected.map(|row| row.map(Value::Int)));
    assert_eq!(scenario("town", "").schema().stream_version, 1);
}

fn event() -> impl Strategy<Value = Event> {
    let live = select(vec!["p_d", "p_r", "p_i", "vaccine_efficacy", "care_p_d", "care_p_r"]);
    prop_oneof![
        (live, chance()).prop_map(|(name, value)| Event::Set(name, value)),
        distance().prop_map(|d_e| Event::Set("d_e", d_e)),
        (select(vec![0, 1, 20, 5000]), chance()).prop_map(|(infect, vaccinate)| Event::Act { infect, vaccinate }),
    ]
}

fn distance() -> impl Strategy<Value = f64> {
    prop_oneof![4 => 0.2..5.0, 1 => 5.0..40.0, 1 => select(vec![1e-300, 1e9, f64::MAX])]
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn random_parameters_and_events_agree(
        (width, height) in (1..90, 1..40),
        settings in vec![
            maybe("p_w", 0.0..0.5),
            maybe("p_m", 0.0..0.1),
            maybe("p_h", chance()),
            maybe("p_v", chance()),
            maybe("p_ii", chance()),
            maybe("p_d", 0.0..0.3),
            maybe("p_r", chance()),
            maybe("p_i", chance()),
            maybe("d_e", distance()),
            maybe("vaccine_efficacy", chance()),
            maybe("care_radius", distance()),
            maybe("care_p_d", chance()),
            maybe("care_p_r", chance()),
        ],
        events in vec((1..8u64, event()), 0..5),
        seed: u64,
    ) {
        let settings = format!("width={width} height={height} {}", settings.join(" "));
        assert_all_agree(&scenario("town", &settings), seed, 12, &events);
    }
}
