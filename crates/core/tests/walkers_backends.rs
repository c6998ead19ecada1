//! `walkers` gives the same results on every back end and thread count, and its random stream does not change.

mod common;

use common::{Event, assert_all_agree, maybe, scenario, seeded, start, text, trace};
use epigrid_core::{
    Backend, Run, Seed, Tally, Value, models,
    ndarray::{Array2, s},
};
use proptest::{collection::vec, prelude::*, sample::select};

#[test]
fn awkward_sizes_and_crowds_agree() {
    let small = [(3, 3), (3, 4), (4, 3), (5, 5), (3, 70), (70, 3), (16, 4), (13, 5), (33, 31)];
    // Widths around 64, where the strips first fill a word, and heights at which a single band needs no overlap.
    let at_limits = [(63, 8), (64, 15), (65, 16), (3, 32), (97, 17), (6, 33), (7, 48)];
    for (seed, (width, height)) in (0..).zip(small.into_iter().chain(at_limits)) {
        let cells = width * height;
        for people in [0, 1, cells / 3, cells * 9 / 10, cells - 1, cells] {
            for movement in ["random", "avoid"] {
                let settings = format!(
                    "width={width} height={height} people={people} initial_infected={} movement={movement} \
                     p_infect=0.3 illness_steps=9 immune_steps=2",
                    people.min(2)
                );
                assert_all_agree(&scenario("walkers", &settings), seed, 20, &[]);
            }
        }
    }
}

/// A band has at least 32 rows, 65,536 cells and 1,024 people. Each of these has two bands or more.
#[test]
fn grids_of_many_bands_agree() {
    let cases = [
        "width=700 height=301 people=30000 p_crit=0.3 p_fatal=0.2 illness_steps=3",
        "width=512 height=256 people=40000 movement=avoid pool=false p_crit=0.5",
        "width=3 height=66000 people=20000 move_min_health=0.8",
    ];
    let events = [(2, Event::Act { infect: 500, vaccinate: 0.05 }), (3, Event::Set("p_infect", 0.5))];
    for (seed, settings) in (0..).zip(cases) {
        let settings = format!("{settings} initial_infected=4000 incubation_mean=1 damage_delay_mean=1 damage=0.3");
        assert_all_agree(&scenario("walkers", &settings), seed, 4, &events);
    }
}

/// A new run gives each thread a group of bands, so these groups have one, two or all five of the thinnest bands.
#[test]
fn any_grouping_of_bands_agrees() {
    let scenario = scenario("walkers", "width=2049 height=163 people=50000 initial_infected=5000 incubation_mean=1");
    let run = |backend| trace(&mut Run::new(&scenario, backend, Seed(3), 3), &[]);
    let expected = run(Backend::REFERENCE);
    for threads in [1, 3, 128] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for backend in common::backends().into_iter().skip(1) {
            assert!(pool.install(|| run(backend)) == expected, "{backend} on {threads} threads");
        }
    }
}

/// A grid is sparse if fewer than one cell in 80 is occupied. The last two of these have several bands.
#[test]
fn sparse_grids_agree() {
    let events = [
        (2, Event::Act { infect: 3, vaccinate: 0.1 }),
        (3, Event::InfectCells((0..3).flat_map(|y| (0..3).map(move |x| (y, x))).collect())),
        (4, Event::Copy),
        (5, Event::Reseed(7)),
    ];
    let sizes = [(3, 3000, 40), (4, 2000, 40), (5, 2000, 40), (3000, 3, 40), (2000, 4, 40), (97, 90, 40)];
    for (seed, (width, height, steps)) in (0..).zip(sizes.into_iter().chain([(700, 400, 8), (3, 70_000, 8)])) {
        let people = width * height / 81;
        for variant in ["p_crit=0.3 p_fatal=0.1", "movement=avoid pool=false", "movement=still"] {
            let settings = format!(
                "width={width} height={height} people={people} initial_infected={} p_infect=0.7 incubation_mean=1 \
                 illness_steps=30 damage=0.04 damage_delay_mean=1 move_min_health=0.9 immune_steps=2 {variant}",
                people / 2
            );
            assert_all_agree(&scenario("walkers", &settings), seed, steps, &events);
        }
    }
}

/// In about one of 2,048 pairs of people, the priorities are equal. Here some 30,000 pairs meet.
#[test]
fn ties_on_a_sparse_grid_agree() {
    let settings = "width=400 height=400 people=1990 initial_infected=1 illness_steps=1000 damage=0 p_infect=0";
    assert_all_agree(&scenario("walkers", settings), 1, 100, &[]);
}

#[test]
fn a_grid_that_deaths_make_sparse_agrees() {
    let settings = "width=600 height=300 people=4000 initial_infected=2500 illness_steps=3 p_fatal=0.9 p_infect=1";
    let scenario = scenario("walkers", &format!("{settings} incubation_mean=1"));
    let events = [(6, Event::Act { infect: 100, vaccinate: 0.2 })];
    assert_all_agree(&scenario, 1, 8, &events);
    let mut run = start(&scenario, 1, 4);
    while run.step() {}
    assert!(run.tally().counts[..4].iter().sum::<u64>() < 600 * 300 / 80);
}

