//! The parameters, states and outputs of `walkers`.

use super::rules::Movement;
use crate::{Color, Column, ColumnType, Domain, Look, Param, Role, Schema, Shape, State};

/// A `damage` above 1 matters to people with a high defence. Up to this limit, its millionths fit in 31 bits.
const MAX_DAMAGE: f64 = 1000.0;

pub fn schema() -> Schema {
    let mut schema = Schema::new("walkers", "People who move on a torus, with health and defence.");
    schema.params.extend(params());
    schema.takes_campaigns = true;
    schema.states = vec![
        State::inactive("susceptible"),
        State::active("incubating"),
        State::active("contagious"),
        State::inactive("immune"),
        State::inactive("dead"),
    ];
    schema.legend = vec![
        Look::new("susceptible", 's', Color::GREY),
        Look::new("incubating", 'e', Color::ORANGE),
        Look::new("contagious", 'i', Color::RED),
        Look::new("immune", 'r', Color::GREEN),
        Look::new("free", '.', Color::WHITE).with_shape(Shape::Square),
    ];
    schema.shade = Some("health".into());
    schema.step_outputs = vec![
        Column::events("contacts", "Pairs of a contagious person and a susceptible neighbour."),
        Column::events("hits", "Contacts that passed the infection on. Several may hit one person."),
        Column::new("mean_health", ColumnType::Real, "Mean health of the living, 1 being full. Null without any."),
    ];
    schema.run_outputs = vec![
        Column::new("deaths", ColumnType::Int, "People who died, of damage or at the end of an illness.")
            .with_role(Role::Deaths),
        Column::new("contacts", ColumnType::Int, "The sum of the steps' `contacts`."),
        Column::new("hits", ColumnType::Int, "The sum of the steps' `hits`."),
    ];
    schema
}

fn params() -> Vec<Param> {
    let count = |name, default: u64, meaning| Param::new(name, Domain::Int(0, i64::MAX), default, meaning);
    let share = |name, default: f64, meaning| Param::new(name, Domain::CHANCE, default, meaning);
    let amount = |name, default: f64, meaning| Param::new(name, Domain::Real(0.0, f64::INFINITY), default, meaning);
    vec![
        count("people", 3000, "How many start on the grid, in random cells and with full health."),
        count("initial_infected", 10, "How many of them catch it on day 0."),
        share("p_infect", 0.1, "The share of contacts that are hits.").live(),
        Param::new("pool", Domain::Bool, true, "Whether hits and crits meet their shares exactly, or only on average."),
        Param::new("illness_steps", Domain::Int(1, Domain::LONGEST), 14, "Days from catching it to recovery."),
        amount("incubation_mean", 3.0, "Mean days from catching it to being contagious. A case takes at least 1."),
        amount("incubation_sd", 1.0, "Standard deviation of the incubation."),
        amount("damage_delay_mean", 5.0, "Mean days from catching it to the first damage."),
        amount("damage_delay_sd", 1.5, "Standard deviation of the damage delay."),
        Param::new("immune_steps", Domain::StepsOrForever, 30, "Days that recovery protects, its own day first."),
        share("p_fatal", 0.0, "Chance that an illness ends in death, whatever health is left.").live(),
        Param::new(
            "damage",
            Domain::Real(0.0, MAX_DAMAGE),
            0.12,
            "The share of full health that a day of illness costs someone without defence.",
        )
        .live(),
        share("p_crit", 0.0, "The share of each day's damaged people whose loss is critical.").live(),
        amount("crit_factor", 2.0, "What a critical loss is multiplied by."),
        share("heal_sick", 0.02, "The share of their current health that the ill regain each day.").live(),
        share("heal_healthy", 0.05, "The share of full health that the others regain each day.").live(),
        share("defense_mean", 0.1, "Mean defence at the start: the share of damage that a person is spared."),
        amount("defense_sd", 0.05, "Standard deviation of defence at the start, before it is clipped to 0..1."),
        share("defense_gain", 0.005, "Defence gained on recovery, for each day of the illness.").live(),
        Param::new(
            "movement",
            Domain::choice(Movement::NAMES),
            "random",
            "Which free cell people step to: any, one that keeps the contagious and the others apart, or none.",
        )
        .live(),
        share("move_min_health", 0.5, "The least health with which a person still moves."),
    ]
}
