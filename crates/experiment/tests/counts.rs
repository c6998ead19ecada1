//! Case counts as agencies publish them, and the rest of `[calibrate]`.

use epigrid_core::Value;
use epigrid_experiment::{Experiment, InputError, Loader, internal};

const KEYS: &str = "date = 'date'\ncount = 'cases'";
const CLEAN: &str = "date,cases\n2020-02-28,7\n2020-02-29,1234\n2020-03-02,56\n";

/// `keys` go under `[calibrate]`, and may be followed by further tables. Every file except `d.csv` holds `posterior`.
fn load_with(loader: Loader, keys: &str, data: &[u8], posterior: &str) -> Result<Experiment, InputError> {
    let priors = if keys.contains("priors") { "" } else { "priors.p_infect = { from = 0, to = 1 }" };
    let text = format!("model = 'sir'\n[calibrate]\ndata = 'd.csv'\n{priors}\n{keys}");
    loader.text_with_files("e.toml", &text, &|path| {
        Ok(if path.ends_with("d.csv") { data.into() } else { posterior.into() })
    })
}

fn load(keys: &str, data: impl AsRef<[u8]>) -> Result<Experiment, InputError> {
    load_with(Loader::built_in(), keys, data.as_ref(), "")
}

/// The first date, and each row's day and count.
#[track_caller]
fn read(keys: &str, data: impl AsRef<[u8]>) -> (Option<String>, Vec<(i64, f64)>) {
    let experiment =
        load(keys, &data).unwrap_or_else(|error| panic!("{}\n{error}", String::from_utf8_lossy(data.as_ref())));
    let calibration = experiment.calibration().unwrap();
    (
        calibration.counts.first_date(),
        internal::observed_series(calibration).rows.iter().map(|row| (row.day, row.count)).collect(),
    )
}

#[track_caller]
fn assert_clean(keys: &str, data: impl AsRef<[u8]>) {
    let clean = (Some("2020-02-28".into()), vec![(0, 7.0), (1, 1234.0), (3, 56.0)]);
    assert_eq!(read(keys, &data), clean, "{}", String::from_utf8_lossy(data.as_ref()));
}

#[track_caller]
fn assert_refused(loaded: Result<Experiment, InputError>, expected: &[&str]) {
    let message = loaded.err().unwrap_or_else(|| panic!("accepted, where {expected:?} was due")).to_string();
    assert!(expected.iter().all(|part| message.contains(part)), "{expected:?} is not in: {message}");
}

