//! What an experiment file means, however it is written.

use std::{collections::HashSet, fs};

use epigrid_core::Value;
use epigrid_experiment::{Experiment, Loader, internal};

fn load(text: &str) -> Experiment {
    Loader::built_in().text("test.toml", text).unwrap_or_else(|error| panic!("{error}"))
}

fn sir(text: &str) -> Experiment {
    load(&format!("model = 'sir'\n{text}"))
}

/// A parameter at each point.
fn column(experiment: &Experiment, name: &str) -> Vec<String> {
    let position = experiment.columns().iter().position(|column| column.name == name).unwrap();
    (0..experiment.points())
        .map(|index| experiment.point(index).unwrap().values().nth(position).unwrap().to_string())
        .collect()
}

fn seed(experiment: &Experiment, point: usize, replica: u32) -> u64 {
    experiment.point(point).unwrap().run_seed(replica).0
}

/// Everything that determines the results.
fn meaning(experiment: &Experiment) -> (Vec<u64>, u32, u64, bool) {
    let seeds = (0..experiment.points()).map(|point| seed(experiment, point, 0)).collect();
    (seeds, experiment.replicas().max, experiment.max_steps(), experiment.series().is_some())
}

#[test]
fn ranges_step_in_decimal_and_keep_both_ends() {
    let values = |name: &str, range: &str| column(&sir(&format!("sweep.{name} = {{ {range} }}")), name).join(" ");
    assert_eq!(values("p_infect", "from = 0.2, to = 0.3, step = 0.025"), "0.2 0.225 0.25 0.275 0.3");
    assert_eq!(values("p_infect", "from = 0, to = 1, step = 0.1"), "0.0 0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9 1.0");
    assert_eq!(values("p_infect", "from = 0.3, to = 0.1, step = -0.1"), "0.3 0.2 0.1");
    assert_eq!(values("p_infect", "from = 0.02, to = 0.11, count = 4"), "0.02 0.05 0.08 0.11");
    assert_eq!(values("p_import", "from = 1e-20, to = 4e-20, step = 1e-20"), "1e-20 2e-20 3e-20 4e-20");
    assert_eq!(values("p_import", "from = 1e-9, to = 1e-6, count = 4, scale = 'log'"), "1e-9 1e-8 1e-7 1e-6");
    assert_eq!(values("width", "from = 16, to = 128, count = 4, scale = 'log'"), "16 32 64 128");
    assert_eq!(values("immune_steps", "from = 5, to = 5, step = 1"), "5.0");
}

#[test]
fn the_last_key_changes_fastest_and_a_word_is_one_value() {
    let experiment = sir("[sweep]\nsize = [8, 9]\nboundary = 'torus'\nlatent_steps = [1, 2, 3]");
    assert_eq!(column(&experiment, "height"), ["8", "8", "8", "9", "9", "9"]);
    assert_eq!(column(&experiment, "latent_steps"), ["1", "2", "3", "1", "2", "3"]);
    assert_eq!(column(&experiment, "boundary"), ["torus"; 6]);
}

#[test]
fn files_as_people_save_them_mean_the_same() {
    let clean = "model = 'sir'\nreplicas = 10000\n[params]\nlatent_steps = 5\nneighborhood = 'von_neumann'\n[sweep]\np_infect = [0.1, 0.2]\n";
    let sloppy = "Model = 'SIR' # é\nreplicas = 1e4\n[PARAMS]\nlatent-steps = 5.0\nNeighbourhood = 'Von-Neumann'\n[sweep]\np_infect = ['0.1', 0.20]";
    let utf16 = |bytes: fn(u16) -> [u8; 2], text: &str| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let marked = format!("\u{FEFF}{}", sloppy.replace('\n', "\r\n"));
    let latin = sloppy.chars().map(|c| c as u8).collect();
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    for bytes in [
        marked.clone().into_bytes(),
        utf16(u16::to_le_bytes, &marked),
        utf16(u16::to_be_bytes, &marked),
        utf16(u16::to_le_bytes, sloppy),
        latin,
    ] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(meaning(&Loader::built_in().file(&path).unwrap()), meaning(&load(clean)));
    }
}

