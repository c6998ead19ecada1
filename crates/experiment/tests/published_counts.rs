//! Counts by period and in other layouts, and the warnings when their reading rests on a guess.

use epigrid_experiment::{Counts, Loader, internal::series_of};

/// Reads `data` for both methods, which must agree.
fn load(keys: &str, data: &str) -> Result<Counts, String> {
    let [abc, likelihood] = ["", "[[calibrate.observe]]\n"].map(|heading| {
        let text = format!(
            "model = 'sir'\n[calibrate]\ndata = 'd.csv'\npriors.p_infect = {{ from = 0, to = 1 }}\n{heading}{keys}"
        );
        let loaded = Loader::built_in().text_with_files("e.toml", &text, &|_| Ok(data.into()));
        loaded
            .map(|experiment| experiment.calibration().unwrap().series()[0].clone())
            .map_err(|error| error.to_string())
    });
    assert_eq!(abc.is_ok(), likelihood.is_ok(), "{keys}: {:?}", abc.err().or(likelihood.err()));
    abc.and_then(|abc| {
        likelihood.inspect(|counts| assert!(!counts.notes.is_empty() || rows(&abc) == rows(counts), "{keys}"))
    })
}

/// Each row's first and last day, and its count.
fn rows(counts: &Counts) -> String {
    let series = series_of(counts);
    let rows = series.rows.iter().map(|row| {
        let [first, last] = [row.window.before.map_or(row.window.last, |before| before + 1), row.window.last]
            .map(|day| series.label(day));
        if first == last { format!("{last}={}", row.count) } else { format!("{first}..{last}={}", row.count) }
    });
    rows.collect::<Vec<_>>().join(" ").replace("2021-", "")
}

const DATED: &str = "date = 'date'\ncount = 'n'\n";
const WEEKLY: &str = "date,n\n2021-03-07,5\n2021-03-14,8";
const WEEKDAYS: &str = "date,n\n2021-03-04,1\n2021-03-05,2\n2021-03-08,9\n2021-03-09,4";
const WIDE: &str = "area,lat,3/13/21,3/14/21,3/15/21\nEast,0.5,1,4,9\nWest,7.5,0,2,3";
const LINES: &str = "id,date\n1,2021-03-03\n2,2021-03-01\n3,2021-03-03";
const CODED: &str = "date,n\n2021-03-01,4\n2021-03-02,-9999\n2021-03-03,6";

#[test]
fn each_key_says_which_days_a_row_covers() {
    for (keys, data, expected) in [
        ("period = 'week'\ndated = 'start'", WEEKLY, "03-07..03-13=5 03-14..03-20=8"),
        ("period = 'week'\ndated = 'end'", WEEKLY, "03-01..03-07=5 03-08..03-14=8"),
        ("period = 'since_last'", WEEKDAYS, "03-04=1 03-05=2 03-06..03-08=9 03-09=4"),
        ("absent = 'zero'", WEEKDAYS, "03-04=1 03-05=2 03-06=0 03-07=0 03-08=9 03-09=4"),
        ("absent = 'missing'", WEEKDAYS, "03-04=1 03-05=2 03-08=9 03-09=4"),
        ("period = 'month'", "date,n\n2021-01-01,3\n2021-02-01,7", "01-01..01-31=3 02-01..02-28=7"),
        ("na = [-9999]\nabsent = 'missing'", CODED, "03-01=4 03-03=6"),
        ("where.area = ['a', 'c']", "date,area,n\n2021-03-01,a,1\n2021-03-01,b,20\n2021-03-01,c,3", "03-01=4"),
    ] {
        let counts = load(&format!("{DATED}{keys}"), data).unwrap();
        assert_eq!((rows(&counts).as_str(), &counts.notes[..]), (expected, &[][..]), "{keys}");
    }
}

