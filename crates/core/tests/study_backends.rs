//! Random waits, campaigns, forcing, copies and assignments give the same bits on every back end.

mod common;

use std::sync::Arc;

use common::{custom::*, *};
use epigrid_core::{
    Backend, Intervention, Model, Params, Raster, Run, Scenario, Seed, Value,
    internal::{Expression, Factor, Formula, Scope, StudyBuilder},
    models,
    ndarray::Array2,
};
use proptest::{collection::vec, prelude::*, sample::select};

/// Waits that are shared, cut short, outlasted, entered again, and longer than the calendar's ring.
fn waiting_model() -> Arc<dyn Model> {
    let states = "s; i active count=30; w active; r share=0.1; . empty share=0.05";
    let rules = "s>i near=i,w p=beta name=caught; i>s p=0.05; i>w after=4~2 p=0.2; i>r after=4~2; \
                 w>r after=2~3 p=0.5; r>i near=i after=3~1 p=0.1 name=caught; r>s after=900~3000";
    Arc::new(model(states, rules).unwrap())
}

fn find(name: &str) -> Arc<dyn Model> {
    if name == "custom" { waiting_model() } else { models::find(name).unwrap() }
}

/// A scenario with interventions such as `"vaccinate=1 capacity=5"`. A raster is named by its number of levels.
fn study(model: &dyn Model, settings: &str, interventions: &[String]) -> Scenario {
    let plain = scenario_of(model, settings, []).unwrap();
    let (size, keys) = (plain.size(), Intervention::keys(model.schema()));
    let intervention = |(number, settings): (usize, &String)| {
        let mut values = Params::defaults(&keys);
        for (key, text) in settings.split_whitespace().filter_map(|setting| setting.split_once('=')) {
            let level = |(y, x): (usize, usize)| ((x / 3 + y * 7) % text.parse::<usize>().unwrap()) as f64;
            let raster =
                || Value::Raster(Arc::new(Raster::new(text, Array2::from_shape_fn((size.height, size.width), level))));
            values.set(key, if ["region", "priority"].contains(&key) { raster() } else { text.into() }).unwrap();
        }
        Intervention { name: format!("n{number}"), values }
    };
    Scenario::with_interventions(
        model,
        plain.params().clone(),
        interventions.iter().enumerate().map(intervention).collect(),
    )
    .unwrap()
}

fn settings(model: &str, (width, height): (usize, usize), variant: bool) -> String {
    let own = match (model, variant) {
        ("sir", false) => "p_infect=0.2 initial_infected=3 latent_steps=2".into(),
        ("sir", true) => {
            "p_infect=0.3 initial_infected=9 immune_steps=2 vaccine_efficacy=0.6 density=0.9 boundary=torus".into()
        }
        ("town", _) => "p_ii=0.05 p_i=0.2".into(),
        ("walkers", _) => format!("people={} immune_steps=3 initial_infected=2", width * height / 2),
        (_, false) => "beta=0.2".into(),
        (_, true) => "beta=0.1 boundary=torus".into(),
    };
    format!("width={width} height={height} {own}")
}

fn limits() -> impl Strategy<Value = String> {
    let capacity = (select(vec![0, 1, 7, 60, 5000]), maybe("priority", select(vec![2, 9, 1000])));
    let capacity = maybe("capacity", capacity.prop_map(|(capacity, priority)| format!("{capacity} {priority}")));
    (capacity, maybe("region", select(vec![1, 2, 5])), maybe("start_step", 1..5), maybe("duration", 1..9))
        .prop_map(|(capacity, region, start, duration)| format!("{capacity} {region} {start} {duration}"))
}

fn intervention(model: &'static str) -> impl Strategy<Value = String> {
    let moves = select(vec![
        "move.from=s move.to=r",
        "move.from=s,i move.to=w",
        "move.from=r,w move.to=s",
        "move.from=i move.to=s",
    ]);
    let ring = maybe(
        "around",
        (select(vec!["i", "w", "i,w"]), 0.0..4.0).prop_map(|(states, radius)| format!("{states} radius={radius}")),
    );
    (select(vec![0.01, 0.2, 1.0]), moves, ring, limits()).prop_map(move |(p, moves, ring, limits)| match model {
        "custom" => format!("{moves} move.p={p} {ring} {limits}"),
        _ => format!("vaccinate={p} {limits}"),
    })
}

fn event(model: &'static str) -> impl Strategy<Value = Event> {
    let states = match model {
        "sir" => vec!["susceptible", "exposed", "infected", "recovered", "vaccinated"],
        _ => vec!["s", "i", "w", "r"],
    };
    let can_assign = ["sir", "custom"].contains(&model);
    prop_oneof![
        1 => Just(Event::Copy),
        2 => any::<u64>().prop_map(Event::Reseed),
        1 => Just(infect(3)),
        4 => (select(states), 1..12usize).prop_map(move |(state, every)| if can_assign { Event::Assign { state, every } } else { Event::Copy }),
    ]
}

