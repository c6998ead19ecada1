//! Turns a file and its overrides into an [`Experiment`], by calling the reader of each section in order.

pub(crate) mod editable_point;
mod overrides;
pub(crate) mod template;

use std::{collections::HashSet, io, path::Path, sync::Arc};

use epigrid_core::{Intervention, Model, internal, models, names};
use overrides::Override;

use crate::{
    calibration::Calibration,
    custom,
    document::{Table, value_to_toml},
    error::{InputError, Source},
    experiment::{Experiment, Spec},
    files::{InputFiles, ReadFile, ReadParquet, read_input, read_limited},
    params::{expressions::GivenNames, interventions::Interventions, keys::Keys},
    settings::{Settings, TOP_LEVEL_KEYS},
    study,
    sweep::{Design, Sampler, Sweep, histories},
    unicode,
};

/// Enough to list every point of the largest sweep, as a dict from Python may do.
const MAX_FILE_MIB: u64 = 512;
/// The limit on all lines without a list. It stops a data file that was passed by mistake from being parsed.
const MAX_MIB_WITHOUT_LISTS: usize = 16;

/// Reads experiments for a set of models.
#[derive(Clone)]
pub struct Loader {
    models: Vec<Arc<dyn Model>>,
    overrides: Vec<String>,
    removals: Vec<String>,
    read_parquet: Option<ReadParquet>,
    /// Whether a table design lists the points at which to estimate a calibration's likelihood.
    is_for_likelihood: bool,
}

impl Loader {
    /// A loader that knows the built-in models.
    pub fn built_in() -> Self {
        Self {
            models: models::all().to_vec(),
            overrides: Vec::new(),
            removals: Vec::new(),
            read_parquet: None,
            is_for_likelihood: false,
        }
    }

    /// Adds a model, replacing any model with the same name.
    pub fn with_model(mut self, model: Arc<dyn Model>) -> Self {
        self.models.retain(|known| known.schema().name != model.schema().name);
        self.models.push(model);
        self
    }

    /// The models that the loader knows.
    pub fn models(&self) -> &[Arc<dyn Model>] {
        &self.models
    }

    /// The model with this name.
    pub fn find_model(&self, name: &str) -> Result<&Arc<dyn Model>, InputError> {
        self.models.iter().find(|model| names::same(name, &model.schema().name)).ok_or_else(|| {
            InputError::new(format!("there is no model `{name}`; {}", names::hint(name, self.model_names())))
        })
    }

