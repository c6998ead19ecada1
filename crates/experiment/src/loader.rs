//! From a file and its overrides to an [`Experiment`].

use std::{io, path::Path, sync::Arc};

use epigrid_core::{Model, models, names};

use crate::{
    Calibration, Experiment, InputError, custom,
    design::{Design, Sampler},
    document::{Table, value_to_toml},
    error::Source,
    experiment::Checked,
    inputs::{Inputs, ReadFile, ReadParquet},
    interventions::Interventions,
    keys::Keys,
    overrides::Override,
    settings::{Settings, TOP_LEVEL_KEYS},
    sweep::Sweep,
    text,
};

/// Room to list the most points that a sweep can have, as a dict from Python may.
const LARGEST_FILE_MIB: u64 = 512;
/// The limit for the lines that have no list. It keeps a table that was given by mistake from being parsed.
const MOST_MIB_BESIDE_LISTS: usize = 16;
const LARGEST_INPUT_MIB: u64 = 2048;

/// Reads experiments for a set of models.
#[derive(Clone)]
pub struct Loader {
    models: Vec<Arc<dyn Model>>,
    overrides: Vec<String>,
    removals: Vec<String>,
    read_parquet: Option<ReadParquet>,
}

impl Loader {
    /// The most cells in a table. Each takes some fifty bytes while it is read.
    pub(crate) const MOST_TABLE_CELLS: usize = 50_000_000;
    /// The most text in one.
    pub(crate) const LARGEST_TABLE_MIB: usize = 512;

    /// A loader that knows the built-in models.
    pub fn built_in() -> Self {
        Self { models: models::all().to_vec(), overrides: Vec::new(), removals: Vec::new(), read_parquet: None }
    }

    /// Adds a model. It takes the place of one with the same name.
    pub fn with_model(mut self, model: Arc<dyn Model>) -> Self {
        self.models.retain(|known| known.schema().name != model.schema().name);
        self.models.push(model);
        self
    }

    /// Lets tables be Parquet, which `read` decodes or refuses with a reason. A runner's loader has this.
    #[doc(hidden)]
    pub fn with_parquet(self, read: ReadParquet) -> Self {
        Self { read_parquet: Some(read), ..self }
    }

    /// The models that it knows.
    pub fn models(&self) -> &[Arc<dyn Model>] {
        &self.models
    }

    /// The model with this name.
    pub fn find_model(&self, name: &str) -> Result<&Arc<dyn Model>, InputError> {
        self.models.iter().find(|model| names::same(name, &model.schema().name)).ok_or_else(|| {
            InputError::new(format!("there is no model `{name}`; {}", names::hint(name, self.model_names())))
        })
    }

    /// Whether an argument that may be a model or a file is meant as a model. A model's name means the model, even if a
    /// folder has that name too.
    #[doc(hidden)]
    pub fn is_model_name(&self, source: &Path) -> bool {
        let name = source.to_string_lossy();
        self.find_model(&name).is_ok() || !source.exists() && !name.contains(['.', '/', '\\'])
    }