#[test]
fn a_seed_follows_from_the_runs_identity_alone() {
    let expected = seed(&sir("params = { width = 64, height = 64, p_infect = 0.2 }"), 0, 3);
    for (text, point) in [
        ("max_steps = 5\nreplicas = 9\nparams = { p_infect = 0.2, size = 64, boundary = 'closed' }", 0),
        ("params.size = 64\nsweep.p_infect = [0.3, 0.1, 0.2]", 2),
        ("params.p_infect = 0.2\nsweep.size = [64]\ninterventions.off = { enabled = false, infect = 1 }", 0),
    ] {
        assert_eq!(seed(&sir(text), point, 3), expected, "{text}");
    }
    for text in ["seed = 1", "params.latent_steps = 1", "interventions.on.infect = 1", "paired = true"] {
        assert_ne!(seed(&sir(&format!("params.size = 64\nparams.p_infect = 0.2\n{text}")), 0, 3), expected, "{text}");
    }
    let spelt_out = "params = { latent_steps = 3, p_infect = 0.2 }";
    assert_eq!(seed(&sir("params = { preset = 'covid-omicron', p_infect = 0.2 }"), 0, 0), seed(&sir(spelt_out), 0, 0));
}

/// Stored results depend on these.
#[test]
fn seeds_are_pinned() {
    let experiment = sir(
        "seed = 42\nparams = { size = 64, boundary = 'torus', p_infect = 0.1 }\ninterventions.lockdown.scale.p_infect = 0.5",
    );
    assert_eq!(
        [seed(&experiment, 0, 0), seed(&experiment, 0, 1), seed(&sir("paired = true"), 0, 7)],
        [4589800226493284, 8411946805794210, 1762158510169019]
    );
}

#[test]
fn replicas_never_share_a_seed_and_paired_points_do() {
    let experiment = sir("paired = true\nsweep.p_infect = [0.1, 0.2]");
    let (first, second) = (experiment.point(0).unwrap(), experiment.point(1).unwrap());
    let seeds: HashSet<_> = (0..200_000).map(|replica| first.run_seed(replica).0).collect();
    assert_eq!(seeds.len(), 200_000);
    assert!(seeds.iter().all(|&seed| seed < 1 << 53));
    assert_eq!(first.run_seed(5), second.run_seed(5));
}

#[test]
fn overrides_replace_what_the_file_has_and_survive_as_toml() {
    let file = "model = 'sir'\nparams = { size = 20, p_infect = 0.5 }\nsweep = { latent_steps = [1, 2], 'halt.duration' = [3, 4] }\ninterventions.halt.set.p_infect = 0";
    let settings = [
        "width=30",
        "latent_steps=4",
        "p_infect=[0.1, 0.2]",
        "replicas=7",
        "series=true",
        "boundary=torus",
        "halt.duration=9",
    ];
    let experiment = settings.into_iter().fold(Loader::built_in(), Loader::set).text("test.toml", file).unwrap();
    let by_hand = "replicas = 7\noutput.series = true\nparams = { width = 30, height = 20, latent_steps = 4, boundary = 'torus' }\nsweep.p_infect = [0.1, 0.2]\ninterventions.halt = { duration = 9, set = { p_infect = 0 } }";
    assert_eq!(meaning(&experiment), meaning(&sir(by_hand)));
    assert_eq!(meaning(&load(&experiment.to_toml())), meaning(&experiment));
}

#[test]
fn keys_of_interventions_are_swept_with_or_without_quotes_and_win_over_their_table() {
    let base = "[interventions.lockdown]\nscale = { p_infect = 0.3 }\n[sweep]\n";
    let quoted = sir(&format!(
        "{base}'lockdown.enabled' = [false, true]\n'lockdown.scale.p_infect' = {{ from = 0.2, to = 0.5, count = 2 }}"
    ));
    let bare = sir(&format!(
        "{base}lockdown.enabled = [false, true]\nlockdown.scale.p_infect = {{ from = 0.2, to = 0.5, count = 2 }}"
    ));
    assert_eq!(column(&quoted, "lockdown.scale.p_infect"), ["0.2", "0.5", "0.2", "0.5"]);
    assert_eq!(meaning(&quoted), meaning(&bare));
    assert_eq!(seed(&quoted, 0, 0), seed(&quoted, 1, 0));
    let baselines = internal::Baselines::by_keys(&quoted, &[("lockdown.enabled".into(), "false".into())]).unwrap();
    assert_eq!(baselines.of_point, [None, None, Some(0), Some(1)]);
}

