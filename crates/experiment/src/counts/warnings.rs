//! Warnings about counts whose reading rests on a guess. Each names the key that settles it.

use super::periods::{Period, Periods};
use crate::time_series::TimeSeries;

/// The advice for rows that are so many days apart. `aggregate` only exists without `observe` tables.
pub fn advice_on_period(gap: i64, has_aggregate: bool) -> String {
    match gap {
        28..=31 => "`period = \"month\"`".into(),
        7 if has_aggregate => "`period = \"week\"` or `aggregate = 7`".into(),
        7 => "`period = \"week\"`".into(),
        _ if has_aggregate => format!("`aggregate = {gap}` or `period = \"since_last\"`"),
        _ => "`period = \"since_last\"`".into(),
    }
}

/// The guesses in reading counts of events, whose rows are mostly `gap` apart, as covering `period`.
pub fn of_periods(
    series: &TimeSeries,
    periods: &Periods,
    period: Period,
    gap: i64,
    has_aggregate: bool,
) -> Vec<String> {
    let (mut warnings, name) = (Vec::new(), &series.name);
    let is_guessed = periods.period.is_none() && periods.absent_is_zero.is_none();
    let stride = if let Period::Days(days) = period { days } else { 1 };
    let gaps = series.values.array_windows().filter(|[one, next]| next.0 - one.0 > stride).count();
    if is_guessed && stride == 1 && gap > 1 {
        let dated = if gap == 7 { ", and `dated` to say which day of it the date is" } else { "" };
        warnings.push(format!(
            "The rows are mostly {gap} days apart, and each is taken as the count of one day. If it is the sum of {gap}, say {}{dated}. If the other days had no cases, say `absent = \"zero\"`.",
            advice_on_period(gap, has_aggregate)
        ));
    } else if is_guessed && gaps > 0 {
        warnings.push(format!(
            "`{name}` has gaps, {gaps} in all, whose counts are taken as unknown. If they had no cases, say `absent = \"zero\"`. If the next row includes them, say `period = \"since_last\"`. Otherwise say `absent = \"missing\"`."
        ));
    }
    if period == Period::Days(7) && series.is_dated && periods.dated_at_end.is_none() {
        warnings.push(format!(
            "Each date of `{name}` is taken as the first day of its week. If it is the last, say `dated = \"end\"`, and otherwise `dated = \"start\"`."
        ));
    }
    warnings
}

/// A warning if a negative number looks like a code for an unknown count.
pub fn of_codes(TimeSeries { name, values, .. }: &TimeSeries) -> Option<String> {
    let (lowest, total) =
        values.iter().fold((0.0f64, 0.0), |(lowest, total), &(_, value)| (lowest.min(value), total + value));
    let is_nines = lowest <= -999.0 && (-lowest).to_string().bytes().all(|digit| digit == b'9');
    (total < 0.0 || is_nines).then(|| {
        format!("`{name}` has a count of {lowest}, and a total of {total}. If {lowest} means that a count is unknown, say `na = [{lowest}]`.")
    })
}

/// A warning if a column of steps seems to number longer periods than days.
pub fn of_step_name(name: &str) -> Option<String> {
    let period = ["week", "month"].into_iter().find(|period| name.to_lowercase().contains(period))?;
    Some(format!(
        "`{name}` is taken to number days. If it numbers {period}s, say `period = \"{period}\"`, and otherwise `period = \"day\"`."
    ))
}