/// In a dense crowd, chains of dependent moves span many rows, so groups of bands disagree and have to widen their
/// overlaps.
#[test]
fn dense_crowds_of_many_bands_agree() {
    for (seed, (height, people)) in (0..).zip([(256, 110_000), (390, 180_000)]) {
        let settings = format!("width=515 height={height} people={people} initial_infected=50000");
        assert_all_agree(&scenario("walkers", &settings), seed, 2, &[]);
    }
}

#[test]
fn extreme_values_agree() {
    let cases = [
        "incubation_mean=1e308 incubation_sd=1e308 damage_delay_mean=1e308 damage_delay_sd=1e308 defense_sd=1e308",
        "illness_steps=1000000000 immune_steps=1000000000 defense_gain=1 heal_sick=1 heal_healthy=1",
        "damage=1000 crit_factor=1e308 p_crit=0.5 defense_mean=1 p_infect=1 defense_sd=0.001",
        "damage=1.5 crit_factor=0 p_crit=0.5 defense_mean=0.7 illness_steps=1 damage_delay_mean=0 immune_steps=inf",
    ];
    let events = [(5, Event::Act { infect: u64::MAX, vaccinate: 1.0 })];
    for (seed, settings) in (0..).zip(cases) {
        assert_all_agree(&scenario("walkers", &format!("width=20 height=20 people=200 {settings}")), seed, 20, &events);
    }
}

#[test]
fn a_window_shows_its_part_of_the_grid() {
    let settings = "width=700 height=300 people=9000 initial_infected=3000";
    let scenario = scenario("walkers", settings);
    let point = models::find("walkers").unwrap().prepare(scenario.params()).unwrap();
    let whole = start(&scenario, 5, 0).grid();
    for backend in Backend::available() {
        let (mut simulation, mut window) = (point.simulation(backend), Array2::zeros((20, 90)));
        simulation.reset(Seed(5), &mut Tally::default());
        simulation.paint((180, 600), window.view_mut());
        assert_eq!(window, whole.slice(s![180..200, 600..690]), "{backend}");
    }
}

/// If this fails, stored results no longer replay: undo the change, or raise the stream version.
#[test]
fn the_stream_is_pinned() {
    let cases = [
        ("", ".iei.irs.rrr......rr..........s.s..r.r..", "500 60 false 452 0.904 159 30  129 5 47 221 98 98 4517 451"),
        (
            "movement=avoid pool=false p_crit=0.2 p_fatal=0.1",
            "s.ss..s..s..s....ss....s....s...ss..s...",
            "500 60 false 97 0.194 42 17  418 0 3 12 67 67 739 80",
        ),
        (
            "p_crit=0.1 immune_steps=3 p_infect=0.25",
            ".....i......s...........................",
            "500 60 false 742 1.484 322 22  55 2 27 6 410 410 3251 812",
        ),
    ];
    for (settings, first_row, outputs) in cases {
        let scenario = scenario("walkers", &format!("width=40 height=30 people=500 {settings}"));
        assert_eq!(scenario.schema().stream_version, 1);
        let mut run = start(&scenario, 2026, 60);
        let trace = trace(&mut run, &[(9, Event::Act { infect: 7, vaccinate: 0.1 })]);
        let found: Vec<_> = trace.outputs.iter().map(Value::to_string).collect();
        assert_eq!((text(&scenario, &run)[0].as_str(), found.join(" ").as_str()), (first_row, outputs), "{settings}");
    }
}

fn share() -> impl Strategy<Value = f64> {
    prop_oneof![1 => Just(0.0), 1 => Just(1.0), 2 => 0.0..0.2, 3 => 0.0..1.0]
}

fn event() -> impl Strategy<Value = Event> {
    let live = select(vec!["p_infect", "p_fatal", "p_crit", "damage", "heal_sick", "heal_healthy", "defense_gain"]);
    prop_oneof![
        (live, share()).prop_map(|(name, value)| Event::Set(name, value)),
        (select(vec![0, 1, 20, 5000]), share()).prop_map(|(infect, vaccinate)| Event::Act { infect, vaccinate }),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn random_parameters_and_events_agree(
        (width, height) in (3..50u32, 3..30u32),
        (crowding, infected) in (share(), 0.0..0.3f64),
        settings in vec![
            maybe("p_infect", share()),
            maybe("pool", Just(false)),
            maybe("illness_steps", 1..9),
            maybe("incubation_mean", 0.0..4.0),
            maybe("incubation_sd", 0..3),
            maybe("damage_delay_mean", 0.0..4.0),
            maybe("damage_delay_sd", 0..3),
            maybe("immune_steps", select(vec!["0", "1", "2", "5", "inf"])),
            maybe("p_fatal", share()),
            maybe("damage", share()),
            maybe("p_crit", share()),
            maybe("crit_factor", 0.0..5.0),
            maybe("heal_sick", share()),
            maybe("heal_healthy", share()),
            maybe("defense_mean", share()),
            maybe("defense_sd", share()),
            maybe("defense_gain", share()),
            maybe("movement", select(vec!["avoid", "still"])),
            maybe("move_min_health", share()),
        ],
        events in vec((1..12u64, event()), 0..5),
        seed: u64,
    ) {
        let people = (f64::from(width * height) * crowding).ceil();
        let cases = (people * infected).ceil();
        let settings =
            format!("width={width} height={height} people={people} initial_infected={cases} {}", settings.join(" "));
        assert_all_agree(&scenario("walkers", &settings), seed, 25, &events);
    }
}
