//! Bad input is refused with its line, its key, its value and what is allowed.

use epigrid_experiment::Loader;

fn error_of(loader: &Loader, text: &str) -> String {
    let checked = loader
        .text("bad.toml", text)
        .and_then(|experiment| (0..experiment.points()).try_for_each(|index| experiment.point(index).map(drop)));
    checked.expect_err(text).to_string()
}

/// The fault is on the last line of each text.
#[test]
fn each_fault_is_named_with_its_line() {
    let cases: &[(&str, &[&str])] = &[
        ("replica = 5", &["`replica`", "did you mean `replicas`"]),
        ("width = 5", &["`width`", "[params]"]),
        ("replicas = 0", &["`replicas`", "from 1 to 100000000", "not 0"]),
        ("replicas = 2.5", &["whole number", "2.5"]),
        ("seed = -1", &["`seed`", "at least 0"]),
        ("seed = 99999999999999999999", &["`seed`", "whole number"]),
        ("max_steps = 1e9", &["`max_steps`", "100000000"]),
        ("paired = 'yes'", &["true or false", "\"yes\""]),
        ("seed = 1\nseed = 2", &["`seed` is given twice"]),
        ("max_steps = 1\nMax-Steps = 2", &["`max_steps` is given twice"]),
        ("seed = ", &["not valid TOML"]),
        ("params = 3", &["`params` must be a table"]),
        ("[params]\np_infct = 0.1", &["`p_infct`", "did you mean `p_infect`"]),
        ("[params]\nd_e = 2", &["belongs to the model `town`"]),
        ("[params]\nreplicas = 2", &["belongs at the top"]),
        ("[params]\np_infect = 1.5", &["`p_infect`", "from 0 to 1", "1.5"]),
        ("[params]\np_infect = nan", &["`p_infect`", "NaN"]),
        ("[params]\np_infect = true", &["`p_infect`", "true"]),
        ("[params]\nfar_contacts = inf", &["finite"]),
        ("[params]\nimmune_steps = 2.5", &["whole number", "inf"]),
        ("[params]\nboundary = 'tours'", &["`closed` or `torus`", "did you mean `torus`"]),
        ("[params]\np_infect = [0.1]", &["`[sweep]`"]),
        ("[params]\nneighborhood = 'moore'\nneighbourhood = 'moore'", &["given twice"]),
        ("[params]\nsize = 5\nwidth = 5", &["`width` is given twice", "`size`"]),
        ("params.p_infect = 0.1\nsweep.p_infect = [0.2]", &["`p_infect` is given twice"]),
        ("[params]\nboundary = 'torus'\nheight = 2", &["at least 3 on a torus", "2"]),
        ("[params]\nsize = 65537", &["2^32 cells"]),
        ("[params]\nstart = 'edge'\ninitial_infected = 3", &["takes no `initial_infected`"]),
        ("[params]\nmap = 'nowhere.txt'", &["cannot read nowhere.txt"]),
        ("params.boundary = 'torus'\nsweep.width = [5, 2, 5.5e1]", &["at least 3", "width = 2"]),
        ("sweep.p_infect = []", &["empty"]),
        ("sweep.p_infect = [0.1, '0.10']", &["0.1 twice"]),
        ("sweep.p_infect = { from = 0, to = 1, step = 0 }", &["`step` of 0"]),
        ("sweep.p_infect = { from = 0, to = 1, step = 0.3 }", &["does not reach 1"]),
        ("sweep.p_infect = { from = 1, to = 0, step = 0.5 }", &["does not reach 0"]),
        ("sweep.p_infect = { from = 0, to = 1, step = 1e-300 }", &["limit of 10000000"]),
        ("sweep.p_infect = { from = 0, to = 1 }", &["`step` or a `count`"]),
        ("sweep.p_infect = { from = 0, to = 1, stop = 1 }", &["did you mean `step`"]),
        ("sweep.p_infect = { from = 0, to = 1, count = 1 }", &["at least 2"]),
        ("sweep.p_infect = { from = 0.5, to = 0.5, count = 3 }", &["0.5 twice"]),
        ("sweep.p_infect = { from = 0, to = 1, count = 3, scale = 'log' }", &["above 0"]),
        ("sweep.far_contacts = { from = 0, to = 1e300, count = 3 }", &["28 digits"]),
        ("sweep.width = { from = 1, to = 2, count = 3 }", &["holds 1.5", "whole number"]),
        ("sweep.boundary = { from = 1, to = 2, count = 2 }", &["takes a list"]),
        ("sweep.density = [0, 1]\nsweep.p_infect = { from = 0, to = 1, count = 1e7 }", &["20000000 points", "limit"]),
        ("sweep.p_infect = { from = 0, to = 1, count = 41 }\nreplicas = 1e8", &["4100000000 runs", "limit"]),
        ("replicas = { max = 9, of = 'atack_rate', within = 0.1 }", &["did you mean `attack_rate`"]),
        ("replicas = { min = 10, max = 9, of = 'steps', within = 0.1 }", &["`min`", "from 1 to 9"]),
        ("output.series = { evry = 2 }", &["did you mean `every`"]),
        ("design = { kind = 'sobol', samples = 8 }", &["nothing to sample"]),
        ("design = { samples = 8 }", &["\"grid\" takes no `samples`"]),
        ("[interventions.a]\nscale.infectious_steps = 2", &["cannot change during a run"]),
        ("[interventions.a]\ninfect = 1\nstart_setp = 2", &["did you mean `start_step`"]),
        ("[interventions.a]\ninfect = 1\nduration = 2\nend_below = 0.1", &["not both"]),
        ("[interventions.a]\ninfect = 1\ndelay = 2", &["`start_above`"]),
        ("[interventions.a]\nset.p_infect = 2", &["`a.set.p_infect`", "from 0 to 1"]),
        ("interventions.a.duration = 3", &["does nothing"]),
        ("interventions.lockdown.infect = 1\nsweep.'lockdwn.enabled' = [true]", &["did you mean `lockdown`"]),
    ];
    for (text, expected) in cases {
        let error = error_of(&Loader::built_in(), &format!("model = 'sir'\n{text}\n"));
        let place = format!("bad.toml:{}", text.lines().count() + 1);
        assert!(expected.iter().all(|part| error.contains(part)) && error.contains(&place), "{text}\n{error}");
    }
}

#[test]
fn the_model_must_be_named_and_known() {
    assert!(error_of(&Loader::built_in(), "").contains("bad.toml needs a `model`"));
    assert!(error_of(&Loader::built_in(), "model = 'walker'").contains("did you mean `walkers`"));
}

#[test]
fn a_faulty_override_is_shown() {
    for (settings, expected) in [
        (&["p_infect"][..], "NAME=VALUE"),
        (&["p_infect=2"], "--set p_infect=2"),
        (&["replcas=2"], "did you mean `replicas`"),
        (&["seed=1", "seed=2"], "given twice"),
        (&["size=5", "width=6"], "given twice"),
        (&["p_infect=[0.1,"], "not valid TOML"),
    ] {
        let error =
            error_of(&settings.iter().fold(Loader::built_in(), |loader, setting| loader.set(setting)), "model = 'sir'");
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn huge_and_deeply_nested_files_are_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((16 << 20) + 1).unwrap();
    assert!(Loader::built_in().file(file.path()).err().unwrap().message().contains("16 MiB"));
    for nested in [format!("seed = {}", "[".repeat(100_000)), format!("{}a = 1", "a.".repeat(100_000))] {
        assert!(error_of(&Loader::built_in(), &nested).len() < 2000);
    }
}
