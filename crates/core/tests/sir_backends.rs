//! Every back end of `sir` matches the reference implementation bit for bit, at every thread count.

mod common;

use common::{
    Event, UNPAIRED, assert_all_agree, assert_thin_bands_agree, chance, maybe, output, scenario, seeded, start, trace,
};
use epigrid_core::Backend;
use proptest::{collection::vec, prelude::*, sample::select};

/// The other tests skip a back end that is not offered, so this test checks that none is missing.
#[test]
fn every_back_end_that_the_processor_can_run_is_offered() {
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut))]
    let mut expected = vec!["reference", "portable"];
    #[cfg(target_arch = "x86_64")]
    expected.extend(
        [("avx2", is_x86_feature_detected!("avx2")), ("avx512", is_x86_feature_detected!("avx512f"))]
            .into_iter()
            .filter_map(|(name, present)| present.then_some(name)),
    );
    assert_eq!(Backend::available().map(Backend::name).collect::<Vec<_>>(), expected);
}

#[test]
fn awkward_sizes_agree() {
    let sizes = [
        (1, 1),
        (1, 70),
        (70, 1),
        (2, 2),
        (3, 3),
        (30, 7),
        (31, 8),
        (32, 9),
        (62, 3),
        (63, 17),
        (64, 64),
        (65, 65),
        (513, 10),
    ];
    for (seed, (width, height)) in (0..).zip(sizes) {
        for boundary in ["closed", "torus"].into_iter().take(if width.min(height) < 3 { 1 } else { 2 }) {
            for neighborhood in ["moore", "von_neumann"] {
                let settings = format!(
                    "width={width} height={height} boundary={boundary} neighborhood={neighborhood} start=corner p_infect=0.4 immune_steps=3"
                );
                assert_all_agree(&scenario("sir", &settings), seed, 50, &[]);
            }
        }
    }
}

#[test]
fn grids_of_many_bands_agree() {
    let cases = [
        "width=2050 height=259 boundary=torus initial_infected=3000 p_infect=0.2 immune_steps=2 infectious_steps=2",
        "width=4100 height=129 initial_infected=40 p_infect=0.9 latent_steps=1 p_import=0.0001",
        "width=4096 height=192 boundary=torus start=corner",
        "width=3 height=17000 boundary=torus start=edge density=0.6 p_immune=0.2 p_vaccinated=0.3 vaccine_efficacy=0.5 far_contacts=0.2 immune_steps=4",
    ];
    let events = [(3, Event::Act { infect: 500, vaccinate: 0.01 }), (6, Event::Set("p_infect", 0.5))];
    for (seed, settings) in (0..).zip(cases) {
        assert_all_agree(&scenario("sir", settings), seed, 10, &events[..seed as usize % 2 * 2]);
    }
}

/// The bands have 16 rows, so four of them share each strip's Poisson hits.
#[test]
fn thin_bands_agree() {
    let cases = [
        ("width=2050 height=131 boundary=torus initial_infected=2000 p_infect=0.3 immune_steps=1 p_import=0.001", 0),
        // This run leaves the sparse path with enough cases for the bands to take them over in parallel.
        ("width=2050 height=145 initial_infected=5000 p_infect=0.006 latent_steps=1", UNPAIRED),
    ];
    for (settings, seed) in cases {
        assert_thin_bands_agree(
            &scenario("sir", settings),
            seed,
            8,
            &[(6, Event::Act { infect: 50, vaccinate: 0.01 })],
        );
    }
}

#[test]
fn sparse_runs_agree_however_the_sparse_path_ends() {
    let cases = [
        // The outbreak dies out, or has too many hits, too many cases, or too many initial cases.
        ("width=9 height=7 boundary=torus p_infect=0.1 latent_steps=2", 200),
        ("width=70 height=70 p_infect=0.3 latent_steps=3 density=0.9 p_immune=0.05 p_vaccinated=0.05", 80),
        ("width=600 height=30 start=edge p_infect=0.5 infectious_steps=2", 700),
        ("width=200 height=100 initial_infected=16384 p_infect=0.001", 8),
        ("width=200 height=100 initial_infected=16385 p_infect=0.001", 8),
        // The longest illness that the sparse path allows, and the shortest that it does not.
        ("width=20 height=20 p_infect=0.02 latent_steps=23 infectious_steps=40", 300),
        ("width=20 height=20 p_infect=0.02 latent_steps=24 infectious_steps=40", 300),
        // Across band boundaries, and on a grid of one row.
        ("width=4100 height=129 boundary=torus start=corner p_infect=0.7 latent_steps=1", 20),
        ("width=90 height=1 neighborhood=von_neumann start=center", 60),
    ];
    for (seed, (settings, steps)) in (UNPAIRED..).zip(cases) {
        assert_all_agree(&scenario("sir", settings), seed, steps, &[]);
    }
    let sir = scenario("sir", "width=30 height=30 p_infect=0.15 latent_steps=2 initial_infected=3 p_vaccinated=0.2");
    for event in [
        Event::Set("p_infect", 0.15),
        Event::Set("p_infect", 0.1),
        Event::Set("p_import", 0.001),
        Event::Set("vaccine_efficacy", 0.5),
        Event::Act { infect: 2, vaccinate: 0.1 },
        Event::InfectCells(vec![(0, 0), (29, 29)]),
    ] {
        [1, 2, 9].into_iter().for_each(|step| assert_all_agree(&sir, UNPAIRED, 60, &[(step, event.clone())]));
    }
}