    fn model_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.models.iter().map(|model| model.schema().name.as_str())
    }

    /// Overrides a parameter or a top-level key of what is loaded, as `NAME=VALUE`.
    pub fn set(mut self, setting: &str) -> Self {
        self.overrides.push(setting.into());
        self
    }

    /// Reads an experiment file. Paths in the file are relative to its folder.
    pub fn file(&self, path: &Path) -> Result<Experiment, InputError> {
        self.file_with_files(path, &read_input)
    }

    /// Like [`Self::file`], with the files that it names coming from `read_file`.
    pub fn file_with_files(
        &self,
        path: &Path,
        read_file: &dyn Fn(&Path) -> io::Result<Vec<u8>>,
    ) -> Result<Experiment, InputError> {
        let name = path.display().to_string();
        let bytes = read_limited(path, MAX_FILE_MIB)
            .map_err(|error| InputError::new(format!("cannot read {name}: {error}")))?;
        self.load(&Arc::new(unicode::decode(&name, &bytes, None)), path.parent().unwrap_or(Path::new("")), read_file)
    }

    /// Reads an experiment from text, which messages call `name`. Paths in it are relative to the working directory.
    pub fn text(&self, name: &str, text: &str) -> Result<Experiment, InputError> {
        self.text_with_files(name, text, &read_input)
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

    /// An experiment of one run of a model, with its defaults and the loader's overrides.
    pub fn model(&self, name: &str) -> Result<Experiment, InputError> {
        self.text(name, &format!("model = {}", value_to_toml(&self.find_model(name)?.schema().name.as_str().into())))
    }

    fn load(&self, source: &Arc<Source>, folder: &Path, read_file: ReadFile<'_>) -> Result<Experiment, InputError> {
        self.check_size(source)?;
        let mut root = Table::parse(source)?;
        let overrides = self.overrides.iter().map(|setting| Override::parse(setting)).collect::<Result<Vec<_>, _>>()?;
        let (top_level, params): (Vec<_>, Vec<_>) = overrides.iter().partition(|setting| setting.is_top_level(&root));
        top_level.into_iter().try_for_each(|setting| setting.apply_top_level(&mut root))?;

        root.check_keys(&TOP_LEVEL_KEYS, |key| self.unknown_top_level_message(key))?;
        let model = self.read_model(&root, source)?;
        histories::name_histories(&mut root)?;
        let mut inputs = InputFiles::new(folder, read_file, self.read_parquet);
        let given = GivenNames::collect(
            &root,
            params.iter().map(|setting| setting.name()).chain(self.removals.clone()),
            &mut inputs,
        );
        let custom = custom::read(&root, model.schema(), &given, &mut inputs)?;
        let model = custom.as_ref().map_or(model, |custom| custom.model.clone());
        let mut interventions = Interventions::read(&mut root, model.schema())?;
        let (watches, params): (Vec<_>, Vec<_>) = params.into_iter().partition(|setting| setting.is_watch());
        let keys = Keys { schema: model.schema(), interventions: &interventions, models: &self.models };
        watches.into_iter().try_for_each(|setting| setting.apply_param(&mut root, &keys))?;
        let study::Study { model, dated_forcing, observed, mut warnings } =
            study::read(&root, model, &interventions, &given, &mut inputs)?;
        interventions.keys = Intervention::keys(model.schema());
        let keys = Keys { schema: model.schema(), interventions: &interventions, models: &self.models };
        params.into_iter().try_for_each(|setting| setting.apply_param(&mut root, &keys))?;
        self.removals.iter().try_for_each(|name| Override::remove_param(name, &mut root, &keys))?;
        custom.iter().try_for_each(|custom| custom.check_all_params_used(&root, &keys))?;

        let design = match Design::read(root.get("design"))? {
            Design::Table(_) if self.is_for_likelihood && observed.is_empty() => {
                return Err(InputError::new(
                    "the experiment has no likelihood: that takes `[[calibrate.observe]]` tables",
                ));
            }
            Design::Table(node) if self.is_for_likelihood => Design::Likelihood(node),
            design => design,
        };
        let sampler = if let Design::Sampled(sampler, ..) = design { Some(sampler) } else { None };
        let is_posterior = matches!(design, Design::Posterior(_) | Design::Likelihood(_));
        // Which interventions are campaigns is only known with the sweep, so `replicas.of` is checked again below.
        let read_settings = |outputs: &[_]| Settings::read(&root, outputs, sampler == Some(Sampler::Saltelli));
        let settings = read_settings(&interventions.run_columns(model.schema(), |_| true))?;
        let calibration = root
            .get("calibrate")
            .map(|node| Calibration::read(&root, node, observed, &keys, &mut inputs))
            .transpose()?;
        // With a posterior design, the file runs scenarios from a finished calibration, and fits nothing.
        let design = calibration.as_ref().filter(|_| !is_posterior).map_or(Ok(design), |fit| fit.design(&root))?;
        let mut sweep = Sweep::read(&root, &design, &keys, &settings, &mut inputs)?;
        if inputs.finalize_names() {
            // Free the old maps before they are read again.
            drop(sweep);
            sweep = Sweep::read(&root, &design, &keys, &settings, &mut inputs)?;
        }
        custom.iter().try_for_each(|custom| custom.check_against_sweep(&root, &sweep))?;
        calibration.iter().filter(|_| is_posterior).try_for_each(|calibration| calibration.check_posterior(&sweep))?;
        let is_dated = calibration.as_ref().is_some_and(|fit| fit.counts.first_date().is_some());
        if let Some(origin) = dated_forcing.as_ref().filter(|_| !is_dated) {
            return Err(origin.error("a table with a `date` needs `start`, the date of step 0, or a `[calibrate]` table whose data have dates"));
        }
        let with_values: HashSet<_> = sweep.keys().map(|(key, _)| key.name.as_str()).collect();
        let outputs = interventions.run_columns(model.schema(), |name| with_values.contains(name));
        read_settings(&outputs)?;
        let priors = calibration.iter().flat_map(|calibration| &calibration.priors);
        warnings.extend(priors.filter_map(|prior| prior.distribution.as_ref()?.warning.clone()));
        warnings.extend(custom.iter().flat_map(|custom| custom.warnings()).chain(sweep.warnings.clone()));
        warnings.extend(inputs.warnings.clone());
        let (columns, inputs, document) = (sweep.columns(&keys), inputs.into_files(), root);
        let spec = Spec {
            interventions,
            outputs,
            columns,
            settings,
            sweep,
            sampler,
            calibration,
            is_posterior,
            forcing: internal::describe_forcing(model.schema()),
            has_dated_forcing: dated_forcing.is_some(),
            measures: internal::describe_measures(model.schema()),
            reports: internal::describe_reports(model.schema()),
            warnings,
            inputs,
            document,
        };
        Experiment::new(spec, model)
    }

    /// Applies the size limits of a file to text and overrides too, because a results folder stores them as a file.
    fn check_size(&self, source: &Source) -> Result<(), InputError> {
        let bytes = source.text.len() + self.overrides.iter().map(String::len).sum::<usize>();
        let without_lists: usize =
            source.text.split_inclusive('\n').filter(|line| !line.contains('[')).map(str::len).sum();
        let limit = if bytes as u64 > MAX_FILE_MIB << 20 {
            format!("{MAX_FILE_MIB} MiB")
        } else if without_lists > MAX_MIB_WITHOUT_LISTS << 20 {
            format!("{MAX_MIB_WITHOUT_LISTS} MiB, which only lists on one line may exceed")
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
        self.find_model(node.text("model")?.trim()).cloned().map_err(|error| node.error(error.message()))
    }

    fn unknown_top_level_message(&self, key: &str) -> String {
        if names::same(key, "size") || self.models.iter().any(|model| model.schema().find_param(key).is_some()) {
            format!("`{key}` is a parameter, so it belongs under `[params]` or `[sweep]`")
        } else if names::same(key, "series") {
            format!("`{key}` belongs under `[output]`")
        } else {
            format!("an experiment has no key `{key}`; {}", names::hint(key, TOP_LEVEL_KEYS))
        }
    }
}

/// Lets the loader read tables in Parquet, by decoding them with `read`. A runner's loader has this.
pub fn with_parquet(loader: Loader, read: ReadParquet) -> Loader {
    Loader { read_parquet: Some(read), ..loader }
}

/// Makes the loader remove a parameter from `[params]` and `[sweep]`, so that a table of points can give it.
pub fn unset(mut loader: Loader, name: &str) -> Loader {
    loader.removals.push(name.into());
    loader
}

/// Makes the loader take a table design as the points at which to estimate the likelihood of a calibration.
pub fn for_likelihood(loader: Loader) -> Loader {
    Loader { is_for_likelihood: true, ..loader }
}

/// A loader for the same models, without any overrides or removals.
pub fn without_overrides(loader: &Loader) -> Loader {
    Loader { overrides: Vec::new(), removals: Vec::new(), ..loader.clone() }
}

/// Whether an argument that could be a model or a file means a model. A model's name wins over a folder of that name.
pub fn is_model_name(loader: &Loader, source: &Path) -> bool {
    let name = source.to_string_lossy();
    loader.find_model(&name).is_ok() || !source.exists() && !name.contains(['.', '/', '\\'])
}
