//! Every back end of `custom` matches the reference implementation bit for bit, and the random stream is pinned.

mod common;

use common::{custom::*, *};
use epigrid_core::{Backend, Run, Seed};
use proptest::{collection::vec, prelude::*, sample::select};

/// A model that makes every kind of draw, and whose cells leave a delay queue early and return.
const ALL_FEATURES: (&str, &str) = (
    "s; i active count=40; w active; r share=0.1; . empty share=0.05",
    "s>i near=i,w p=beta far=0.3 name=caught; i>w p=0.05; i>r after=4; w>r after=2 p=0.3; \
     r>i near=i count=2,3 p=0.2; r>s after=6; s>i p=0.001",
);

fn events() -> [(u64, Event); 4] {
    [(3, infect(50)), (3, shift(1, 0, 0.2)), (3, shift(0, 1, 0.01)), (6, Event::Set("beta", 0.5))]
}

#[test]
fn the_stream_is_pinned() {
    let density = density_map((45, 70), |(_, x)| 0.5 + x as f64 / 140.0);
    let scenario = scenario_of(&model(ALL_FEATURES.0, ALL_FEATURES.1).unwrap(), "beta=0.1", [density]).unwrap();
    for backend in Backend::available() {
        let mut run = Run::new(&scenario, backend, Seed(2026), 30);
        trace(&mut run, &events());
        let totals = ["total_infections", "total_caught"].map(|name| output(&scenario, &run, name).to_string());
        let found = format!("{:?} {}", run.tally().counts, totals.join(" "));
        assert_eq!(
            (scenario.schema().stream_version, found.as_str()),
            (1, "[363, 738, 144, 936, 969] 6005 4509"),
            "{backend}"
        );
    }
}

#[test]
fn awkward_sizes_agree() {
    let life = (". empty; o share=0.4", LIFE.1);
    for (seed, (width, height)) in (0..).zip([(1, 1), (1, 70), (70, 1), (3, 3), (30, 8), (31, 9), (62, 7), (64, 65)]) {
        for boundary in ["closed", "torus"].into_iter().take(if width.min(height) < 3 { 1 } else { 2 }) {
            let settings = format!("width={width} height={height} boundary={boundary}");
            assert_all_agree(
                &custom(ALL_FEATURES.0, ALL_FEATURES.1, &format!("{settings} beta=0.1")),
                seed,
                15,
                &events(),
            );
            assert_all_agree(&custom(life.0, life.1, &settings), seed, 15, &[]);
        }
    }
}

#[test]
fn a_grid_of_several_bands_agrees() {
    let settings = "width=4100 height=131 boundary=torus beta=0.2";
    assert_all_agree(&custom(&ALL_FEATURES.0.replace("40", "9000"), ALL_FEATURES.1, settings), 1, 7, &events());
}

#[test]
fn thin_bands_agree() {
    let (states, rules) = (ALL_FEATURES.0.replace("40", "5000"), ALL_FEATURES.1.replace("after=4", "after=3~1"));
    assert_thin_bands_agree(&custom(&states, &rules, "width=2050 height=131 boundary=torus beta=0.2"), 1, 7, &events());
}

/// The only change beyond the edge is that a neighbour leaves its state, which must activate the tile on this side.
#[test]
fn losing_a_neighbour_is_noticed_across_bands_and_around_a_torus() {
    let model = model("a; b; c; d", "b>c after=3; d>a near=b count=0").unwrap();
    let pairs = [((63, 900), (64, 900)), ((64, 2000), (63, 2000)), ((0, 50), (69, 50)), ((20, 0), (20, 4099))];
    let map = map_of(&model, (70, 4100), |at| match pairs.iter().find(|pair| pair.0 == at || pair.1 == at) {
        Some(pair) if pair.0 == at => 'b',
        Some(_) => 'd',
        None => 'a',
    });
    assert_all_agree(&scenario_of(&model, "boundary=torus", [map]).unwrap(), 0, 5, &[]);
}

#[test]
fn thirty_two_states_agree() {
    let names: Vec<_> = ('a'..='z').chain('A'..='F').collect();
    let states: Vec<_> = names[1..].iter().map(|name| format!("{name} share=0.03")).collect();
    let next = |index: usize| names[(index + 1) % 32];
    let rules: Vec<_> = (0..32).map(|index| format!("{}>{1} near={1} p=0.7", names[index], next(index))).collect();
    assert_all_agree(&custom(&format!("a; {}", states.join(";")), &rules.join(";"), "width=50 height=20"), 3, 10, &[]);
}

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

fn states() -> impl Strategy<Value = String> {
    let kind = || select(vec!["", "", "active", "active", "empty"]);
    let start = select(vec!["", "count=1", "count=7", "count=900", "share=0.002", "share=0.25"]);
    (kind(), vec((kind(), start), NAMES.len() - 1)).prop_map(|(first, others)| {
        let others = NAMES[1..].iter().zip(others).map(|(name, (kind, start))| format!("; {name} {kind} {start}"));
        format!("a {first}{}", others.collect::<String>())
    })
}

fn rule() -> impl Strategy<Value = String> {
    let some =
        |of: Vec<&'static str>, most| proptest::sample::subsequence(of, 1..=most).prop_map(|some| some.join(","));
    let number = || prop_oneof![3 => chance().prop_map(|chance| chance.to_string()), 1 => Just("x".to_string())];
    let counts = some(vec!["0", "1", "2", "3", "4", "5", "6", "7", "8"], 5);
    let near = (some(NAMES.to_vec(), 3), maybe("count", counts), maybe("far", number()))
        .prop_map(|(near, count, far)| format!("{near} {count} {far}"));
    (0..5usize, 1..5usize, maybe("near", near), maybe("p", number()), maybe("after", 0..7))
        .prop_map(|(from, on, near, p, after)| format!("{}>{} {near} {p} {after}", NAMES[from], NAMES[(from + on) % 5]))
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        1 => chance().prop_map(|value| Event::Set("x", value)),
        1 => select(vec![1, 20, 5000]).prop_map(infect),
        3 => (0..5usize, 0..5usize, chance()).prop_map(|(from, to, chance)| shift(from, to, chance)),
    ]
}

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn random_models_and_events_agree(
        (width, height) in (3..100, 3..40),
        states in states(),
        rules in vec(rule(), 1..10),
        (boundary, neighborhood) in (maybe("boundary", Just("torus")), maybe("neighborhood", Just("von_neumann"))),
        x in chance(),
        events in vec((1..9u64, event()), 0..10),
        seed: u64,
    ) {
        // The first rule gives every model the parameter `x`. Rules that could never fire are left out.
        let rules = rules.iter().enumerate().fold("a>b near=b p=x".to_string(), |kept, (index, rule)| {
            let more = format!("{kept}; {rule} name=r{index}");
            if model(&states, &more).is_ok() { more } else { kept }
        });
        let settings = format!("width={width} height={height} {boundary} {neighborhood} x={x}");
        assert_all_agree(&custom(&states, &rules, &settings), seed, 20, &events);
    }
}
