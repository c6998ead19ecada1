//! The parameters, states and outputs of `town`.

use crate::{Color, Column, ColumnType, Domain, Look, Param, Role, Schema, Shape, State, Value, map::Maps};

pub fn schema() -> Schema {
    let chance = |name, default: f64, meaning| Param::new(name, Domain::CHANCE, default, meaning);
    let in_care = |name, meaning| Param::new(name, Domain::CHANCE, Value::Null, meaning).live();

    let mut schema = Schema::new("town", "A map with water, medical facilities and infection at a distance.");
    schema.params.extend([
        chance("p_w", 0.1, "Chance that a cell is water."),
        chance("p_m", 0.01, "Chance that one of the other cells is a medical facility."),
        chance("p_h", 0.4, "Chance that one of the remaining cells holds a person."),
        chance("p_v", 0.2, "Chance that a person starts vaccinated."),
        chance("p_ii", 0.01, "Chance that a person, vaccinated or not, starts infected."),
        chance("p_d", 0.01, "Chance that a case dies, each step.").live(),
        chance("p_r", 0.1, "Chance that a case who does not die recovers, each step.").live(),
        chance("p_i", 0.1, "Chance that a case infects a healthy person in a step, before distance lowers it.").live(),
        Param::new(
            "d_e",
            Domain::Positive(f64::INFINITY),
            2.0,
            "The distance, in cells, at which that chance is `p_i` / e.",
        )
        .live(),
        chance("vaccine_efficacy", 1.0, "The share by which a vaccine lowers the chance of catching it from a case.")
            .live(),
        Param::new(
            "care_radius",
            Domain::Real(0.0, f64::INFINITY),
            0.0,
            "Cases within this distance of a medical facility are in care.",
        ),
        in_care("care_p_d", "`p_d` for cases in care. Unless given, the current `p_d`.").following("p_d"),
        in_care("care_p_r", "`p_r` for cases in care. Unless given, the current `p_r`.").following("p_r"),
    ]);
    schema.params.extend(Maps::params("p_h"));
    schema.takes_campaigns = true;
    schema.states = vec![
        State::inactive("healthy"),
        State::inactive("vaccinated"),
        State::inactive("recovered"),
        State::active("infected"),
        State::inactive("dead"),
    ];
    schema.legend = vec![
        Look::new("healthy", 'h', Color::GREY).labelled(5).with_ink(Color::BLACK),
        // A map is read as the first of two entries that look the same.
        Look::new("vaccinated", 'H', Color::GREEN).labelled(6),
        Look::new("recovered", 'H', Color::GREEN).labelled(6),
        Look::new("infected", 'i', Color::RED).labelled(10),
        Look::new("dead", 'x', Color::BLACK).labelled(20).with_shape(Shape::CrossedCircle),
        Look::new("empty", '.', Color::WHITE).labelled(0).with_shape(Shape::Square),
        Look::new("water", 'w', Color::BLUE).labelled(1).with_shape(Shape::Square),
        Look::new("facility", 'M', Color::MAGENTA).labelled(2).with_shape(Shape::Plus).with_ink(Color::RED),
    ];
    let deaths = Column::new("deaths", ColumnType::Int, "People who died during the run.");
    schema.run_outputs = vec![deaths.with_role(Role::Deaths)];
    schema
}
