//! `sir`'s parameters, states and outputs, and its presets.

use super::initial_cases::InitialCases;
use crate::{
    Color, Column, ColumnType, Domain, Look, Param, Params, Schema, Shape, State, geometry::Geometry, map::Maps,
};

/// Published figures for a variant of COVID-19, a step being a day. `docs/models/sir.md` gives the sources.
struct Preset {
    name: &'static str,
    latent_steps: u64,
    infectious_steps: u64,
    /// The share of a case's household that it infects.
    secondary_attack_rate: f64,
}

const PRESETS: [Preset; 3] = [
    Preset { name: "covid-ancestral", latent_steps: 6, infectious_steps: 9, secondary_attack_rate: 0.189 },
    Preset { name: "covid-delta", latent_steps: 4, infectious_steps: 9, secondary_attack_rate: 0.297 },
    Preset { name: "covid-omicron", latent_steps: 3, infectious_steps: 5, secondary_attack_rate: 0.427 },
];

pub fn apply_preset(params: &mut Params) {
    if let Some(preset) = PRESETS.iter().find(|preset| preset.name == params.word("preset")) {
        params.imply("latent_steps", preset.latent_steps);
        params.imply("infectious_steps", preset.infectious_steps);
        params.imply(
            "p_infect",
            1.0 - libm::pow(1.0 - preset.secondary_attack_rate, 1.0 / preset.infectious_steps as f64),
        );
    }
}

pub fn schema() -> Schema {
    let chance = |name, default: f64, meaning| Param::new(name, Domain::CHANCE, default, meaning);
    let steps =
        |name, min, default: u64, meaning| Param::new(name, Domain::Int(min, Domain::LONGEST), default, meaning);
    let presets = Domain::choice(["none"].into_iter().chain(PRESETS.iter().map(|preset| preset.name)));

    let mut schema = Schema::new("sir", "A cellular automaton: people catch it from their neighbours, then recover.");
    schema.params.extend(Geometry::params());
    schema.params.extend([
        chance("p_infect", 1.0, "Chance of catching it, for each infected neighbour and step.").live(),
        Param::new(
            "far_contacts",
            Domain::Real(0.0, f64::INFINITY),
            0.0,
            "Infectious contacts that a case makes each step with anyone anywhere.",
        )
        .live(),
        chance("p_import", 0.0, "Chance of infection from outside, for each person and step.").live(),
        steps("latent_steps", 0, 0, "Steps from catching it to being contagious."),
        steps("infectious_steps", 1, 5, "Steps that a case is contagious."),
        Param::new(
            "immune_steps",
            Domain::StepsOrForever,
            f64::INFINITY,
            "Steps that recovery protects: 0 gives SIS, a number SIRS.",
        ),
        chance("density", 1.0, "Chance that a cell holds a person."),
        chance("p_immune", 0.0, "Chance that a person starts as recovered."),
        chance("p_vaccinated", 0.0, "Chance that one of the others starts vaccinated."),
        chance("vaccine_efficacy", 1.0, "The share by which a vaccine lowers the chance of catching it.").live(),
        Param::new("initial_infected", Domain::Int(0, i64::MAX), 1, "First cases. They replace whoever was there."),
        Param::new(
            "start",
            Domain::choice(InitialCases::NAMES),
            "random",
            "Where the first cases are. `edge` is the whole first column.",
        ),
        Param::new(
            "clusters",
            Domain::Int(1, i64::MAX),
            5,
            "How many clusters the first cases form, if `start` is `clusters`.",
        ),
        Param::new(
            "preset",
            presets,
            "none",
            "Durations and `p_infect` from published COVID-19 figures; values that are given win.",
        )
        .shorthand(),
    ]);
    schema.params.extend(Maps::params("density"));
    schema.takes_campaigns = true;
    schema.states = vec![
        State::inactive("susceptible"),
        State::active("exposed"),
        State::active("infected"),
        State::inactive("recovered"),
        State::inactive("vaccinated"),
    ];
    schema.legend = vec![
        Look::new("susceptible", 's', Color::WHITE),
        Look::new("exposed", 'e', Color::ORANGE),
        Look::new("infected", 'i', Color::RED),
        Look::new("recovered", 'r', Color::GREEN),
        Look::new("vaccinated", 'v', Color::BLUE),
        Look::new("empty", '.', Color::LIGHT_GREY).with_shape(Shape::Square),
    ];
    schema.run_outputs =
        vec![Column::new("spanned", ColumnType::Bool, "Whether both the first and the last column have held a case.")];
    schema
}
