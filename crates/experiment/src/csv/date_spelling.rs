//! One date as agencies write it. A time of day or a zone is ignored: the date is the one that is written.

use jiff::civil::{Date, ISOWeekDate, Weekday, date};

use super::dates::add_days;
use crate::text;

/// Where the year, the month and the day stand among a date's three parts.
type Order = [usize; 3];

const YEAR_FIRST: Order = [0, 1, 2];
const DAY_FIRST: Order = [2, 1, 0];
const MONTH_FIRST: Order = [2, 0, 1];
pub const ORDERS: [Order; 3] = [YEAR_FIRST, DAY_FIRST, MONTH_FIRST];

/// Any other year is of another calendar, such as the Persian or the Thai.
pub const YEARS: std::ops::RangeInclusive<i16> = 1500..=2200;
/// The first three letters, or more, stand for the whole.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier gennaio enero janeiro januari styczeń stycznia ocak январь января يناير",
    "february februar février fevrier febbraio febrero fevereiro februari luty lutego şubat февраль февраля فبراير",
    "march märz mrz mars marzo março maart mrt marzec marca mart марта مارس",
    "april avril aprile abril kwiecień kwietnia nisan апрель апреля أبريل ابريل",
    "mai maggio mayo maio mei maj maja mayıs май мая مايو",
    "june juni juin giugno junio junho czerwiec czerwca haziran июнь июня يونيو",
    "july juli juillet luglio julio julho lipiec lipca temmuz июль июля يوليو",
    "augustus août aout agosto augusti sierpień sierpnia ağustos августа أغسطس اغسطس",
    "september septembre settembre septiembre setembro wrzesień września eylül сентябрь сентября سبتمبر",
    "october oktober octobre ottobre octubre outubro październik października ekim октябрь октября أكتوبر اكتوبر",
    "november novembre noviembre novembro listopada kasım ноябрь ноября نوفمبر",
    "december dezember décembre dicembre diciembre dezembro grudzień grudnia aralık декабрь декабря ديسمبر",
];
/// Only these may come before a date, or their first two letters or more. Any other word may change its sense.
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday \
    montag dienstag mittwoch donnerstag freitag samstag sonntag maandag dinsdag woensdag donderdag vrijdag zaterdag zondag \
    lundi mardi mercredi jeudi vendredi samedi dimanche lunedì martedì mercoledì giovedì venerdì sabato domenica \
    lunes martes miércoles jueves viernes sábado domingo segunda terça quarta quinta sexta \
    poniedziałek wtorek środa czwartek piątek sobota niedziela pazartesi salı çarşamba perşembe cumartesi \
    понедельник вторник среда четверг пятница суббота воскресенье пн чт пт сб вс \
    الاثنين الإثنين الثلاثاء الأربعاء الخميس الجمعة السبت الأحد";
/// Japan's eras, and the year before the first of each.
const ERAS: [(&str, i16); 4] = [("令和", 2018), ("r", 2018), ("平成", 1988), ("h", 1988)];
/// Words between the parts that say nothing.
const FILLERS: [&str; 12] = ["st", "nd", "rd", "th", "er", "of", "de", "feira", "年", "月", "년", "월"];

enum Part {
    Number { value: i32, digits: usize },
    Month(i8),
}

/// Runs of digits, and runs of letters.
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

fn part(word: &str) -> Option<Part> {
    let is_named = |names: &&str| word.chars().count() >= 3 && names.split(' ').any(|name| name.starts_with(word));
    match word.parse() {
        Ok(value) => Some(Part::Number { value, digits: word.len() }),
        Err(_) => MONTHS.iter().position(is_named).map(|month| Part::Month(month as i8 + 1)),
    }
}

/// Reads three words that others may follow, as a time or the end of a range does.
fn from_parts(words: [&str; 3], following: &[&str], order: Order) -> Option<Date> {
    use Part::{Month, Number};
    // A lone letter is a slip for a digit, unless it marks a time, a zone or a year.
    if following.first().is_some_and(|word| word.len() == 1 && part(word).is_none() && !"tzr".contains(word)) {
        return None;
    }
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
        // In `02 Mar - 08 Mar 2020`, the third part is no year.
        Number { digits: 2, .. } if following.iter().any(|word| part(word).is_some()) => return None,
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
        // A spreadsheet's count of days, whose fraction is the time.
        (&[days] | &[days, _], _) if is_digits(days, 5) => add_days(date(1899, 12, 30), days.parse().ok()?),
        // Unix time, in seconds or thousandths. Unless it is midnight, its date would depend on the zone.
        (&[time], _) if is_digits(time, 10) || is_digits(time, 13) => {
            let (time, day) = (time.parse::<i64>().ok()?, if time.len() == 10 { 86_400 } else { 86_400_000 });
            add_days(date(1970, 1, 1), time / day).filter(|_| time % day == 0)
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

/// What comes before a time such as `18:00`, and the year if that comes last, as in `Feb 20 18:00:00 UTC 2020`.
fn without_time(cell: &str) -> (&str, Option<&str>) {
    let is_digit = |c: char| c.is_ascii_digit();
    let Some((before, after)) = cell.split_once(':').filter(|(_, after)| after.starts_with(is_digit)) else {
        return (cell, None);
    };
    let last = after.rsplit_once(' ').map(|(_, last)| last);
    (before.trim_end_matches(is_digit), last.filter(|year| year.len() == 4 && year.chars().all(is_digit)))
}

/// The date that a cell is in each of [`ORDERS`].
pub fn readings(cell: &str) -> [Option<Date>; 3] {
    let cell = text::normal(cell).to_lowercase();
    let (date, year) = without_time(&cell);
    let words: Vec<_> = words(date).filter(|word| !FILLERS.contains(word)).chain(year).collect();
    let read =
        |words: &[&str]| ORDERS.map(|order| from_words(words, order).filter(|date| YEARS.contains(&date.year())));
    let is_weekday = |word: &str| word.chars().count() >= 2 && WEEKDAYS.split(' ').any(|day| day.starts_with(word));
    match read(&words) {
        [None, None, None] if words.len() > 3 && is_weekday(words[0]) => read(&words[1..]),
        dates => dates,
    }
}