#[test]
fn every_usual_spelling_of_a_date_reads_the_same() {
    for dates in [
        "2020-02-28T18:00:00|2020-02-29T17:00:00Z|2020-03-02 23:30:00.5-08:00",
        "28.02.2020 00:00:00|29.02.2020 00:00:00|02.03.2020 00:00:00",
        "28. 2. 2020|29. 2. 2020|2. 3. 2020",
        "28.02.20|29.02.20|02.03.20",
        "28/02/2020|29/02/2020|02/03/2020",
        "2/28/20|2/29/20|3/2/20",
        "2/28/2020 12:00:00 AM|2/29/2020 12:00:00 AM|3/2/2020 12:00:00 AM",
        "2020/2/28|2020/2/29|2020/3/2",
        "20200228|20200229|20200302",
        "28022020|29022020|02032020",
        "28 Feb 2020|29 Feb 2020|2 Mar 2020",
        "28-FEB-20|29-FEB-20|02-MAR-20",
        "28Feb2020|29Feb2020|02Mar2020",
        "Feb 28, 2020|Feb 29, 2020|Mar 2, 2020",
        "Friday, February 28th, 2020|Saturday, February 29th, 2020|Monday, March 2nd, 2020",
        "Fr., 28. Februar 2020|Sa., 29. Februar 2020|Mo., 2. März 2020",
        "28 de febrero de 2020|29 de febrero de 2020|2 de marzo de 2020",
        "28 февраля 2020 г.|29 февраля 2020 г.|2 марта 2020 г.",
        "2020年2月28日(金)|2020年2月29日(土)|２０２０年３月２日",
        "令和2年2月28日|令和2年2月29日|令和2年3月2日",
        "2020년 2월 28일|2020년 2월 29일|2020년 3월 2일",
        "٢٨\u{200F}/٢\u{200F}/٢٠٢٠|٢٩/٢/٢٠٢٠|٢/٣/٢٠٢٠",
        "43889|43890.75|43892",
        "Fri Feb 28 00:00:00 UTC 2020|Sat Feb 29 18:00:00 2020|Mon Mar  2 10:00:00 +0100 2020",
        "Fri, 28 Feb 2020 18:00:00 +0000|Sat, 29 Feb 2020 18:00:00 GMT|Mon, 02 Mar 2020 18:00:00 -0800",
        "ven. 28/02/2020|sam. 29/02/2020|mar. 02/03/2020",
        "28/02/20 18:00|29/02/20 9:05 PM|02/03/20 18:00:00",
        "20200228T180000Z|2020-02-29T18|2020-03-02 - 2020-03-08",
        "R2.2.28|R2.2.29|平成32年3月2日",
        "28 lutego 2020 r.|29 Şubat 2020|2 marca 2020",
        "пт 28 февраль 2020|29 fevrier 2020|Montag, 2. Mrz 2020",
        "vrijdag 28 februari 2020|29 luty 2020|الإثنين 2 مارس 2020",
        "2020-W09-5|2020-W09-6|2020-W10-1",
        "1582848000|1582934400000|1583107200",
    ] {
        let rows = dates.split('|').zip([7, 1234, 56]).map(|(date, count)| format!("\"{date}\",{count}\n"));
        assert_clean(KEYS, format!("date,cases\n{}", rows.collect::<String>()));
    }
    assert_eq!(read(KEYS, "date,cases\n2020-W09,1\n2020-W10,2").0.unwrap(), "2020-02-24");
    let weeks = read(&format!("{KEYS}\ndate_format = '%G-%V'"), "date,cases\n2020-09,1\n2020-10,2");
    assert_eq!(weeks, (Some("2020-02-24".into()), vec![(0, 1.0), (7, 2.0)]));
}

#[test]
fn what_only_resembles_a_date_is_refused() {
    for dates in [
        "3/1 18:00|3/2 18:00",
        "1.03. 10:00|2.03. 10:00",
        "02 Mar - 08 Mar 2020|09 Mar - 15 Mar 2020",
        "02.03-08.03|09.03-15.03",
        "2020-02-3O|2020-02-29",
        "Before 19 February 2020|20 February 2020",
        "1582844400|1582930800",
    ] {
        let rows: String = dates.split('|').map(|date| format!("{date},5\n")).collect();
        assert_refused(load(KEYS, format!("date,cases\n{rows}")), &["d.csv:2", "not a date"]);
    }
}

#[test]
fn a_messy_table_reads_as_the_clean_one() {
    for data in [
        "\u{FEFF}date,cases\r\n2020-03-02,56\r\n\r\n2020-02-29,1234\r\n2020-02-28,7",
        "Daily cases\nBy date; provisional\n\ndate;cases\n2020-02-28;7,0\n2020-02-29;1.234\n2020-03-02;56\nTotal;1297\nUpdated 2020-03-02",
        "date,cases,\n2020-02-28,7,a\n2020-02-29,1234,b\n2020-03-02,56,,,\nSource: us, and them, too",
        "\"\",\"date\",\"cases\"\n\"1\",2020-02-28,7\n\"2\",2020-02-29,1 234\n\"3\",2020-03-01,NA\n\"4\",2020-03-02,56",
        "cases\tdate\n#affected\t#date\n\t2020-02-27\n7.0\t2020-02-28\n1,234\t2020-02-29\n-\t2020-03-01\n56\t2020-03-02",
        "date,cases,note\n2020-02-28,7,\"two\nlines, \"\"quoted\"\"\"\n2020-02-29,1234,5\" deep\n2020-03-01,NaN\n2020-03-02,56",
        "\"date\"\t\"cases\"\n\"1\"\t2020-02-28\t7\n\"2\"\t2020-02-29\t1234\n\"3\"\t2020-03-02\t56",
        "date,cases\n2020-02-28,7\n2020-02-29,1234\n2020-03-02,56\nTotal to 2020-03-02,1297",
        "date|cases\n2020-02-28|٧\n2020-02-29|١٬٢٣٤\ndate|cases\n2020-03-02|５６\n2020-03-03",
    ] {
        assert_clean(KEYS, data);
    }
    assert_clean(KEYS, format!("\u{FEFF}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_clean(&format!("{KEYS}\ndecimal = '.'"), CLEAN.replace("1234", "\"1,234\""));
    assert_eq!(read(KEYS, "date,cases\n2021-04-20,\"2,95,041\"").1, [(0, 295_041.0)]);
}