fn design(kind: &str, samples: usize) -> Experiment {
    let sweep = "p_infect = { from = 0, to = 1 }\nlatent_steps = { from = 1, to = 4 }\np_import = { from = 1e-8, to = 1e-4, scale = 'log' }";
    sir(&format!(
        "design = {{ kind = '{kind}', samples = {samples} }}\n[sweep]\n{sweep}\nboundary = ['closed', 'torus']"
    ))
}

#[test]
fn hypercubes_and_sobol_points_fill_each_stratum_evenly() {
    for kind in ["lhs", "sobol"] {
        let experiment = design(kind, 64);
        let assert_even = |name, count: usize, stratum: &dyn Fn(f64) -> f64| {
            let mut filled = vec![0; count];
            column(&experiment, name).iter().for_each(|value| filled[stratum(value.parse().unwrap()) as usize] += 1);
            assert_eq!(filled, vec![2 * 64 / count; count], "{name} of {kind}");
        };
        assert_even("p_infect", 64, &|p| p * 64.0);
        assert_even("latent_steps", 4, &|steps| steps - 1.0);
        assert_even("p_import", 4, &|p| p.log10() + 8.0);
    }
}

#[test]
fn more_samples_begin_with_the_same_ones() {
    for kind in ["sobol", "random", "saltelli"] {
        let (fewer, more) = (column(&design(kind, 10), "p_import"), column(&design(kind, 25), "p_import"));
        assert!(more.len() > fewer.len() && more.starts_with(&fewer), "{kind}");
    }
    assert!(design("saltelli", 1).paired() && !design("sobol", 1).paired());
    assert!(internal::sweep_conflict(&design("lhs", 20), &design("lhs", 10)).unwrap().contains("cannot be extended"));
}

fn table(csv: &str, more: &str) -> Result<Experiment, String> {
    let text = format!("model = 'sir'\ndesign = {{ kind = 'table', file = 'points.csv'{more} }}");
    Loader::built_in().text_with_files("test.toml", &text, &|_| Ok(csv.into())).map_err(|error| error.to_string())
}

#[test]
fn tables_as_spreadsheets_save_them_mean_the_same() {
    let clean = table("p_infect,initial_infected,boundary\n0.25,1200,torus\n0.5,3,closed\n", "").unwrap();
    assert_eq!(column(&clean, "initial_infected"), ["1200", "3"]);
    for (csv, more) in [
        (
            "\u{FEFF}My points;;\r\n;;\r\nP-Infect;initial_infected;Boundary\r\n0,25;1200;Torus\r\n\r\n0,5;3,0;closed\r\n;;\r\n",
            "",
        ),
        ("sep=\t\np_infect\tinitial_infected\tboundary\t\n25 %\t1 200\ttorus\t\n50%\t3\t closed \t", ""),
        (",p_infect, initial_infected, boundary\n,\"0,25\",\"1.200,0\",torus\n,\"0,5\",3,closed", ""),
        ("p_infect,initial_infected,boundary\n2.5E-01,\"1,200\",torus\n.5,3,closed\n", ", decimal = '.'"),
    ] {
        assert_eq!(meaning(&table(csv, more).unwrap()), meaning(&clean), "{csv}");
    }
    assert_eq!(column(&table("p_infect\n0,25\n1", "").unwrap(), "p_infect"), ["0.25", "1.0"]);
}

#[test]
fn a_table_that_could_be_misread_is_refused_with_its_line() {
    for (csv, expected) in [
        ("far_contacts;width\n2;5\n1,234;5", ["could be 1234 or 1.234", "`decimal", "points.csv:3"]),
        ("far_contacts;width\n1.234;5", ["could be 1.234 or 1234", "`decimal", "points.csv:2"]),
        ("initial_infected\n500\n1.000", ["could be 1.0 or 1000", "`decimal", "points.csv:3"]),
        ("p_infect;width\n0.5;5\n0,25;5", ["`0,25`", "`decimal`", "points.csv:3"]),
        ("width,p_infect\n5,0,25", ["`25` is in column 3", "no name", "points.csv:2"]),
        ("p_infect,width\n\n0.5,\n", ["no value", "`width`", "points.csv:3"]),
        ("p_infect,widht\n0.5,5", ["`widht`", "did you mean `width`", "points.csv:1"]),
        ("p_infect,width\n1.5,5", ["from 0 to 1", "1.5", "points.csv:2"]),
    ] {
        let error = table(csv, "").err().expect(csv);
        assert!(expected.iter().all(|part| error.contains(part)), "{error}");
    }
}

