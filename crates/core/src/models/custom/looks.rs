//! A character and a colour for each state, where the user gave none.

use super::Definition;
use crate::{Color, Look, Shape};

/// Colours that are easy to tell apart. More states than these get shades of grey.
const PALETTE: [Color; 8] =
    [Color::WHITE, Color::RED, Color::GREEN, Color::BLUE, Color::ORANGE, Color::MAGENTA, Color::BLACK, Color::GREY];

pub fn legend(Definition { states, .. }: &Definition) -> Vec<Look> {
    let mut symbols: Vec<_> = states.iter().filter_map(|state| state.symbol).collect();
    let mut colors: Vec<_> = states.iter().filter_map(|state| state.color).collect();
    let looks = states.iter().map(|state| {
        let letters = state.name.chars().filter(|letter| letter.is_alphabetic()).chain('a'..='z').chain('A'..='Z');
        let symbol = state.symbol.unwrap_or_else(|| take_unused(letters, &mut symbols));
        let fitting = [(state.empty, Color::LIGHT_GREY), (state.active, Color::RED), (state.active, Color::ORANGE)];
        let fitting = fitting.into_iter().filter_map(|(fits, color)| fits.then_some(color));
        let greys = (1..=Definition::MOST_STATES as u8).map(|shade| Color([shade * 7; 3]));
        let color = state.color.unwrap_or_else(|| take_unused(fitting.chain(PALETTE).chain(greys), &mut colors));
        Look::new(&state.name, symbol, color).with_shape(if state.empty { Shape::Square } else { Shape::Circle })
    });
    looks.collect()
}

fn take_unused<T: Copy + PartialEq>(mut choices: impl Iterator<Item = T>, used: &mut Vec<T>) -> T {
    let choice = choices.find(|choice| !used.contains(choice)).expect("there are as many choices as states");
    used.push(choice);
    choice
}
