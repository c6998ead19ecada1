//! Dates as agencies write them. A time of day or a zone is ignored: the date is the one that is written.

use epigrid_core::Value;
use jiff::civil::{Date, ISOWeekDate, Weekday, date};

use crate::{
    InputError,
    document::{Item, Node},
    error::Origin,
    text,
};

/// Where the year, the month and the day stand among a date's three parts.
type Order = [usize; 3];

const YEAR_FIRST: Order = [0, 1, 2];
const DAY_FIRST: Order = [2, 1, 0];
const MONTH_FIRST: Order = [2, 0, 1];
const ORDERS: [Order; 3] = [YEAR_FIRST, DAY_FIRST, MONTH_FIRST];

/// Any other year is of another calendar, such as the Persian or the Thai.
const YEARS: std::ops::RangeInclusive<i16> = 1500..=2200;
/// The first three letters, or more, stand for the whole.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier gennaio enero janeiro januari январь января يناير",
    "february februar février fevrier febbraio febrero fevereiro februari февраль февраля فبراير",
    "march märz mrz mars marzo março maart mrt марта مارس",
    "april avril aprile abril апрель апреля أبريل ابريل",
    "mai maggio mayo maio mei maj май мая مايو",
    "june juni juin giugno junio junho июнь июня يونيو",
    "july juli juillet luglio julio julho июль июля يوليو",
    "augustus août aout agosto augusti августа أغسطس اغسطس",
    "september septembre settembre septiembre setembro сентябрь сентября سبتمبر",
    "october oktober octobre ottobre octubre outubro октябрь октября أكتوبر اكتوبر",
    "november novembre noviembre novembro ноябрь ноября نوفمبر",
    "december dezember décembre dicembre diciembre dezembro декабрь декабря ديسمبر",
];
/// Words between the parts that say nothing.
const FILLERS: [&str; 11] = ["st", "nd", "rd", "th", "er", "of", "de", "年", "月", "년", "월"];

enum Part {
    Number { value: i32, digits: usize },
    Month(i8),
}

/// Runs of digits, runs of letters, and colons.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let kind = |c: char| (c.is_ascii_digit(), c.is_alphabetic(), c == ':');
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| kind(c) == (false, false, false));
        let first = kind(rest.chars().next()?);
        let word;
        (word, rest) = rest.split_at(rest.find(|c| kind(c) != first).unwrap_or(rest.len()));
        Some(word)
    })
}

fn part(word: &str) -> Option<Part> {
    let is_named = |names: &&str| word.chars().count() >= 3 && names.split(' ').any(|name| name.starts_with(word));
    match word.parse() {
        Ok(value) => Some(Part::Number { value, digits: word.len() }),
        Err(_) => MONTHS.iter().position(is_named).map(|month| Part::Month(month as i8 + 1)),
    }
}

fn from_parts(words: [&str; 3], order: Order) -> Option<Date> {
    use Part::{Month, Number};
    let [year, month, day] = order.map(|position| part(words[position]));
    let (month, is_named) = match month? {
        Number { value, digits: ..=2 } => (value as i8, false),
        Month(month) => (month, true),
        Number { .. } => return None,
    };
    let year = match year? {
        Number { value, digits: 4 } => value,
        // No one means 2026 by `26-Feb-20`.
        Number { digits: 2, .. } if is_named && order == YEAR_FIRST => return None,
        Number { value, digits: 2 } => value + if value < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    let Number { value: day, digits: ..=2 } = day? else { return None };
    Date::new(year as i16, month, day as i8).ok()
}

fn from_words(words: &[&str], order: Order) -> Option<Date> {
    let is_digits = |word: &str, length| word.len() == length && word.bytes().all(|byte| byte.is_ascii_digit());
    match *words {
        [all, ..] if is_digits(all, 8) => {
            let [second, third] = if order == YEAR_FIRST { [4, 6] } else { [2, 4] };
            from_parts([&all[..second], &all[second..third], &all[third..]], order)
        }
        // A spreadsheet's count of days, whose fraction is the time.
        [days] | [days, _] if is_digits(days, 5) => add_days(date(1899, 12, 30), days.parse().ok()?),
        [year, "w", week] => {
            Some(ISOWeekDate::new(year.parse().ok()?, week.parse().ok()?, Weekday::Monday).ok()?.date())
        }
        ["令和", year, month, day, ..] if order == YEAR_FIRST => {
            from_parts([&(2018 + i16::from(year.parse::<u8>().ok()?)).to_string(), month, day], order)
        }
        [first, second, third, ..] => from_parts([first, second, third], order),
        _ => None,
    }
}

/// The date that a cell is in each of [`ORDERS`].
fn readings(cell: &str) -> [Option<Date>; 3] {
    let cell = text::normal(cell).to_lowercase();
    let words: Vec<_> = words(&cell).filter(|word| !FILLERS.contains(word)).collect();
    let read =
        |words: &[&str]| ORDERS.map(|order| from_words(words, order).filter(|date| YEARS.contains(&date.year())));
    match read(&words) {
        // The day of the week may come first, in any language.
        [None, None, None] if words.len() > 3 && cell.starts_with(char::is_alphabetic) => read(&words[1..]),
        dates => dates,
    }
}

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
    let exact = |cell| Date::strptime(format, cell).ok().filter(|date| YEARS.contains(&date.year()));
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
