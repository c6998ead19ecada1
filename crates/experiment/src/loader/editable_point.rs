//! One point of an experiment whose values can be edited as text. The viewer's form is built on it.
//!
//! An edit is always a single value of a known key, so it can neither start a sweep nor name a file to read.

use std::{
    collections::BTreeMap,
    io,
    path::{self, Path, PathBuf},
};

use epigrid_core::{ColumnType, Domain, Param, ParamError, Schema, Seed, Value};

use super::{Loader, template::template, without_overrides};
use crate::{
    document::{Entry, Item, Node, Table, is_among, writer::Writer},
    error::{InputError, Origin, Source},
    experiment::{Experiment, with_stream},
    files::{BAND_SUFFIX, Input},
    params::keys::Target,
    settings::{DEFAULT_MAX_STEPS, MAX_STEPS},
    table::date_column::{UNIX_EPOCH, add_days},
};

const FILE_NAME: &str = "experiment.toml";
/// The top-level keys that cannot be edited, and are copied unchanged into the point's file.
const COPIED_KEYS: [&str; 7] = ["model", "replicas", "output", "states", "rules", "forcing", "measures"];

/// A point whose values can be edited. Values are passed as text, by the name of their key.
pub struct EditablePoint {
    loader: Loader,
    experiment: Experiment,
    keys: Vec<Param>,
    /// Each key's path in the document, such as `["params", "width"]`.
    paths: Vec<Vec<String>>,
    given: BTreeMap<String, String>,
    /// The date of step 0, which forcing with dates needs without its calibration.
    start: Option<String>,
    /// The seed of the run to start with, if that is not the first replica of the given values.
    pub run_seed: Option<Seed>,
    /// The results folder that the experiment came from, to which the paths of its maps are relative.
    pub folder: PathBuf,
}

impl EditablePoint {
    /// The point at `index` of an experiment that `loader` has read.
    pub fn new(loader: &Loader, experiment: &Experiment, index: usize) -> Result<Self, InputError> {
        let scenario = experiment.point(index)?.scenario().clone();
        let mut point = Self {
            loader: without_overrides(loader),
            experiment: experiment.clone(),
            keys: Vec::new(),
            paths: Vec::new(),
            given: BTreeMap::new(),
            start: add_days(UNIX_EPOCH, scenario.day_of_step_zero())
                .filter(|_| experiment.spec.has_dated_forcing)
                .map(|date| date.to_string()),
            run_seed: None,
            folder: PathBuf::new(),
        };
        let mut add_setting = |name, max, default: u64, value: u64, meaning| {
            let given = (value != default).then(|| value.into());
            point.add(Param::new(name, Domain::Int(0, max), default, meaning), &[name], given.as_ref());
        };
        add_setting("seed", i64::MAX, 0, experiment.seed(), "Another seed gives another run.");
        let meaning = "The step at which a run is cut short.";
        add_setting("max_steps", MAX_STEPS as i64, DEFAULT_MAX_STEPS, experiment.max_steps(), meaning);
        for &Target { intervention, index } in experiment.spec.columns.iter() {
            let owner = intervention.map(|position| &scenario.interventions()[position]);
            let values = owner.map_or(scenario.params(), |owner| &owner.values);
            let param @ Param { name, .. } = &values.schema().params[index];
            let (mut key, given) = (param.clone(), values.is_given(name).then(|| &values.values()[index]));
            match owner {
                None => point.add(key, &["params", name], given),
                Some(owner) => {
                    key.name = format!("{}.{name}", owner.name);
                    point.add(key, &["interventions", &owner.name, name], given);
                }
            }
        }
        Ok(point)
    }

    /// A model with its defaults and the loader's overrides. For one with states and rules, the middle point of its [`template()`].
    pub fn of_model(loader: &Loader, name: &str) -> Result<Self, InputError> {
        let schema = loader.find_model(name)?.schema();
        if schema.definition.is_empty() {
            return Self::new(loader, &loader.model(name)?, 0);
        }
        let example = loader.text(name, &template(schema))?;
        Self::new(loader, &example, example.points() / 2)
    }

    fn add(&mut self, key: Param, path: &[&str], given: Option<&Value>) {
        self.given.extend(given.map(|value| (key.name.clone(), value.to_string())));
        self.keys.push(key);
        self.paths.push(path.iter().map(|&part| part.into()).collect());
    }

    /// The model's schema.
    pub fn schema(&self) -> &Schema {
        self.experiment.schema()
    }

    /// The editable keys: `seed`, `max_steps`, and then the [columns](Experiment::columns) of the experiment.
    pub fn keys(&self) -> &[Param] {
        &self.keys
    }

    /// The values that the experiment gives. The other keys are at their defaults.
    pub fn given(&self) -> &BTreeMap<String, String> {
        &self.given
    }