    fn model_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.models.iter().map(|model| model.schema().name.as_str())
    }

    /// Overrides a parameter or a top-level key of what is loaded, as `NAME=VALUE`.
    pub fn set(mut self, setting: &str) -> Self {
        self.overrides.push(setting.into());
        self
    }

    /// Takes a parameter out of `[params]` and `[sweep]`, so that a table of points may give it.
    #[doc(hidden)]
    pub fn unset(mut self, name: &str) -> Self {
        self.removals.push(name.into());
        self
    }

    /// A loader of the same models that changes nothing.
    #[doc(hidden)]
    pub fn without_overrides(&self) -> Self {
        Self { overrides: Vec::new(), removals: Vec::new(), ..self.clone() }
    }

    /// Reads an experiment file. Paths in it are relative to it.
    pub fn file(&self, path: &Path) -> Result<Experiment, InputError> {
        self.file_with_files(path, &Self::read_input)
    }

    /// Like [`Self::file`], with the files that it names coming from `read_file`.
    pub fn file_with_files(
        &self,
        path: &Path,
        read_file: &dyn Fn(&Path) -> io::Result<Vec<u8>>,
    ) -> Result<Experiment, InputError> {
        let name = path.display().to_string();
        let bytes = text::read(path, LARGEST_FILE_MIB)
            .map_err(|error| InputError::new(format!("cannot read {name}: {error}")))?;
        self.load(&Source::file(&name, text::decode(&bytes, None)), path.parent().unwrap_or(Path::new("")), read_file)
    }

    /// Reads a map or a table from the disk, within the limit on their size.
    #[doc(hidden)]
    pub fn read_input(path: &Path) -> io::Result<Vec<u8>> {
        text::read(path, LARGEST_INPUT_MIB)
    }

    /// Reads an experiment from text, which messages call `name`. Paths in it are relative to the working directory.
    pub fn text(&self, name: &str, text: &str) -> Result<Experiment, InputError> {
        self.text_with_files(name, text, &Self::read_input)
    }

    /// Like [`Self::text`], with the files that it names coming from `read_file`.
    pub fn text_with_files(
        &self,
        name: &str,
        text: &str,
        read_file: &dyn Fn(&Path) -> io::Result<Vec<u8>>,
    ) -> Result<Experiment, InputError> {
        self.load(&Source::file(name, text.into()), Path::new(""), read_file)
    }

    /// One run of a model with its defaults, but for the overrides.
    pub fn model(&self, name: &str) -> Result<Experiment, InputError> {
        self.text(name, &format!("model = {}", value_to_toml(&self.find_model(name)?.schema().name.as_str().into())))
    }

    fn load(&self, source: &Arc<Source>, folder: &Path, read_file: ReadFile<'_>) -> Result<Experiment, InputError> {
        self.refuse_oversized(source)?;
        let mut root = Table::parse(source)?;
        let overrides = self.overrides.iter().map(|setting| Override::parse(setting)).collect::<Result<Vec<_>, _>>()?;
        let (top_level, params): (Vec<_>, Vec<_>) = overrides.iter().partition(|setting| setting.is_top_level());
        top_level.into_iter().try_for_each(|setting| setting.apply_top_level(&mut root))?;

        root.check_keys(&TOP_LEVEL_KEYS, |key| self.unknown_top_level(key))?;
        let model = self.read_model(&root, source)?;
        let written = custom::read(&root, model.schema())?;
        let model = written.as_ref().map_or(model, custom::Written::model);
        let interventions = Interventions::read(&mut root, model.schema())?;
        let keys = Keys { schema: model.schema(), interventions: &interventions, models: &self.models };
        params.into_iter().try_for_each(|setting| setting.apply_param(&mut root, &keys))?;
        self.removals.iter().try_for_each(|name| Override::remove_param(name, &mut root, &keys))?;
        written.iter().try_for_each(|written| written.refuse_unused(&root, &keys))?;

        let design = Design::read(root.get("design"))?;
        let sampler = design.sampler();
        let outputs = model.schema().run_columns_with(interventions.named.iter().map(|(name, _)| name.as_str()));
        let settings = Settings::read(&root, &outputs, sampler == Some(Sampler::Saltelli))?;
        let mut inputs = Inputs::new(folder, read_file, self.read_parquet);
        let calibration = root.get("calibrate").map(|node| Calibration::read(node, &keys, &mut inputs)).transpose()?;
        let design = match &calibration {
            Some(calibration) => design.with_calibration(calibration, &root)?,
            None => design,
        };
        let is_scenario = matches!(design, Design::Posterior(_));
        let mut sweep = Sweep::read(&root, &design, &keys, &settings, &mut inputs)?;
        if inputs.settle_names() {
            // Its maps go first, so that they are never held twice.
            drop(sweep);
            sweep = Sweep::read(&root, &design, &keys, &settings, &mut inputs)?;
        }
        written.iter().try_for_each(|written| written.refuse_unmet(&root, &sweep))?;
        calibration.iter().filter(|_| is_scenario).try_for_each(|calibration| calibration.refuse_unmet(&sweep))?;
        let columns = sweep.columns(&keys);
        let checked = Checked {
            interventions,
            outputs,
            columns,
            settings,
            sweep,
            sampler,
            calibration,
            is_scenario,
            inputs: inputs.into_files(),
            document: root,
        };
        Experiment::new(checked, model)
    }

    /// Text and overrides have the limits of a file, since a results folder keeps them as one.
    fn refuse_oversized(&self, source: &Source) -> Result<(), InputError> {
        let bytes = source.text.len() + self.overrides.iter().map(String::len).sum::<usize>();
        let beside_lists: usize =
            source.text.split_inclusive('\n').filter(|line| !line.contains('[')).map(str::len).sum();
        let limit = if bytes as u64 > LARGEST_FILE_MIB << 20 {
            format!("{LARGEST_FILE_MIB} MiB")
        } else if beside_lists > MOST_MIB_BESIDE_LISTS << 20 {
            format!("{MOST_MIB_BESIDE_LISTS} MiB, which only lists on one line may exceed")
        } else {
            return Ok(());
        };
        Err(InputError::new(format!("cannot read {}: it is over the limit of {limit}", source.name)))
    }

    fn read_model(&self, root: &Table, source: &Source) -> Result<Arc<dyn Model>, InputError> {
        let Some(node) = root.get("model") else {
            let known = names::list(self.model_names());
            return Err(InputError::new(format!("{} needs a `model` at the top: {known}", source.name)));
        };
        self.find_model(node.text("model")?.trim()).cloned().map_err(|error| node.origin.error(error.message()))
    }

    fn unknown_top_level(&self, key: &str) -> String {
        if names::same(key, "size") || self.models.iter().any(|model| model.schema().find_param(key).is_some()) {
            format!("`{key}` is a parameter, so it belongs under `[params]` or `[sweep]`")
        } else if names::same(key, "series") {
            format!("`{key}` belongs under `[output]`")
        } else {
            format!("an experiment has no key `{key}`; {}", names::hint(key, TOP_LEVEL_KEYS))
        }
    }
}