/// A change to any of these numbers needs a new stream version.
#[test]
fn the_stream_is_pinned() {
    let events = [(4, Event::Act { infect: 9, vaccinate: 0.05 }), (8, Event::Set("p_infect", 0.07))];
    let found = [
        "",
        "boundary=torus neighborhood=von_neumann start=clusters initial_infected=40 latent_steps=2",
        "density=0.8 p_immune=0.1 p_vaccinated=0.3 vaccine_efficacy=0.6 initial_infected=6000",
        "p_import=0.0002 immune_steps=10",
        "far_contacts=0.5 start=edge",
    ]
    .map(|settings| {
        let scenario = scenario("sir", &format!("width=150 height=70 p_infect=0.2 {settings}"));
        let mut run = start(&scenario, 2026, 200);
        trace(&mut run, &events);
        ["people", "steps", "total_infections", "peak_active", "final_vaccinated"]
            .map(|name| output(&scenario, &run, name).number().unwrap() as u64)
    });
    let expected = [
        [10500, 200, 7903, 378, 522],
        [10500, 90, 278, 107, 521],
        [8473, 14, 8122, 8023, 122],
        [10500, 200, 50229, 1566, 519],
        [10500, 20, 10033, 8648, 445],
    ];
    assert_eq!(found, expected);

    let found =
        ["p_infect=0.05", "p_infect=0.3 latent_steps=2 boundary=torus", "p_infect=0.2 neighborhood=von_neumann"].map(
            |settings| {
                let scenario = scenario("sir", &format!("width=150 height=150 initial_infected=3 {settings}"));
                let mut run = start(&scenario, UNPAIRED + 2026, 1000);
                while run.step() {}
                ["steps", "total_infections", "peak_active"]
                    .map(|name| output(&scenario, &run, name).number().unwrap() as u64)
            },
        );
    assert_eq!(found, [[184, 750, 79], [249, 22500, 926], [428, 22069, 491]]);
    assert_eq!(scenario("sir", "").schema().stream_version, 1);
}

fn event() -> impl Strategy<Value = Event> {
    let live = select(vec!["p_infect", "far_contacts", "p_import", "vaccine_efficacy"]);
    prop_oneof![
        (live, chance()).prop_map(|(name, value)| Event::Set(name, value)),
        (select(vec![0, 1, 20, 5000]), chance()).prop_map(|(infect, vaccinate)| Event::Act { infect, vaccinate }),
    ]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn random_parameters_and_events_agree(
        (width, height) in (3..140, 3..80),
        settings in vec![
            maybe("boundary", Just("torus")),
            maybe("neighborhood", Just("von_neumann")),
            maybe("far_contacts", chance()),
            maybe("p_import", prop_oneof![0.0..0.001, chance()]),
            maybe("latent_steps", 0..4),
            maybe("infectious_steps", 1..4),
            maybe("immune_steps", 0..5),
            maybe("density", chance()),
            maybe("p_immune", chance()),
            maybe("p_vaccinated", chance()),
            maybe("vaccine_efficacy", chance()),
            maybe("clusters", 1..9),
        ],
        start in prop_oneof![
            1 => Just("start=edge".to_string()),
            6 => (select(vec!["random", "center", "corner", "clusters"]), select(vec![0, 1, 2, 30, 900]))
                .prop_map(|(start, cases)| format!("start={start} initial_infected={cases}")),
        ],
        p_infect in chance(),
        events in vec((1..12u64, event()), 0..5),
        seed: u64,
    ) {
        let settings = format!("width={width} height={height} p_infect={p_infect} {start} {}", settings.join(" "));
        assert_all_agree(&scenario("sir", &settings), seed, 25, &events);
    }

    #[test]
    fn random_sparse_runs_agree(
        (width, height) in (3..70, 3..40),
        settings in vec![
            maybe("boundary", Just("torus")),
            maybe("neighborhood", Just("von_neumann")),
            maybe("latent_steps", 0..4),
            maybe("infectious_steps", 1..4),
            maybe("density", 0.5..1.0),
            maybe("p_immune", 0.0..0.3),
            maybe("p_vaccinated", 0.0..0.3),
            maybe("initial_infected", 0..40),
        ],
        p_infect in chance(),
        events in vec((1..25u64, event()), 0..2),
        seed: u64,
    ) {
        let settings = format!("width={width} height={height} p_infect={p_infect} {}", settings.join(" "));
        assert_all_agree(&scenario("sir", &settings), seed | UNPAIRED, 30, &events);
    }
}
