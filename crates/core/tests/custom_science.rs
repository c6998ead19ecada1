//! `custom` compared with known results, and with results that follow from its rules.

mod common;

use common::{custom::*, *};
use epigrid_core::{Scenario, Value};

/// The counts at each step of a run.
fn counts(scenario: &Scenario, max_steps: u64, events: &[(u64, Event)]) -> Vec<Vec<u64>> {
    let (steps, states) = (trace(&mut start(scenario, 0, max_steps), events).steps, scenario.schema().states.len());
    steps.iter().map(|(row, _)| row[..states].iter().map(|count| count.number().unwrap() as u64).collect()).collect()
}

#[test]
fn the_r_pentomino_has_116_cells_at_step_1103() {
    // Wide enough that no glider reaches the edge.
    let (life, cells) = (model(LIFE.0, LIFE.1).unwrap(), [(300, 301), (300, 302), (301, 300), (301, 301), (302, 301)]);
    let map = map_of(&life, (600, 600), |at| if cells.contains(&at) { 'o' } else { '.' });
    let mut run = start(&scenario_of(&life, "", [map]).unwrap(), 0, 1103);
    while run.step() {}
    assert_eq!((run.steps(), run.tally().counts[1], run.died_out()), (1103, 116, false));
}

#[test]
fn sir_as_rules_gives_the_statistics_of_sir() {
    let size = "width=24 height=24";
    let cases = [
        ("", "s>i near=i; i>r after=5"),
        ("p_infect=0.07", "s>i near=i p=0.07; i>r after=5"),
        (
            "p_infect=0.03 far_contacts=0.1 p_import=0.0001 latent_steps=2 immune_steps=9",
            "s>e near=i p=0.03 far=0.1; s>e p=0.0001; e>i after=2; i>r after=5; r>s after=9",
        ),
    ];
    for (settings, rules) in cases {
        let sir = scenario("sir", &format!("{size} {settings}"));
        let written = custom("s; e active; i active count=1; r", rules, size);
        for name in ["total_infections", "peak_active", "peak_step", "steps"] {
            let [ours, theirs] = [&written, &sir].map(|scenario| outputs(scenario, 1000, 60, name));
            assert_mean(&ours.iter().zip(theirs).map(|(ours, theirs)| ours - theirs).collect::<Vec<_>>(), 0.0);
        }
    }
}

#[test]
fn a_cell_takes_the_first_rule_that_fires_and_only_one() {
    let scenario = custom("a; b; c; d", "a>b p=0.3; a>c p=0.5; a>d; b>d", "width=300 height=300");
    let after_a_step = &counts(&scenario, 1, &[])[1];
    for (count, chance) in after_a_step.iter().zip([0.0, 0.3, 0.35, 0.35]) {
        assert_share(*count, 90_000, chance);
    }
}

#[test]
fn after_counts_from_the_latest_entry() {
    let scenario = custom_on("a; b; c", "a>b after=2; b>c after=3", "", &["a"]);
    let path = |events: &[_]| -> String {
        let state = |counts: &Vec<u64>| ['a', 'b', 'c'][counts.iter().position(|&count| count == 1).unwrap()];
        counts(&scenario, 9, events).iter().map(state).collect()
    };
    assert_eq!(path(&[]), "aabbbccccc");
    assert_eq!(path(&[(3, shift(1, 0, 1.0))]), "aabaabbbcc");
    assert_eq!(path(&[(4, shift(1, 0, 1.0)), (4, shift(0, 1, 1.0))]), "aabbbbbccc");
}

#[test]
fn after_with_a_probability_is_tried_at_every_step_from_then_on() {
    let steps = counts(&custom("a; b", "a>b after=300 p=0.25", ""), 302, &[]);
    for (step, left) in [(299, 1.0), (300, 0.75), (302, 0.75f64.powi(3))] {
        assert_share(steps[step][0], 10_000, left);
    }
}

#[test]
fn near_gives_a_trial_per_neighbour_and_count_gives_one_trial() {
    // Each `a` has three neighbours that are `b` and three that are `c`, or one of each among four.
    let rows = ["a", "b", "c"].map(|cell| cell.repeat(9000));
    for (rule, neighborhood, chance) in [
        ("near=b", "moore", 1.0 - 0.8f64.powi(3)),
        ("near=b,c", "moore", 1.0 - 0.8f64.powi(6)),
        ("near=a,b,c", "moore", 1.0 - 0.8f64.powi(8)),
        ("near=b,c", "von_neumann", 1.0 - 0.8f64.powi(2)),
        ("near=b,c count=6", "moore", 0.2),
        ("near=a,b,c count=8", "moore", 0.2),
        ("near=a count=2", "moore", 0.2),
        ("near=d count=0", "moore", 0.2),
        ("near=a,b,c count=0,7", "moore", 0.0),
    ] {
        let settings = format!("boundary=torus neighborhood={neighborhood}");
        let scenario =
            custom_on("a; b; c; d", &format!("a>d p=0.2 {rule}"), &settings, &[&rows[0], &rows[1], &rows[2]]);
        assert_share(counts(&scenario, 1, &[])[1][3], 9000, chance);
    }
}