#[test]
fn colliding_map_names_do_not_depend_on_their_order() {
    let names = |paths: &[&str]| {
        let text = format!("model = 'sir'\nsweep.map = {paths:?}");
        let experiment = Loader::built_in().text_with_files("test", &text, &|_| Ok("si".into()))?;
        let copies: Vec<_> = experiment.inputs().iter().map(|input| input.name.clone()).collect();
        assert_eq!(column(&experiment, "map"), copies);
        Ok::<_, epigrid_experiment::InputError>(copies)
    };
    let mut paths = ["../m.txt", "m.txt", "../../m.txt", "a.txt", "A.txt", "series-1.txt", "series/1.txt"];
    let forward = names(&paths).unwrap();
    let kept: Vec<_> = forward.iter().filter(|name| !name.starts_with("input-")).collect();
    assert_eq!(kept, ["m.txt", "series-1.txt"]);
    assert_eq!(forward[1], "m.txt");
    assert_eq!(names(&forward.iter().map(String::as_str).collect::<Vec<_>>()).unwrap(), forward);
    paths.reverse();
    assert!(names(&paths).unwrap().iter().rev().eq(&forward));
    assert!(names(&["m.txt", "./m.txt"]).unwrap_err().message().contains("twice"));
}

#[test]
fn a_map_is_found_beside_its_file_and_is_known_by_its_cells() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    for (name, text) in [
        ("a.txt", "ssi\n.rs\n"),
        ("in/b.txt", "# a caption\r\nssi\r\n.rs"),
        ("c.txt", "sss\n.ri\n"),
        ("d.csv", "0,5;1\n0;0,25\n"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let load = |text: &str| {
        fs::write(folder.path().join("in/e.toml"), format!("model = 'sir'\n{text}")).unwrap();
        Loader::built_in().file(&folder.path().join("in/e.toml")).unwrap()
    };
    let maps = load("sweep.map = ['../a.txt', 'b.txt', '../c.txt']");
    assert_eq!(column(&maps, "map"), ["a.txt", "b.txt", "c.txt"]);
    assert!(maps.to_toml().contains(r#"["a.txt", "b.txt", "c.txt"]"#));
    assert!(seed(&maps, 0, 0) == seed(&maps, 1, 0) && seed(&maps, 0, 0) != seed(&maps, 2, 0));

    assert_eq!(column(&load("params.map = '../in/b.txt'"), "map"), ["in/b.txt"]);

    let point = load("params.density_map = '../d.csv'").point(0).unwrap();
    let Value::DensityMap(density) = point.scenario().params().get("density_map") else { panic!("no density map") };
    assert_eq!(density.cells().as_slice().unwrap(), [0.5, 1.0, 0.0, 0.25]);
}

#[test]
fn a_density_csv_may_have_a_title_and_a_row_without_data_is_none() {
    let size = |csv: &str| {
        let loaded = Loader::built_in()
            .text_with_files("test", "model = 'sir'\nparams.density_map = 'd.csv'", &|_| Ok(csv.into()));
        loaded
            .map(|experiment| experiment.point(0).unwrap().scenario().size().cells())
            .map_err(|error| error.to_string())
    };
    assert_eq!([size("Island\n1,1,0\n0,1,1"), size("1 1 0\n0 1e0 1")], [Ok(6), Ok(6)]);
    assert_eq!(size("NA,NA,NA\n1,1,0"), Ok(6));
}

#[test]
fn comments_stay_with_their_keys_when_an_experiment_is_written_again() {
    let text = "# Why?\r\n\r\nseed = 1 # overridden\nmodel = 'sir' # the model\n\n# A pause.\n[interventions.halt] # here\n\
                # When.\nstart_step = 5\nscale = { p_infect = 0.5 } # half\n[sweep]\ndensity = [\n0.5, 1 ] # two\n# The end";
    let written = Loader::built_in().set("seed=2").text("e.toml", text).unwrap().to_commented_toml();
    assert_eq!(
        written,
        "# Why?\n\nmodel = \"sir\"  # the model\nseed = 2\n\n# A pause.\n[interventions.halt]  # here\n# When.\n\
         start_step = 5\n\"scale.p_infect\" = 0.5  # half\n\n[sweep]\ndensity = [0.5, 1]  # two\n# The end\n"
    );
    assert_eq!(load(&written).to_commented_toml(), written);
    assert!(!load(&written).to_toml().contains('#'));
}
