//! Pictures of a `landscape`: the population as a grey backdrop, and prevalence as colour.

use ndarray::{Array2, ArrayViewMut2};

use super::{
    hosts::{Context, Group, Hosts},
    population::Position,
};
use crate::{Cell, Color, Look, Shape, schema::Shading};

/// The looks of cells without an active host, from empty to the most crowded on a logarithmic scale.
const BACKDROP: [(&str, char, u8); 5] = [
    ("no hosts", '.', 255),
    ("fewest hosts", ',', 238),
    ("few hosts", ':', 220),
    ("many hosts", ';', 196),
    ("most hosts", '%', 164),
];
/// The looks of the other cells, each with the least prevalence that it shows.
const PREVALENCE: [(&str, char, Color, f64); 4] = [
    ("under 1 % active", '1', Color([255, 205, 70]), 0.0),
    ("1 to 10 % active", '2', Color([250, 140, 40]), 0.01),
    ("10 to 50 % active", '3', Color([220, 40, 30]), 0.1),
    ("over 50 % active", '4', Color([125, 0, 40]), 0.5),
];

/// The looks that follow those of the states in the legend.
pub fn looks() -> impl Iterator<Item = Look> {
    let look = |name, symbol, color, shading| Look {
        shading: Some(shading),
        ..Look::new(name, symbol, color).with_shape(Shape::Square)
    };
    let backdrop = BACKDROP.map(|(name, symbol, grey)| look(name, symbol, Color([grey; 3]), Shading::Population));
    backdrop
        .into_iter()
        .chain(PREVALENCE.map(|(name, symbol, color, _)| look(name, symbol, color, Shading::Prevalence)))
}

/// A cell shows its prevalence if it has an active host. Otherwise it shows its population, unless most of its hosts
/// are in a later state that the user gave a colour.
pub fn paint(context: &Context, hosts: &impl Hosts, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
    let (rules, population) = (&context.rules.shared, context.population());
    let (states, classes) = (&rules.program.definition.states, BACKDROP.len() - 1);
    let hosts_at = |(y, x)| f64::from(population.at(Position::of(Cell { y: top + y, x: left + x })));
    let in_window = |Position { y, x }| ((y as usize).wrapping_sub(top), (x as usize).wrapping_sub(left));
    let thresholds: Vec<_> =
        (0..classes).map(|class| libm::pow(population.most.into(), class as f64 / classes as f64).max(1.0)).collect();
    for (at, look) in window.indexed_iter_mut() {
        *look = (states.len() + thresholds.iter().filter(|&&least| hosts_at(at) >= least).count()) as u8;
    }
    for state in (1..states.len()).filter(|&state| states[state].color.is_some()) {
        hosts.for_each_group(context, state, |Group { position, hosts }| {
            if let Some(look) = window.get_mut(in_window(position)).filter(|_| hosts > population.at(position) / 2) {
                *look = state as u8;
            }
        });
    }
    let mut active = Array2::<u32>::zeros(window.dim());
    for state in rules.active.iter() {
        hosts.for_each_group(context, state, |group| {
            active.get_mut(in_window(group.position)).into_iter().for_each(|sum| *sum += group.hosts);
        });
    }
    for (at, &active) in active.indexed_iter().filter(|&(_, &active)| active > 0) {
        let class = PREVALENCE.iter().filter(|&&(.., least)| f64::from(active) >= least * hosts_at(at)).count();
        window[at] = (states.len() + classes + class) as u8;
    }
}