#[test]
fn names_in_any_script_match_however_they_are_composed() {
    for [date, count, place, wanted, written] in [
        ["Time", "Fälle", "Land", "Österreich", "O\u{308}sterreich"],
        ["日付", "陽性者数", "地域", "ガス", "カ\u{3099}ス"],
        ["Дата", "Случаи", "Регион", "Алтай", "Алтаи\u{306}"],
        ["التاريخ", "الحالات", "المنطقة", "الرياض", "\u{200F}الرياض"],
    ] {
        let rows: String = CLEAN.lines().skip(1).map(|row| format!("{row},{written}\n{row}0,x\n")).collect();
        let keys = format!("date = '{date}'\ncount = '{count}'\nwhere = {{ '{place}' = '{wanted}' }}");
        assert_clean(&keys, format!("{date},{count},{place}\n{rows}"));
    }
}

#[test]
fn an_old_encoding_is_asked_for_and_not_guessed() {
    let (keys, data) = ("date = '日付'\ncount = 'cases'", CLEAN.replace("date", "日付"));
    let bytes = encoding_rs::SHIFT_JIS.encode(&data).0;
    assert_refused(load(keys, &bytes), &["no column `日付`", "`encoding`"]);
    for name in ["shift_jis", "cp932"] {
        assert_clean(&format!("{keys}\nencoding = '{name}'"), &bytes);
    }
}

#[test]
fn a_format_is_decided_from_all_rows_or_else_asked_for() {
    let data = "date,cases,id\n03/04/2020,1,1\n04/04/2020,2,1\n";
    assert_refused(load(KEYS, data), &["d.csv:2", "2020-04-03 or 2020-03-04", "date_format"]);
    for (format, first) in [("%d/%m/%Y", "2020-04-03"), ("%m/%d/%Y", "2020-03-04"), ("MM/DD/YYYY", "2020-03-04")] {
        assert_eq!(read(&format!("{KEYS}\ndate_format = '{format}'"), data).0.unwrap(), first);
    }
    assert_eq!(read(&format!("{KEYS}\nwhere.id = 1"), format!("{data}04/13/2020,3,2")).0.unwrap(), "2020-03-04");
    assert_eq!(read(KEYS, data.replace('/', ".")).0.unwrap(), "2020-04-03");
}

#[test]
fn a_table_that_could_be_misread_is_refused_at_its_line() {
    for (from, to, expected) in [
        ("1234", "\"1,234\"", &["d.csv:3", "decimal", "[calibrate]"][..]),
        ("1234", "1.234", &["d.csv:3", "decimal"]),
        ("1234", "1,234", &["d.csv:3", "needs quotes"]),
        ("1234", "<5", &["d.csv:3", "not a count"]),
        ("1234", "12²", &["d.csv:3", "not a count"]),
        ("1234", "5%", &["d.csv:3", "not a count"]),
        ("1234", "1234,\"late", &["d.csv:3", "quote"]),
        ("\n2020-02-2", ",\"late\n2020-02-2", &["d.csv:1", "quote"]),
        ("1234", "inf", &["d.csv:3", "not a count"]),
        ("2020-02-29", "2020-02-28", &["d.csv:3", "repeated", "`where`"]),
        ("2020-02-29", "", &["d.csv:3", "not a date"]),
        ("2020-02-29", "29/02/2020", &["d.csv:3", "not a date"]),
        ("2020-03-02", "2020-02-30", &["d.csv:4", "not a date"]),
        ("2020-", "2563-", &["d.csv:2", "not a date"]),
        ("cases", "Cases", &["e.toml", "did you mean `Cases`"]),
        ("cases", "cases,cases", &["two columns"]),
    ] {
        assert_refused(load(KEYS, CLEAN.replace(from, to)), expected);
    }
    assert_refused(load(KEYS, "date,cases,deaths,note\n2020-01-01,5,0,\n2020-01-02,1,234,7,"), &["needs quotes"]);
    assert_refused(load("step = 'day'\ncount = 'n'", "day,n\n1.000,5\n2.000,6"), &["decimal"]);
    assert_refused(load(KEYS, "date,cases\n13/04/2020,1\n04/14/2020,1"), &["mixes"]);
    assert_refused(load(KEYS, "date,cases\n2020-01-01,NA"), &["no row"]);
}