#[test]
fn far_contacts_depend_on_the_share_of_people_and_not_of_cells() {
    let rows = ["s", "s", "s", "i", ".", "."].map(|cell| cell.repeat(100_000));
    for far in [0.01, 2.0f64] {
        let rule = format!("s>i near=i p=0 far={far}");
        let scenario = custom_on("s; i active; . empty", &rule, "", &rows.each_ref().map(String::as_str));
        assert_share(300_000 - counts(&scenario, 1, &[])[1][0], 300_000, 1.0 - (-far / 4.0).exp());
    }
}

#[test]
fn shares_split_the_cells_and_counts_take_from_the_first_state() {
    let start = |states| counts(&custom(states, "", "width=300 height=300"), 0, &[]).remove(0);
    let split = start("a; b count=700; c share=0.2; d share=0.5");
    assert_eq!(split[1], 700);
    assert_share(split[2], 90_000, 0.2);
    assert_share(split[3], 90_000, 0.5);
    assert_eq!(start("a; b share=0.1; c share=0.2; d share=0.7; e count=5")[0], 0);
    assert_eq!(start("a; b count=80000; c count=80000"), [0, 80_000, 10_000]);
}

#[test]
fn a_density_map_thins_the_people_that_shares_give() {
    let density = density_map((200, 200), |(y, _)| if y < 100 { 0.0 } else { 0.5 });
    let scenario = scenario_of(&model("a; b share=0.4; . empty", "").unwrap(), "", [density]).unwrap();
    let run = start(&scenario, 0, 0);
    assert!(text(&scenario, &run)[..100].iter().all(|row| *row == ".".repeat(200)));
    assert_share(run.tally().counts[0], 20_000, 0.3);
    assert_share(run.tally().counts[1], 20_000, 0.2);
}

#[test]
fn empty_cells_are_people_only_if_a_rule_enters_or_leaves_them() {
    for (rule, people, entropy) in [("a>b", 2u64, 1.0), ("a>.", 4, 1.5)] {
        let scenario = custom_on("a; b; . empty", rule, "", &["ab.."]);
        let mut run = start(&scenario, 0, 1);
        assert_eq!(output(&scenario, &run, "people"), people.into());
        assert_eq!(stat(&scenario, &run, "entropy"), entropy.into());
        run.step();
        assert_eq!(stat(&scenario, &run, "stability"), (1.0 - 1.0 / people as f64).into());
    }
}

#[test]
fn a_run_dies_out_unless_a_rule_that_needs_no_case_can_bring_one_in() {
    for (rules, cells, dies_out) in [
        ("s>i near=i p=x", "sr", true),
        ("s>i p=1e-9; r>s p=x", "sr", false),
        ("s>i p=x", "sr", true),
        ("s>i p=1e-9; r>s p=x", "rr", true),
        ("s>i p=1e-9; r>s after=50; i>r p=x", "rr", false),
        ("s>i near=r p=1e-9; i>r p=x", "sr", false),
        ("s>i near=r p=1e-9; i>r p=x", "ss", true),
        ("s>i near=i count=0 p=1e-9; i>r p=x", "ss", false),
        ("s>i near=i count=1 far=1; i>r p=x", "ss", true),
        ("s>i after=9; s>r after=x", "ss", true),
    ] {
        let run = start(&custom_on("s; i active; r", rules, "x=0", &[cells]), 0, 10);
        assert_eq!(run.died_out(), dies_out, "{rules} on {cells}");
    }
}

#[test]
fn actions_follow_the_rules_and_count_as_infections() {
    let states = "s; e active; i active count=4; v";
    let scenario = custom(states, "i>v name=cured; s>e near=e; v>i near=e", "width=10 height=10");
    let events = [(1, infect(6)), (1, shift(3, 2, 1.0)), (1, shift(0, 3, 1.0))];
    let mut run = start(&scenario, 0, 1);
    trace(&mut run, &events);
    assert_eq!(run.tally().counts, [0, 6, 4, 90]);
    // The four who were cured and sent back are new infections, but have not changed.
    assert_eq!((run.tally().new_infections, run.tally().changed), (10, 96));
    assert_eq!([stat(&scenario, &run, "new_cured"), output(&scenario, &run, "total_cured")], [4, 4].map(Value::Int));
}

#[test]
fn two_identical_moves_draw_independently() {
    let steps = counts(&custom("a; b", "", ""), 1, &[(1, shift(0, 1, 0.5)), (1, shift(0, 1, 0.5))]);
    assert_share(steps[1][1], 10_000, 0.75);
}

#[test]
fn only_probabilities_and_rates_can_change_during_a_run() {
    let scenario = custom("a; b share=s", "a>b near=b p=p far=f after=t", "s=0.5 p=0 f=0 t=2");
    let mut run = start(&scenario, 0, 5);
    assert_eq!(["s", "t", "f", "p"].map(|name| run.set(name, 1.0.into()).is_ok()), [false, false, true, true]);
    while run.step() {}
    assert_eq!(run.tally().counts[0], 0);
}
