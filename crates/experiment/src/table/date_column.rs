//! Reads a column of dates, choosing one order of year, month and day for all its rows.

use epigrid_core::Value;
use jiff::civil::Date;

use super::date_parser::{ORDERS, parse_in_each_order};
pub use super::date_parser::{UNIX_EPOCH, YEARS, add_days};
use crate::{
    document::{Item, Node},
    error::{InputError, Origin},
};

/// Reads a single date from the experiment file. An ambiguous one is refused.
pub fn read(node: &Node, name: &str) -> Result<Date, InputError> {
    let written = if let Item::Scalar(value) = &node.item { value } else { &Value::Null };
    let mut dates = parse_in_each_order(&written.to_string()).into_iter().flatten();
    match dates.next() {
        Some(date) if dates.all(|other| other == date) && written.text().is_some() => Ok(date),
        _ => Err(node.error(format!("`{name}` must be a date, written as in 2020-04-15, not `{written}`"))),
    }
}

pub fn is_date(cell: &str) -> bool {
    parse_in_each_order(cell).iter().any(Option::is_some)
}

/// The first day of a month that is written without a day, as in `2021-03` or `March 2021`.
pub fn parse_month(cell: &str) -> Option<Date> {
    let starts_with_year = cell.bytes().take_while(u8::is_ascii_digit).count() == 4;
    if starts_with_year {
        parse_in_each_order(&format!("{cell} 1"))[0]
    } else {
        parse_in_each_order(&format!("1 {cell}"))[1]
    }
}

/// Parses a column with a `format` such as `%d/%m/%Y`. Where the format does not match exactly, as with `DD/MM/YYYY`,
/// only its order of year, month and day is used.
pub fn parse_with_format<'a>(cells: impl Iterator<Item = &'a str>, format: &str) -> Vec<Option<Date>> {
    let letters = if format.contains('%') { format.replace("%M", "").to_lowercase() } else { format.to_lowercase() };
    let places = [&['y'][..], &['m', 'b'], &['d', 'e']].map(|wanted| letters.find(wanted));
    let order = places.map(|place| places.iter().filter(|&&other| other < place).count());
    let order = ORDERS.iter().position(|&known| known == order).filter(|_| !places.contains(&None));
    // A week without a day stands for its Monday.
    let monday =
        |cell| Date::strptime(format!("{format} %u"), format!("{cell} 1")).ok().filter(|_| format.contains("%V"));
    let exact =
        |cell| Date::strptime(format, cell).ok().or_else(|| monday(cell)).filter(|date| YEARS.contains(&date.year()));
    cells.map(|cell| exact(cell).or_else(|| parse_in_each_order(cell)[order?])).collect()
}

/// Parses a column in the order that fits the most rows. A cell that is not a date in that order gives `None`.
pub fn parse_detecting_order(cells: &[(&str, Origin)], name: &str) -> Result<Vec<Option<Date>>, InputError> {
    let readings: Vec<_> = cells.iter().map(|(cell, _)| parse_in_each_order(cell)).collect();
    let dates = |order: usize| readings.iter().filter_map(move |row| row[order]);
    let spans =
        [0, 1, 2].map(|order| dates(order).min().zip(dates(order).max()).map_or(0, |(a, b)| days_between(a, b)));
    let most = (0..3).map(|order| dates(order).count()).max();
    let mut orders: Vec<_> = (0..3).filter(|&order| Some(dates(order).count()) == most).collect();

    // Reading days as two-digit years scatters the rows over decades, so drop orders with a much longer span.
    let shortest = orders.iter().map(|&order| spans[order]).min().unwrap_or(0);
    orders.retain(|&order| spans[order] <= 3 * shortest + 366);
    // No country puts the month first and writes dots.
    let is_dotted = |(cell, _): &(&str, Origin)| cell.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('.');
    if orders == [1, 2]
        && spans[1] <= spans[2]
        && cells.iter().zip(&readings).all(|(cell, row)| is_dotted(cell) || row[1].is_none())
    {
        orders.pop();
    }

    let (chosen, rows) = (orders[0], cells.iter().zip(&readings));
    for &other in &orders[1..] {
        let differing = rows.clone().filter(|(_, row)| row[chosen] != row[other]);
        let Some(((cell, origin), row)) = differing.min_by_key(|(_, row)| row[chosen].and(row[other]).is_some()) else {
            continue;
        };
        let formats = ["%y/%m/%d", "%d/%m/%Y", "%m/%d/%Y"];
        return Err(origin.error(match row[chosen].zip(row[other]) {
            Some((one, another)) => format!(
                "`{cell}` in `{name}` could be {one} or {another}; settle it with `date_format = \"{}\"` or `date_format = \"{}\"` beside `date`",
                formats[chosen], formats[other]
            ),
            None => format!("`{name}` mixes two ways of writing dates, so no `date_format` fits both `{cell}` and the others"),
        }));
    }
    Ok(readings.iter().map(|row| row[chosen]).collect())
}

pub fn days_between(first: Date, second: Date) -> i64 {
    first.duration_until(second).as_hours() / 24
}