#[test]
fn numbered_weeks_and_other_layouts_are_read() {
    let weeks = "y,w,n\n2020,53,1\n2021,1,2";
    for (keys, data, expected) in [
        ("date = ['y', 'w']\ncount = 'n'", weeks, "2020-12-28..01-03=1 01-04..01-10=2"),
        ("date = ['y', 'w']\ncount = 'n'\nweeks = 'cdc'", weeks, "2020-12-27..01-02=1 01-03..01-09=2"),
        ("layout = 'wide'\nwhere.area = 'East'\ncumulative = true", WIDE, "03-13=1 03-14=3 03-15=5"),
        ("layout = 'wide'\nwhere.area = ['East', 'West']", WIDE, "03-13=1 03-14=6 03-15=12"),
        ("layout = 'lines'\ndate = 'date'", LINES, "03-01=1 03-02=0 03-03=2"),
    ] {
        assert_eq!(rows(&load(keys, data).unwrap()), expected, "{keys}");
    }
    let by_week = load("step = 'week'\ncount = 'n'\nperiod = 'week'", "week,n\n0,5\n1,8").unwrap();
    assert_eq!(series_of(&by_week).rows.iter().map(|row| row.window.last).collect::<Vec<_>>(), [6, 13]);
}

#[test]
fn a_guess_brings_a_warning_that_names_the_key() {
    for (keys, data, key) in [
        (format!("{DATED}period = 'week'"), WEEKLY, "`dated = "),
        (DATED.into(), WEEKLY, "`period = \"week\"`"),
        (DATED.into(), WEEKDAYS, "`absent = "),
        (DATED.into(), CODED, "`na = [-9999]`"),
        ("step = 'Week'\ncount = 'n'".into(), "Week,n\n0,5\n1,8", "`period = \"week\"`"),
    ] {
        let notes = load(&keys, data).unwrap().notes;
        assert!(notes.concat().contains(key), "{keys}: {notes:?}");
    }
}

#[test]
fn where_warns_of_a_value_that_is_spelt_in_another_way() {
    let read = |wanted: &str, area: &str| {
        let data = format!("date,area\n2021-03-01,Évora\n2021-03-01,{area}");
        let counts = load(&format!("layout = 'lines'\ndate = 'date'\nwhere.area = {wanted}"), &data).unwrap();
        (rows(&counts), counts.notes.concat())
    };
    for area in ["ÉVORA", "Évora.", "Évora *", "Évora¹"] {
        let (rows, notes) = read("'Évora'", area);
        assert!(rows == "03-01=1" && notes.contains(&format!("`{area}` in `area` are left out")), "{rows} {notes}");
    }
    assert_eq!(read("'Évora'", "Faro"), ("03-01=1".into(), String::new()));
    assert_eq!(read("['Évora', 'ÉVORA']", "ÉVORA"), ("03-01=2".into(), String::new()));
}

#[test]
fn another_layout_is_refused_with_the_one_that_fits() {
    for (keys, data, layout) in [
        (DATED, WIDE, "wide"),
        ("date = 'date'\ncount = 'East'", WIDE, "wide"),
        ("date = 'date'", LINES, "lines"),
        ("date = 'date'\ncount = 'id'", LINES, "lines"),
    ] {
        let message = load(keys, data).err().unwrap();
        assert!(message.contains(&format!("`layout = \"{layout}\"`")), "{message}");
    }
}

#[test]
fn a_design_may_be_separated_by_spaces_and_have_no_header() {
    let text =
        "model = 'sir'\ndesign = { kind = 'table', file = 'p.txt', columns = ['id', 'p_infect'], ignore = ['id'] }";
    let experiment =
        Loader::built_in().text_with_files("e.toml", text, &|_| Ok("1 1.0e-01\n2  2.5e-01\n".into())).unwrap();
    let values = [0, 1].map(|point| experiment.point(point).unwrap().scenario().params().real("p_infect"));
    assert_eq!((values, experiment.points()), ([0.1, 0.25], 2));
}
