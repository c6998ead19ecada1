//! One point of an experiment as a form: keys to fill in, and the file without a sweep that follows from them.
//!
//! What is filled in is only ever a single value of a known key, so it can neither start a sweep nor name a file.

use std::{
    collections::BTreeMap,
    io,
    path::{self, Path},
};

use epigrid_core::{ColumnType, Domain, Param, ParamError, Schema, Value, names};

use crate::{
    Experiment, Input, InputError, Loader,
    document::{Entry, Item, Node, Table},
    error::Source,
    keys::Target,
    overrides::section,
    settings::{DEFAULT_MAX_STEPS, MOST_STEPS},
    template,
    writing::Writer,
};

const FILE_NAME: &str = "experiment.toml";
/// What is no value of a point, and goes into the file as it was.
const KEPT: [&str; 5] = ["model", "replicas", "output", "states", "rules"];

/// A point of an experiment whose values can be changed, as text by the name of their key.
pub struct Draft {
    loader: Loader,
    experiment: Experiment,
    keys: Vec<Param>,
    /// For each key, the tables that it stands in and then its name there.
    paths: Vec<Vec<String>>,
    given: BTreeMap<String, String>,
}

impl Draft {
    /// The point at `index` of an experiment that `loader` has read.
    pub fn new(loader: &Loader, experiment: &Experiment, index: usize) -> Result<Self, InputError> {
        let scenario = experiment.point(index)?.scenario().clone();
        let mut draft = Self {
            loader: loader.without_overrides(),
            experiment: experiment.clone(),
            keys: Vec::new(),
            paths: Vec::new(),
            given: BTreeMap::new(),
        };
        for (name, most, default, value, meaning) in [
            ("seed", i64::MAX, 0, experiment.seed(), "Another seed gives another run."),
            (
                "max_steps",
                MOST_STEPS as i64,
                DEFAULT_MAX_STEPS,
                experiment.max_steps(),
                "The step at which a run is cut short.",
            ),
        ] {
            let given = (value != default).then(|| value.into());
            draft.add(Param::new(name, Domain::Int(0, most), default, meaning), &[name], given.as_ref());
        }
        for &Target { intervention, index } in experiment.0.columns.iter() {
            let owner = intervention.map(|position| &scenario.interventions()[position]);
            let values = owner.map_or(scenario.params(), |owner| &owner.values);
            let param @ Param { name, .. } = &values.schema().params[index];
            let (mut key, given) = (param.clone(), values.is_given(name).then(|| &values.values()[index]));
            match owner {
                None => draft.add(key, &["params", name], given),
                Some(owner) => {
                    key.name = format!("{}.{name}", owner.name);
                    draft.add(key, &["interventions", &owner.name, name], given);
                }
            }
        }
        Ok(draft)
    }

    /// A model with its defaults, but for the loader's overrides. For one that a file defines, this is the middle of
    /// the sweep of its [`template()`].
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

    /// What can be filled in: `seed`, `max_steps`, then the [columns](Experiment::columns) of the experiment.
    pub fn keys(&self) -> &[Param] {
        &self.keys
    }

    /// The values that the experiment gives. The other keys are at their defaults.
    pub fn given(&self) -> &BTreeMap<String, String> {
        &self.given
    }

    /// The experiment of one point with just these values given, and its file. That names maps by their full paths.
    ///
    /// No file is read: a map can only be left out, or stay as [`Self::given`] has it. Each fault names its key if it
    /// has one.
    pub fn load(&self, values: &BTreeMap<String, String>) -> Result<(Experiment, String), Vec<ParamError>> {
        let text = Writer::write(&self.document(values)?, &[], false);
        let recall = |path: &Path| {
            let input = self.experiment.inputs().iter().find(|input| Path::new(&full_path(input)) == path);
            input.map(|input| input.bytes.clone()).ok_or_else(|| io::ErrorKind::NotFound.into())
        };
        match self.loader.text_with_files(FILE_NAME, &text, &recall) {
            Ok(experiment) => Ok((experiment, text)),
            Err(error) => Err(vec![ParamError::new(self.blamed(&error, text).as_slice(), error.message())]),
        }
    }