#[test]
fn bad_settings_are_named() {
    for (more, expected) in [
        ("partcles = 5", "did you mean `particles`"),
        ("particles = 100\nmax_runs = 99", "`max_runs` must be a whole number from 100"),
        ("step = 'date'", "either `date` or `step`"),
        ("match = 'infectd'", "did you mean `infected`"),
        ("match = 'infected'\ncumulative = true", "rises and falls"),
        ("cumulative = true", "falls from 1234 to 56"),
        ("until = 2020-01-01", "nothing to fit"),
        ("until = '03/04/2020'", "must be a date"),
        ("where.cases = 8", "has `8` in `cases`"),
        ("priors = {}", "from 1 to 50 priors"),
        ("priors.p_infct = { from = 0, to = 1 }", "did you mean `p_infect`"),
        ("priors.p_infect = { from = 0, to = 2 }", "from 0 to 1, not 2"),
        ("priors.p_infect = { from = 0.5, to = 0.1 }", "`from` below `to`"),
        ("priors.p_infect = 0.5", "must be a range"),
        ("priors.boundary = { from = 0, to = 1 }", "not a number"),
        ("[params]\np_infect = 0.1", "given twice"),
        ("[sweep]\ndensity = [0.5, 1]", "no `[sweep]`"),
        ("[interventions.l]\ninfect = 1\nstart_date = 2020-03-01\nstart_step = 2", "given twice"),
    ] {
        assert_refused(load(&format!("{KEYS}\n{more}"), CLEAN), &[expected]);
    }
    let undated = "model = 'sir'\n[interventions.l]\ninfect = 1\nstart_date = 2020-03-01";
    assert_refused(Loader::built_in().text("e.toml", undated), &["e.toml:4", "`start_step`"]);
}

#[test]
fn running_totals_become_rises_that_span_the_gaps() {
    let experiment =
        load(&format!("{KEYS}\ncumulative = true"), "date,cases\n2020-01-01,5\n2020-01-02,9\n2020-01-05,8").unwrap();
    let calibration = experiment.calibration().unwrap();
    let rows: Vec<_> = internal::observed_series(calibration)
        .rows
        .iter()
        .map(|row| (row.count, row.window.before, row.window.last))
        .collect();
    assert_eq!((rows, calibration.counts.total()), (vec![(5.0, None, 0), (4.0, Some(0), 1), (-1.0, Some(1), 4)], 8.0));
}

#[test]
fn weekly_rows_are_sums_only_if_aggregate_says_so() {
    for (more, last, notes) in [("", 7, 1), ("aggregate = 7", 13, 1), ("aggregate = 7\nabsent = 'missing'", 13, 0)] {
        let experiment = load(&format!("step = 'day'\ncount = 'n'\n{more}"), "day,n\n3,1\n10,2\n24,3").unwrap();
        let calibration = experiment.calibration().unwrap();
        assert_eq!(
            (internal::observed_series(calibration).window(7).last, calibration.counts.notes.len()),
            (last, notes)
        );
        assert_eq!(internal::scale_and_offset(calibration, &[0.5]), (1.0, 3));
    }
    let (keys, uneven) = ("step = 'day'\ncount = 'n'", "day,n\n0,1\n7,2\n15,3\n22,4\n29,5");
    assert_refused(load(&format!("{keys}\naggregate = 7"), uneven), &["mostly 7 days apart"]);
    assert_eq!(load(keys, uneven).unwrap().calibration().unwrap().counts.notes.len(), 1);
    let midweek = load(&format!("{keys}\naggregate = 7\nuntil = 8"), "day,n\n0,1\n7,2\n14,3").unwrap();
    assert_eq!(internal::observed_series(midweek.calibration().unwrap()).until, 13);
}

