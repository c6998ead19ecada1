//! Parses one date in the many forms that health agencies use. A time of day or a time zone is ignored.
//!
//! A cell is split into words, which are read as year, month and day in each of three orders. The caller chooses one.

use std::sync::LazyLock;

use jiff::civil::{Date, ISOWeekDate, Weekday, date};
use pure_rust_locales::{Locale, locale_match};

use crate::unicode;

/// The positions of the year, the month and the day among a date's three parts.
type Order = [usize; 3];

const YEAR_FIRST: Order = [0, 1, 2];
const DAY_FIRST: Order = [2, 1, 0];
const MONTH_FIRST: Order = [2, 0, 1];
pub const ORDERS: [Order; 3] = [YEAR_FIRST, DAY_FIRST, MONTH_FIRST];

/// A year outside this range belongs to another calendar, such as the Persian or the Thai.
pub const YEARS: std::ops::RangeInclusive<i16> = 1500..=2200;
pub const UNIX_EPOCH: Date = date(1970, 1, 1);

/// The languages whose names of months and weekdays are understood. Austrian German adds `Jänner`.
const LOCALES: [Locale; 11] = {
    use Locale::*;
    [en_US, de_AT, fr_FR, it_IT, es_ES, pt_BR, nl_NL, pl_PL, tr_TR, ru_RU, ar_EG]
};
/// Common spellings that those locales lack, by month.
const EXTRA_MONTH_NAMES: [(i8, &str); 8] =
    [(2, "fevrier"), (3, "mrz"), (3, "mrt"), (4, "ابريل"), (8, "aout"), (8, "augusti"), (8, "اغسطس"), (10, "اكتوبر")];

/// Month numbers and lower-case names. They are sorted by month, so that a shared prefix means the earlier month.
static MONTH_NAMES: LazyLock<Vec<(i8, String)>> = LazyLock::new(|| {
    // `ALT_MON` is the nominative form, in languages that inflect the month in a date.
    let forms = |locale| [Some(locale_match!(locale => LC_TIME::MON)), locale_match!(locale => LC_TIME::ALT_MON)];
    let names = LOCALES.into_iter().flat_map(forms).flatten().flat_map(|names| (1..).zip(names.iter().copied()));
    let mut names: Vec<_> = names.chain(EXTRA_MONTH_NAMES).map(|(month, name)| (month, name.to_lowercase())).collect();
    names.sort();
    names
});
/// Only a weekday may precede a date. Any other word, such as "before", could change the meaning.
static WEEKDAY_NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let names = LOCALES.into_iter().flat_map(|locale| locale_match!(locale => LC_TIME::DAY));
    names.chain(pure_rust_locales::ru_RU::LC_TIME::ABDAY).chain(&["الإثنين"]).map(|name| name.to_lowercase()).collect()
});
/// Japanese eras, each with the year before its first year.
const ERAS: [(&str, i16); 4] = [("令和", 2018), ("r", 2018), ("平成", 1988), ("h", 1988)];
/// Words between the parts of a date that are skipped.
const FILLERS: [&str; 12] = ["st", "nd", "rd", "th", "er", "of", "de", "feira", "年", "月", "년", "월"];

enum Part {
    Number { value: i32, digits: usize },
    Month(i8),
}

/// Splits the text into runs of digits and runs of letters.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let kind = |c: char| (c.is_ascii_digit(), c.is_alphabetic());
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| kind(c) == (false, false));
        let first = kind(rest.chars().next()?);
        let word;
        (word, rest) = rest.split_at(rest.find(|c| kind(c) != first).unwrap_or(rest.len()));
        Some(word)
    })
}

/// Reads a number, or a month's name, which may be shortened to three letters.
fn parse_part(word: &str) -> Option<Part> {
    match word.parse() {
        Ok(value) => Some(Part::Number { value, digits: word.len() }),
        Err(_) if word.chars().count() < 3 => None,
        Err(_) => MONTH_NAMES.iter().find(|(_, name)| name.starts_with(word)).map(|&(month, _)| Part::Month(month)),
    }
}