    fn document(&self, values: &BTreeMap<String, String>) -> Result<Table, Vec<ParamError>> {
        let origin = Source::file(FILE_NAME, String::new()).at(0..0);
        let entry = |key: &str, value| Entry {
            key: key.into(),
            key_origin: origin.clone(),
            node: Node { item: Item::Scalar(value), origin: origin.clone() },
        };
        let mut root = self.experiment.0.document.clone();
        root.0.retain(|entry| KEPT.iter().any(|key| names::same(&entry.key, key)));
        root.0.extend(self.experiment.paired().then(|| entry("paired", true.into())));

        let unknown = values.keys().filter(|&name| self.keys.iter().all(|key| key.name != *name));
        let mut faults: Vec<_> =
            unknown.map(|name| ParamError::new(&[], format!("there is no key `{name}`"))).collect();
        for (key, path) in self.keys.iter().zip(&self.paths) {
            match (values.get(&key.name).map(|text| self.read(key, text)), path.as_slice()) {
                (Some(Ok(value)), [name]) => root.0.push(entry(name, value)),
                (Some(Ok(value)), [group, name]) => section(&mut root, group, &origin).0.push(entry(name, value)),
                (Some(Ok(value)), [group, owner, name]) => {
                    // Names of interventions are the user's own, so two may differ only in letter case.
                    let owners = &mut section(&mut root, group, &origin).0;
                    if owners.last().is_none_or(|last| last.key != *owner) {
                        let node = Node { item: Item::Table(Table::default()), origin: origin.clone() };
                        owners.push(Entry { node, ..entry(owner, Value::Null) });
                    }
                    if let Some(Item::Table(table)) = owners.last_mut().map(|last| &mut last.node.item) {
                        table.0.push(entry(name, value));
                    }
                }
                (Some(Err(message)), _) => faults.push(ParamError::new(&[&key.name], message)),
                _ => {}
            }
        }
        if faults.is_empty() { Ok(root) } else { Err(faults) }
    }

    fn read(&self, key: &Param, text: &str) -> Result<Value, String> {
        if matches!(key.domain, Domain::Map | Domain::DensityMap) {
            let is_own = self.given.get(&key.name).is_some_and(|own| own == text);
            let input = self.experiment.inputs().iter().find(|input| is_own && input.name == text);
            let refusal = || format!("`{}` names a file, so only the experiment file or `--set` can give it", key.name);
            return input.map(|input| full_path(input).as_str().into()).ok_or_else(refusal);
        }
        key.domain.admit(&text.into()).ok_or_else(|| {
            // A number is quoted back as one.
            let number = text.trim().parse().map(Value::Int).or_else(|_| text.trim().parse().map(Value::Real));
            let number = number.ok().filter(|_| key.domain.column_type() != ColumnType::Text);
            key.domain.refusal(&key.name, &number.unwrap_or_else(|| text.into()))
        })
    }

    /// The key whose value in `text` an error points at.
    fn blamed(&self, error: &InputError, text: String) -> Option<&str> {
        let (span, root) = (&error.origin()?.span, Table::parse(&Source::file(FILE_NAME, text)).ok()?);
        let (key, _) = self
            .keys
            .iter()
            .zip(&self.paths)
            .find(|(_, path)| find(&root, path).is_some_and(|node| node.origin.span == *span))?;
        Some(&key.name)
    }
}

fn find<'a>(table: &'a Table, path: &[String]) -> Option<&'a Node> {
    let (first, rest) = path.split_first()?;
    let node = &table.0.iter().find(|entry| entry.key == *first)?.node;
    if rest.is_empty() { Some(node) } else { find(node.table(first).ok()?, rest) }
}

fn full_path(input: &Input) -> String {
    path::absolute(&input.path).unwrap_or_else(|_| input.path.clone()).to_string_lossy().into_owned()
}