#[test]
fn a_start_date_moves_with_the_offset() {
    let more = "priors.offset = { from = -10, to = 9 }\npriors.l.infect = { from = 1, to = 999, scale = 'log' }";
    let experiment =
        load(&format!("{KEYS}\n{more}\n[interventions.l]\nstart_date = 2020-03-01\nduration = 20"), CLEAN).unwrap();
    for (share, expected) in [(0.0, [0, 11, 1]), (0.5, [2, 20, 31]), (1.0, [11, 20, 999])] {
        let scenario = internal::trial(&experiment, &[share, share]).unwrap().scenario;
        assert_eq!(
            ["start_step", "duration", "infect"].map(|key| scenario.interventions()[0].values.count(key)),
            expected
        );
    }
}

#[test]
fn a_setting_fixes_what_had_a_prior_or_gives_it_one() {
    let loader = Loader::built_in()
        .set("p_infect=0.2")
        .set("density={from=0.5,to=1}")
        .set("calibrate.priors.scale={from=1,to=2}");
    let experiment = load_with(loader, &format!("{KEYS}\n[params]\ndensity = 1"), CLEAN.as_bytes(), "").unwrap();
    let names: Vec<_> = experiment.calibration().unwrap().priors.iter().map(|prior| prior.name.as_str()).collect();
    assert_eq!(names, ["density", "scale"]);
    assert_eq!(internal::trial(&experiment, &[0.0, 0.0]).unwrap().scenario.params().real("p_infect"), 0.2);

    let loader = Loader::built_in().set("calibrate.offset=3").set("particles=40");
    let keys = format!("{KEYS}\npriors = {{ offset = {{ from = 0, to = 9 }}, scale = {{ from = 1, to = 2 }} }}");
    let experiment = load_with(loader, &keys, CLEAN.as_bytes(), "").unwrap();
    let calibration = experiment.calibration().unwrap();
    assert_eq!((internal::scale_and_offset(calibration, &[0.5]), calibration.particles), ((1.5, 3), 40));
}

#[test]
fn a_posterior_is_drawn_by_weight_and_keeps_each_particles_dates() {
    let scenario = |samples: usize, posterior: &str| {
        let design = format!("[design]\nkind = 'posterior'\nfile = 'p.csv'\nsamples = {samples}");
        let more = "[interventions.l]\ninfect = 1\n[sweep]\nl.start_date = [2020-03-01, 2020-03-11]";
        load_with(Loader::built_in(), &format!("{KEYS}\n{design}\n{more}"), CLEAN.as_bytes(), posterior)
    };
    let posterior = "p_infect,scale,offset,weight\n0.1,2,0,3\n0.2,2,5,1\n0.3,2,9,0";
    let (many, few) = (scenario(1000, posterior).unwrap(), scenario(10, posterior).unwrap());
    assert!(many.calibration().is_none() && many.points() == 2000);
    let points: Vec<_> = (0..2000).map(|index| many.point(index).unwrap()).collect();
    let count = |p_infect: f64, step| {
        let points =
            points.iter().map(|point| point.scenario()).filter(|one| one.params().real("p_infect") == p_infect);
        points.filter(|one| *one.interventions()[0].values.get("start_step") == Value::Int(step)).count()
    };
    // Four standard errors.
    assert!(
        count(0.1, 2).abs_diff(750) < 55 && count(0.1, 12) == count(0.1, 2) && count(0.2, 17) == 1000 - count(0.1, 2)
    );
    let seeds: std::collections::HashSet<_> = points.iter().map(|point| point.run_seed(0).0).collect();
    assert_eq!(seeds.len(), 2000, "a particle that is drawn again has other runs");
    assert!((0..20).all(|index| few.point(index).unwrap().identity() == points[index].identity()));

    assert_refused(scenario(5, "p_infect\n0.1"), &["`weight`"]);
    assert_refused(scenario(5, "p_infect,weight\n0.1,-1"), &["p.csv:2", "`weight`"]);
    assert_refused(scenario(5, "density,weight\n0.1,1"), &["`p_infect` has a prior"]);
}