    /// Builds a one-point experiment that gives exactly these values, and its TOML, which names maps by full paths.
    ///
    /// No file is read: a map can only be left out, or kept as in [`Self::given`]. Each error names its key, if any.
    pub fn load(&self, values: &BTreeMap<String, String>) -> Result<(Experiment, String), Vec<ParamError>> {
        let paths: Vec<_> =
            self.experiment.inputs().iter().map(|input| (&input.origins, self.full_path(input))).collect();
        let paths = paths.iter().flat_map(|(origins, path)| origins.iter().map(|origin| (origin.id(), path.as_str())));
        let text = Writer::write(&self.document(values)?, paths.collect(), false);
        let read_from_memory = |path: &Path| {
            let input = self.experiment.inputs().iter().find(|input| Path::new(&self.full_path(input)) == path);
            input.map(|input| input.bytes.clone()).ok_or_else(|| io::ErrorKind::NotFound.into())
        };
        match self.loader.text_with_files(FILE_NAME, &text, &read_from_memory) {
            Ok(experiment) => Ok((with_stream(&experiment, self.schema().stream_version).unwrap_or(experiment), text)),
            Err(error) => Err(vec![ParamError::new(self.offending_key(&error, text).as_slice(), error.message())]),
        }
    }

    fn document(&self, values: &BTreeMap<String, String>) -> Result<Table, Vec<ParamError>> {
        let origin = Source::file(FILE_NAME, String::new()).at(0..0);
        let entry = |key: &str, value| Entry::new(key, Node { item: Item::Scalar(value), origin: origin.clone() });
        let mut root = self.experiment.spec.document.clone();
        root.0.retain(|entry| is_among(&entry.key, &COPIED_KEYS));
        root.0.extend(self.experiment.paired().then(|| entry("paired", true.into())));
        if let Some(start) = &self.start {
            let tables =
                root.section("forcing", &origin).0.iter_mut().filter_map(|entry| entry.node.table_mut("").ok());
            let undated = tables.filter(|table| table.get("date").is_some() && table.get("start").is_none());
            undated.for_each(|table| table.0.push(entry("start", start.as_str().into())));
        }

        let unknown = values.keys().filter(|&name| self.keys.iter().all(|key| key.name != *name));
        let mut errors: Vec<_> =
            unknown.map(|name| ParamError::new(&[], format!("there is no key `{name}`"))).collect();
        for (key, path) in self.keys.iter().zip(&self.paths) {
            let (name, parents) = path.split_last().expect("a path ends in its key");
            match values.get(&key.name).map(|text| self.parse_value(key, text)) {
                Some(Ok(path))
                    if key.domain.is_file()
                        && let Some((_, band)) = values[&key.name].rsplit_once(BAND_SUFFIX) =>
                {
                    let fields = Table(vec![entry("file", path), entry("band", band.into())]);
                    let node = Node { item: Item::Table(fields), origin: origin.clone() };
                    subtable(&mut root, parents, &origin).0.push(Entry::new(name, node));
                }
                Some(Ok(value)) => subtable(&mut root, parents, &origin).0.push(entry(name, value)),
                Some(Err(message)) => errors.push(ParamError::new(&[&key.name], message)),
                None => {}
            }
        }
        if errors.is_empty() { Ok(root) } else { Err(errors) }
    }

    fn parse_value(&self, key: &Param, text: &str) -> Result<Value, String> {
        if key.domain.is_file() {
            let is_own = self.given.get(&key.name).is_some_and(|own| own == text);
            let name = text.rsplit_once(BAND_SUFFIX).map_or(text, |(name, _)| name);
            let input = self.experiment.inputs().iter().find(|input| is_own && input.name == name);
            let refusal = || format!("`{}` names a file, so only the experiment file or `--set` can give it", key.name);
            return input.map(|input| self.full_path(input).as_str().into()).ok_or_else(refusal);
        }
        key.domain.admit(&text.into()).ok_or_else(|| {
            // Show a number in the message without quotes.
            let number = text.trim().parse().map(Value::Int).or_else(|_| text.trim().parse().map(Value::Real));
            let number = number.ok().filter(|_| key.domain.column_type() != ColumnType::Text);
            key.domain.refusal(&key.name, &number.unwrap_or_else(|| text.into()))
        })
    }

    fn full_path(&self, input: &Input) -> String {
        let path = self.folder.join(&input.path);
        path::absolute(&path).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// The key whose value in `text` an error points at.
    fn offending_key(&self, error: &InputError, text: String) -> Option<&str> {
        let (span, root) = (&error.origin()?.span, Table::parse(&Source::file(FILE_NAME, text)).ok()?);
        let index =
            self.paths.iter().position(|path| node_at(&root, path).is_some_and(|node| node.origin.span == *span))?;
        Some(&self.keys[index].name)
    }
}

/// The table at `path`, created if needed. Only the last entry is reused, so add keys one table at a time.
fn subtable<'a>(table: &'a mut Table, path: &[String], origin: &Origin) -> &'a mut Table {
    let Some((first, rest)) = path.split_first() else { return table };
    // Compare exactly, because the names of two interventions may differ only in letter case.
    if table.0.last().is_none_or(|last| last.key != *first) {
        table.0.push(Entry::new(first, Node::empty_table(origin)));
    }
    let last = table.0.last_mut().and_then(|last| last.node.table_mut(first).ok());
    subtable(last.expect("the last entry is a table"), rest, origin)
}

fn node_at<'a>(table: &'a Table, path: &[String]) -> Option<&'a Node> {
    let (first, rest) = path.split_first()?;
    let node = &table.0.iter().find(|entry| entry.key == *first)?.node;
    if rest.is_empty() { Some(node) } else { node_at(node.table(first).ok()?, rest) }
}
