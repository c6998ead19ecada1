//! The other files that an experiment names: maps and tables. They are kept, so that results can hold a copy.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use encoding_rs::Encoding;
use epigrid_core::{ColumnValues, Domain, Map, Schema, Value, ndarray::Array2};

use crate::{
    InputError, Loader, copy_name,
    csv::{Sheet, dates},
    document::Node,
    error::{Origin, Source, SourceKind},
    keys::Key,
    npy, text,
};

const PNG_SIGNATURE: &[u8] = b"\x89PNG";
const PARQUET_SIGNATURE: &[u8] = b"PAR1";
/// What the cells of all maps may take together. A sweep holds them all, and small PNGs can hold many.
const MOST_MAP_GIB: u64 = 4;

/// A file that an experiment reads.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// The relative path by which [`Experiment::to_toml`](crate::Experiment::to_toml) names it.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
    pub(crate) path: PathBuf,
    /// Where the experiment names it.
    pub(crate) origins: Vec<Origin>,
}

pub(crate) type ReadFile<'a> = &'a dyn Fn(&Path) -> io::Result<Vec<u8>>;

/// Reads the named columns of a Parquet file that has at most this many cells, or says why it cannot.
pub(crate) type ReadParquet = fn(&[u8], usize) -> Result<Vec<(String, ColumnValues)>, String>;

pub(crate) struct Inputs<'a> {
    /// The folder of the experiment file.
    folder: &'a Path,
    read_file: ReadFile<'a>,
    read_parquet: Option<ReadParquet>,
    files: Vec<Input>,
    /// The position of each among them.
    by_path: HashMap<PathBuf, usize>,
    /// The path of each as it was written.
    written: Vec<PathBuf>,
    /// Their provisional names, in lower case.
    names: HashSet<String>,
    /// The maps that have been read, by their file and whether they are of densities.
    maps: HashMap<(usize, bool), Value>,
    /// What their cells take.
    map_bytes: u64,
}

impl<'a> Inputs<'a> {
    pub fn new(folder: &'a Path, read_file: ReadFile<'a>, read_parquet: Option<ReadParquet>) -> Self {
        let (files, by_path, written, names, maps) = Default::default();
        Self { folder, read_file, read_parquet, files, by_path, written, names, maps, map_bytes: 0 }
    }

    /// Gives the files their final names, which depend on them all. Returns whether that renamed a map, whose values
    /// must then be read again.
    pub fn settle_names(&mut self) -> bool {
        let names = copy_name::of_all(&self.written);
        let is_map_renamed = self.maps.keys().any(|&(file, _)| self.files[file].name != names[file]);
        self.files.iter_mut().zip(names).for_each(|(file, name)| file.name = name);
        if is_map_renamed {
            (self.maps, self.map_bytes) = Default::default();
        }
        is_map_renamed
    }

    pub fn into_files(self) -> Vec<Input> {
        self.files
    }

    /// The value that `node` gives `key`, which for a map means reading it.
    pub fn value(&mut self, node: &Node, key: &Key, schema: &Schema) -> Result<Value, InputError> {
        if key.is_date {
            return Ok(dates::read(node, &key.name)?.to_string().as_str().into());
        }
        if !matches!(key.domain, Domain::Map | Domain::DensityMap) {
            return node.value(&key.name, &key.domain);
        }
        let file = self.open(node, &key.name)?;
        let reading = (file, key.domain == Domain::DensityMap);
        if let Some(map) = self.maps.get(&reading) {
            return Ok(map.clone());
        }
        let map = read_map(&self.files[file], &key.domain, schema, &node.origin)?;
        self.map_bytes += match &map {
            Value::Map(map) => map.cells().len() as u64,
            Value::DensityMap(map) => (map.cells().len() * size_of::<f64>()) as u64,
            _ => 0,
        };
        if self.map_bytes > MOST_MAP_GIB << 30 {
            return Err(node.origin.error(format!(
                "with this one, the maps take more than the limit of {MOST_MAP_GIB} GiB of memory; split the sweep"
            )));
        }
        self.maps.insert(reading, map.clone());
        Ok(map)
    }