fn case() -> impl Strategy<Value = (&'static str, Vec<String>, Vec<(u64, Event)>)> {
    select(vec!["sir", "sir", "custom", "custom", "town", "walkers"])
        .prop_flat_map(|model| (Just(model), vec(intervention(model), 0..3), vec((1..12u64, event(model)), 0..7)))
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn random_campaigns_and_changes_agree((name, interventions, events) in case(), size in (3..70usize, 3..30usize), variant: bool, seed: u64) {
        assert_all_agree(&study(find(name).as_ref(), &settings(name, size, variant), &interventions), seed, 16, &events);
    }
}

#[test]
fn grids_of_several_bands_agree() {
    for (name, action, state) in
        [("sir", "vaccinate=0.5", "infected"), ("custom", "move.from=s,i move.to=r around=w radius=2.5", "i")]
    {
        let interventions = [format!("{action} capacity=300 priority=9"), format!("{action} region=2 start_step=3")];
        let events =
            [(2, Event::Assign { state, every: 11 }), (4, Event::Reseed(1)), (5, Event::Assign { state, every: 7 })];
        assert_all_agree(
            &study(find(name).as_ref(), &settings(name, (4100, 131), true), &interventions),
            1,
            7,
            &events,
        );
    }
}

#[test]
fn campaigns_on_dense_and_sparse_bands_of_walkers_agree() {
    let interventions =
        ["vaccinate=1 capacity=30 priority=9", "vaccinate=0.5 region=2 start_step=2", "vaccinate=0.01 capacity=900"];
    for people in [2100, 20_000] {
        let settings = format!("width=600 height=300 people={people} initial_infected=500 immune_steps=2");
        assert_all_agree(&study(find("walkers").as_ref(), &settings, &interventions.map(String::from)), 1, 5, &[]);
    }
}

#[test]
fn waits_longer_than_the_calendar_agree() {
    let scenario = custom("a; b", "a>b after=900~700; b>a after=1100~10", "width=9 height=5");
    assert_all_agree(&scenario, 1, 3000, &[(1500, Event::Reseed(2))]);
}

/// The model with a wave that is 0 at times on `waved`, and a random walk on `walked`.
fn forced(name: &str, waved: &str, walked: Option<&str>) -> Arc<dyn Model> {
    let mut builder = StudyBuilder::new(find(name));
    let formula = |text| Formula::new(Expression::parse(text).unwrap(), builder.schema(), Scope::Time, &[]).unwrap();
    let walk = walked.map(|param| (param, Factor::RandomWalk { sd: formula("0.3"), every: 2 }));
    let factors = [(waved, Factor::Formula(formula("max(0, 0.5 - 2 * cos(t))")))].into_iter().chain(walk);
    let factors = factors.map(|(param, factor)| (builder.schema().find_param(param).unwrap(), factor)).collect();
    builder.set_forcing(factors).unwrap();
    builder.finish()
}

#[test]
fn forcing_agrees() {
    for (name, waved, walked) in [
        ("sir", "p_infect", Some("vaccine_efficacy")),
        ("sir", "vaccine_efficacy", None),
        ("custom", "beta", None),
        ("town", "p_i", Some("d_e")),
        ("walkers", "p_infect", Some("damage")),
    ] {
        let extra = if name == "sir" { " p_vaccinated=0.4" } else { "" };
        let scenario = study(forced(name, waved, walked).as_ref(), &(settings(name, (200, 40), true) + extra), &[]);
        assert_all_agree(&scenario, UNPAIRED, 25, &[(9, Event::Reseed(4))]);
    }
}

#[test]
fn the_streams_of_waits_campaigns_walks_and_reseeding_are_pinned() {
    let found = [
        ("sir", "p_infect", Some("vaccine_efficacy")),
        ("custom", "beta", None),
        ("walkers", "p_infect", Some("damage")),
    ]
    .map(|(name, waved, walked)| {
        let action = if name == "custom" { "move.from=s move.to=r move.p" } else { "vaccinate" };
        let interventions = [
            format!("{action}=1 capacity=3 priority=9"),
            format!("{action}=0.01 region=2"),
            format!("{action}=0.5 capacity=2"),
        ];
        let scenario = study(forced(name, waved, walked).as_ref(), &settings(name, (60, 50), true), &interventions);
        let steps = trace(&mut Run::new(&scenario, Backend::fastest(), Seed(2026), 20), &[(9, Event::Reseed(4))]).steps;
        let cells: Vec<_> = steps.into_iter().flat_map(|(_, grid)| grid).collect();
        xxhash_rust::xxh3::xxh3_64(&cells)
    });
    assert_eq!(found, [5218580416221606395, 9384996488169365398, 10212204707712565371]);
}
