//! Very large inputs, on which a quadratic algorithm would take hours.

use epigrid_experiment::{Experiment, InputError, Loader};

const MANY: usize = 50_000;
const TABLE: &str = "design = { kind = 'table', file = 'table' }";
const COUNTS: &str =
    "[calibrate]\ndata = 'table'\nstep = 'day'\ncount = 'cases'\npriors.p_infect = { from = 0, to = 1 }\n";

fn load(text: &str, file: &str) -> Result<Experiment, InputError> {
    Loader::built_in().text_with_files("large.toml", &format!("model = 'sir'\n{text}"), &|_| Ok(file.into()))
}

/// The pattern repeated `count` times, with each `#` replaced by the number of the repeat.
fn numbered(pattern: &str, count: usize) -> String {
    (0..count).map(|number| pattern.replace('#', &number.to_string())).collect()
}

#[test]
fn what_has_a_limit_is_read_up_to_it_and_refused_beyond() {
    let interventions = |count| load(&numbered("interventions.a#.infect = 1\n", count), "");
    let name = |length| load(&format!("interventions.{}.infect = 1", "a".repeat(length)), "");
    let filters = |count| {
        let table = format!("day,cases{}\n1,1{}", numbered(",k#", count), ",1".repeat(count));
        load(&(COUNTS.to_owned() + &numbered("where.k# = 1\n", count)), &table)
    };
    let loads: [(&dyn Fn(usize) -> _, _); 3] = [(&interventions, 1000), (&name, 200), (&filters, 100)];
    for (load, limit) in loads {
        load(limit).unwrap();
        assert!(load(limit + 1).err().unwrap().message().contains(&format!("at most {limit} ")));
    }
}

#[test]
fn a_table_that_would_fill_the_memory_is_refused_before_it_is_split() {
    for (table, limit) in [("0\n".repeat(20_000_001), "lines"), ("0,".repeat(50_000_001), "cells")] {
        for text in [TABLE, COUNTS, "params.density_map = 'table'"] {
            assert!(
                load(text, &table).err().unwrap().message().contains(&format!("{limit}, over the limit")),
                "{text}"
            );
        }
    }
}

#[test]
fn a_repeated_column_is_refused_before_any_value_is_read() {
    let table = "p_infect,".repeat(MANY) + &"\nx".repeat(MANY);
    assert_eq!(load(TABLE, &table).err().unwrap().message(), "`p_infect` is given twice");
}

#[test]
fn a_repeated_day_is_found_in_a_wide_and_long_table() {
    let table = format!("day,cases{}\n{}{},1", numbered(",k#", MANY), numbered("#,1\n", MANY), MANY - 1);
    assert!(load(COUNTS, &table).err().unwrap().message().contains("`49999` is repeated"));
}

#[test]
fn a_runaway_name_of_a_column_is_not_suggested() {
    let table = format!("{},cases\n1,2", "x".repeat(MANY));
    assert!(load(COUNTS, &table).err().unwrap().message().ends_with("expected `cases`"));
}

#[test]
fn a_sweep_over_many_maps_is_read_and_written() {
    let experiment = load(&format!("sweep.map = [{}]", numbered("'../#.txt',", MANY)), "si").unwrap();
    assert_eq!(experiment.inputs().len(), MANY);
    assert!(experiment.to_toml().ends_with("\"49999.txt\"]\n"));
}
