//! An experiment that loads is written as TOML that loads as the same experiment.

use std::fs;

use epigrid_experiment::{Experiment, Loader, internal};
use proptest::{prelude::*, test_runner::RngSeed};

/// A TOML string with every character escaped, written independently of the writer under test.
fn escaped(text: &str) -> String {
    format!("\"{}\"", text.chars().map(|letter| format!("\\U{:08X}", u32::from(letter))).collect::<String>())
}

fn load(text: &str) -> Option<Experiment> {
    Loader::built_in().text_with_files("test", text, &|_| Ok("day,cases\n1,2".into())).ok()
}

fn assert_reads_back(experiment: &Experiment) {
    for text in [experiment.to_toml(), experiment.to_commented_toml()] {
        let again = load(&text).unwrap_or_else(|| panic!("this does not load:\n{text}"));
        assert_eq!(again.to_toml(), experiment.to_toml());
        assert_eq!(again.columns(), experiment.columns());
        assert_eq!(again.point(0).unwrap().identity(), experiment.point(0).unwrap().identity());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_name_and_number_read_back(name in r#"a['"\\#=\[\] \n\r\t\x00\x7fé𝄞a-c]{0,8}"#, factor in prop::num::f64::POSITIVE) {
        let (key, swept) = (escaped(&name), escaped(&format!("{name}.enabled")));
        let text = format!(
            "model = 'sir' # ''\n[interventions.{key}] # \"\nscale = {{ p_infect = {factor:e} }}\n[sweep]\n{swept} = [true, false]"
        );
        let experiment = load(&text);
        prop_assume!(experiment.is_some());
        assert_reads_back(&experiment.unwrap());
    }
}

#[test]
fn a_name_with_both_kinds_of_quote_reads_back() {
    assert_reads_back(&load("model = 'sir'\n[interventions.\"mayor's \\\"order\\\"\"]\ninfect = 1").unwrap());
}

#[test]
fn a_sweep_that_lists_a_million_values_reads_back_from_a_file() {
    let values: Vec<_> = (0..1_000_000).map(|index| (f64::from(index) / 1_000_003.0).to_string()).collect();
    let experiment = load(&format!("model = 'sir'\nsweep.p_infect = [{}]", values.join(", "))).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, experiment.to_commented_toml()).unwrap();
    assert!(file.as_file().metadata().unwrap().len() > 16 << 20);
    assert!(internal::is_same_experiment(&Loader::built_in().file(file.path()).unwrap(), &experiment));
}