    /// The table that `node` names. In a CSV file, the header is the row with the most names that `is_name` knows, and
    /// an `encoding` holds unless the file is evidently Unicode.
    pub fn table(
        &mut self,
        node: &Node,
        key: &str,
        encoding: Option<&'static Encoding>,
        is_name: impl Fn(&str) -> bool,
    ) -> Result<Sheet, InputError> {
        let index = self.open(node, key)?;
        let file = &self.files[index];
        if !file.bytes.starts_with(PARQUET_SIGNATURE) {
            return Sheet::below_header(table_source(file, &node.origin, encoding)?, is_name);
        }
        let name = file.path.display().to_string();
        let read = self.read_parquet.ok_or_else(|| "only a runner's loader reads Parquet".to_owned());
        let columns = read.and_then(|read| read(&file.bytes, Loader::MOST_TABLE_CELLS));
        Sheet::from_columns(&name, columns.map_err(|why| node.origin.error(format!("cannot read {name}: {why}")))?)
    }

    fn open(&mut self, node: &Node, key: &str) -> Result<usize, InputError> {
        let written = Path::new(node.text(key)?);
        let path = if node.origin.source.is_flag() { written.into() } else { self.folder.join(written) };
        let index = *self.by_path.entry(copy_name::without_dots(&path)).or_insert(self.files.len());
        if index == self.files.len() {
            let bytes = (self.read_file)(&path)
                .map_err(|error| node.origin.error(format!("cannot read {}: {error}", path.display())))?;
            let name = copy_name::provisional(written, &mut self.names);
            self.files.push(Input { name, bytes, path, origins: Vec::new() });
            self.written.push(written.into());
        }
        self.files[index].origins.push(node.origin.clone());
        Ok(index)
    }
}

fn source(file: &Input, origin: &Origin, encoding: Option<&'static Encoding>) -> Result<Arc<Source>, InputError> {
    let name = file.path.display().to_string();
    if file.bytes.starts_with(b"PK\x03\x04") {
        return Err(origin.error(format!("{name} is a workbook or an archive; save it as CSV")));
    }
    let encoding_is_guessed = encoding.or_else(|| text::evident_encoding(&file.bytes)).is_none();
    Ok(Arc::new(Source {
        encoding_is_guessed,
        ..Source::new(&name, text::decode(&file.bytes, encoding), SourceKind::File)
    }))
}

fn table_source(file: &Input, origin: &Origin, encoding: Option<&'static Encoding>) -> Result<Arc<Source>, InputError> {
    let most = Loader::LARGEST_TABLE_MIB;
    if file.bytes.len() > most << 20 {
        return Err(origin.error(format!("{} is over the limit of {most} MiB for a table", file.path.display())));
    }
    source(file, origin, encoding)
}

fn read_map(file: &Input, domain: &Domain, schema: &Schema, origin: &Origin) -> Result<Value, InputError> {
    let faulty = |error: &dyn std::error::Error| origin.error(format!("{}: {error}", file.path.display()));
    if file.bytes.starts_with(npy::SIGNATURE) {
        return npy::read_map(file, domain, schema)
            .map_err(|problem| origin.error(format!("{}: {problem}", file.path.display())));
    }
    let is_png = file.bytes.starts_with(PNG_SIGNATURE);
    if *domain == Domain::Map {
        let cells = match is_png {
            true => epigrid_picture::read_png(&file.bytes, schema),
            false => epigrid_picture::read_text(&source(file, origin, None)?.text, schema),
        };
        return Ok(Value::Map(Arc::new(Map::new(&file.name, cells.map_err(|error| faulty(&error))?))));
    }
    let cells = if is_png {
        epigrid_picture::read_density_png(&file.bytes).map_err(|error| faulty(&error))?
    } else {
        let (width, numbers) = Sheet::grid(table_source(file, origin, None)?, &Domain::CHANCE)?;
        Array2::from_shape_vec((numbers.len() / width, width), numbers).map_err(|error| faulty(&error))?
    };
    Ok(Value::DensityMap(Arc::new(Map::new(&file.name, cells))))
}