/// Reads three words as a date. The `following` words may be a time, or the end of a range of dates.
fn from_parts(words: [&str; 3], following: &[&str], order: Order) -> Option<Date> {
    use Part::{Month, Number};
    // A lone letter is a mistyped digit, unless it marks a time (T), a zone (Z) or a Polish year (r).
    if following.first().is_some_and(|word| word.len() == 1 && parse_part(word).is_none() && !"tzr".contains(word)) {
        return None;
    }
    let [year, month, day] = order.map(|position| parse_part(words[position]));
    let (month, is_named) = match month? {
        Number { value, digits: ..=2 } => (value as i8, false),
        Month(month) => (month, true),
        Number { .. } => return None,
    };
    let year = match year? {
        Number { value, digits: 4 } => value,
        // No one means 2026 by `26-Feb-20`.
        Number { digits: 2, .. } if is_named && order == YEAR_FIRST => return None,
        // In `02 Mar - 08 Mar 2020`, the third part is no year.
        Number { digits: 2, .. } if following.iter().any(|word| parse_part(word).is_some()) => return None,
        Number { value, digits: 2 } => value + if value < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    let Number { value: day, digits: ..=2 } = day? else { return None };
    Date::new(year as i16, month, day as i8).ok()
}

fn from_words(words: &[&str], order: Order) -> Option<Date> {
    let is_digits = |word: &str, length| word.len() == length && word.bytes().all(|byte| byte.is_ascii_digit());
    let era = ERAS.iter().find(|(name, _)| words.first() == Some(name));
    match (words, era) {
        (&[all, ref following @ ..], _) if is_digits(all, 8) => {
            let [second, third] = if order == YEAR_FIRST { [4, 6] } else { [2, 4] };
            from_parts([&all[..second], &all[second..third], &all[third..]], following, order)
        }
        // A spreadsheet's serial day number, whose fraction is the time.
        (&[days] | &[days, _], _) if is_digits(days, 5) => add_days(date(1899, 12, 30), days.parse().ok()?),
        // Unix time, in seconds or milliseconds. Except at midnight, the date would depend on the time zone.
        (&[time], _) if is_digits(time, 10) || is_digits(time, 13) => {
            let (time, day) = (time.parse::<i64>().ok()?, if time.len() == 10 { 86_400 } else { 86_400_000 });
            add_days(UNIX_EPOCH, time / day).filter(|_| time % day == 0)
        }
        (&[year, "w", week, ref day @ ..], _) if day.len() <= 1 => {
            let day = Weekday::from_monday_one_offset(day.first().unwrap_or(&"1").parse().ok()?).ok()?;
            Some(ISOWeekDate::new(year.parse().ok()?, week.parse().ok()?, day).ok()?.date())
        }
        (&[_, year, month, day, ref following @ ..], Some((_, before))) if order == YEAR_FIRST => {
            from_parts([&(before + i16::from(year.parse::<u8>().ok()?)).to_string(), month, day], following, order)
        }
        (&[first, second, third, ref following @ ..], _) => from_parts([first, second, third], following, order),
        _ => None,
    }
}

/// Returns the text before a time such as `18:00`, and the year if it comes last, as in `Feb 20 18:00:00 UTC 2020`.
fn without_time(cell: &str) -> (&str, Option<&str>) {
    let is_digit = |c: char| c.is_ascii_digit();
    let Some((before, after)) = cell.split_once(':').filter(|(_, after)| after.starts_with(is_digit)) else {
        return (cell, None);
    };
    let last = after.rsplit_once(' ').map(|(_, last)| last);
    (before.trim_end_matches(is_digit), last.filter(|year| year.len() == 4 && year.chars().all(is_digit)))
}

/// The cell's date in each of the [`ORDERS`], where it is valid.
pub fn parse_in_each_order(cell: &str) -> [Option<Date>; 3] {
    let cell = unicode::normalize(cell).to_lowercase();
    let (date, year) = without_time(&cell);
    let words: Vec<_> = words(date).filter(|word| !FILLERS.contains(word)).chain(year).collect();
    let read =
        |words: &[&str]| ORDERS.map(|order| from_words(words, order).filter(|date| YEARS.contains(&date.year())));
    let is_weekday = |word: &str| word.chars().count() >= 2 && WEEKDAY_NAMES.iter().any(|day| day.starts_with(word));
    match read(&words) {
        [None, None, None] if words.len() > 3 && is_weekday(words[0]) => read(&words[1..]),
        dates => dates,
    }
}

pub fn add_days(date: Date, days: i64) -> Option<Date> {
    date.checked_add(jiff::SignedDuration::from_hours(24 * days)).ok()
}
