//! A column of dates, which all have their parts in one order.

use epigrid_core::Value;
use jiff::civil::Date;

use super::date_spelling::{ORDERS, YEARS, readings};
use crate::{
    InputError,
    document::{Item, Node},
    error::Origin,
};

/// The date that a key of the experiment file gives.
pub fn read(node: &Node, name: &str) -> Result<Date, InputError> {
    let written = if let Item::Scalar(value) = &node.item { value } else { &Value::Null };
    let mut dates = readings(&written.to_string()).into_iter().flatten();
    match dates.next() {
        Some(date) if dates.all(|other| other == date) && written.text().is_some() => Ok(date),
        _ => Err(node.origin.error(format!("`{name}` must be a date, written as in 2020-04-15, not `{written}`"))),
    }
}

/// A column's dates in the `format` that is given, such as `%d/%m/%Y`. Of one that does not fit to the letter, as
/// `DD/MM/YYYY` does not, the order counts.
pub fn in_format<'a>(cells: impl Iterator<Item = &'a str>, format: &str) -> Vec<Option<Date>> {
    let letters = if format.contains('%') { format.replace("%M", "").to_lowercase() } else { format.to_lowercase() };
    let places = [&['y'][..], &['m', 'b'], &['d', 'e']].map(|wanted| letters.find(wanted));
    let order = places.map(|place| places.iter().filter(|&&other| other < place).count());
    let order = ORDERS.iter().position(|&known| known == order).filter(|_| !places.contains(&None));
    // A week without a day stands for its Monday.
    let monday =
        |cell| Date::strptime(format!("{format} %u"), format!("{cell} 1")).ok().filter(|_| format.contains("%V"));
    let exact =
        |cell| Date::strptime(format, cell).ok().or_else(|| monday(cell)).filter(|date| YEARS.contains(&date.year()));
    cells.map(|cell| exact(cell).or_else(|| readings(cell)[order?])).collect()
}

/// A column's dates, in the one order that fits the most rows. A cell that is no date in that order has none.
pub fn decide(cells: &[(&str, Origin)], name: &str) -> Result<Vec<Option<Date>>, InputError> {
    let all: Vec<_> = cells.iter().map(|(cell, _)| readings(cell)).collect();
    let dates = |order: usize| all.iter().filter_map(move |readings| readings[order]);
    let spans = [0, 1, 2].map(|order| dates(order).min().zip(dates(order).max()).map_or(0, |(a, b)| days_from(a, b)));
    let most = (0..3).map(|order| dates(order).count()).max();
    let mut orders: Vec<_> = (0..3).filter(|&order| Some(dates(order).count()) == most).collect();

    // Days that are taken for two-digit years scatter the rows over decades.
    let shortest = orders.iter().map(|&order| spans[order]).min().unwrap_or(0);
    orders.retain(|&order| spans[order] <= 3 * shortest + 366);
    // No country puts the month first and writes dots.
    let is_dotted = |(cell, _): &(&str, Origin)| cell.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('.');
    if orders == [1, 2]
        && spans[1] <= spans[2]
        && cells.iter().zip(&all).all(|(cell, all)| is_dotted(cell) || all[1].is_none())
    {
        orders.pop();
    }

    let (chosen, rows) = (orders[0], cells.iter().zip(&all));
    for &other in &orders[1..] {
        let differing = rows.clone().filter(|(_, all)| all[chosen] != all[other]);
        let Some(((cell, origin), all)) = differing.min_by_key(|(_, all)| all[chosen].and(all[other]).is_some()) else {
            continue;
        };
        let formats = ["%y/%m/%d", "%d/%m/%Y", "%m/%d/%Y"];
        return Err(origin.error(match all[chosen].zip(all[other]) {
            Some((one, another)) => format!(
                "`{cell}` in `{name}` could be {one} or {another}; settle it with `date_format = \"{}\"` or `date_format = \"{}\"` under `[calibrate]`",
                formats[chosen], formats[other]
            ),
            None => format!("`{name}` mixes two ways of writing dates, so no `date_format` fits both `{cell}` and the others"),
        }));
    }
    Ok(all.iter().map(|readings| readings[chosen]).collect())
}

/// The days from one date to another.
pub fn days_from(first: Date, second: Date) -> i64 {
    first.duration_until(second).as_hours() / 24
}

pub fn add_days(date: Date, days: i64) -> Option<Date> {
    date.checked_add(jiff::SignedDuration::from_hours(24 * days)).ok()
}
