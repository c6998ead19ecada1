//! Opens the maps and tables that an experiment names. Their bytes are kept, so that results can hold a copy.

pub(crate) mod copy_names;
mod esri_ascii;
mod geotiff;
mod npy;
mod raster;
mod workbook;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fmt::Display,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use encoding_rs::Encoding;
use epigrid_core::{ColumnValues, Domain, Map, Schema, Value, ndarray::Array2};
use npy::NpyArray;
use raster::{Meaning, Numbers};

use crate::{
    document::Node,
    error::{InputError, Origin, Source},
    table::{self, DataTable},
    unicode,
};

const PNG_SIGNATURE: &[u8] = b"\x89PNG";
const PARQUET_SIGNATURE: &[u8] = b"PAR1";
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
const MAX_INPUT_MIB: u64 = 2048;
const MAX_TABLE_MIB: usize = 512;
/// The memory that all maps may take together. A sweep holds them all at once, and a small PNG can hold many cells.
const MAX_MAPS_GIB: u64 = 4;
/// In the name of a raster, this stands between its file and its band.
pub(crate) const BAND_SUFFIX: &str = ", band ";

/// A file that an experiment reads.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// The relative path by which [`Experiment::to_toml`](crate::Experiment::to_toml) names it.
    pub name: String,
    /// The file's contents.
    pub bytes: Vec<u8>,
    pub(crate) path: PathBuf,
    /// The places where the experiment names the file.
    pub(crate) origins: Vec<Origin>,
}

pub(crate) type ReadFile<'a> = &'a dyn Fn(&Path) -> io::Result<Vec<u8>>;

/// Decodes the names and columns of a Parquet file with at most the given number of cells, or says why it cannot.
pub type ReadParquet = fn(&[u8], usize) -> Result<Vec<(String, ColumnValues)>, String>;

/// The files that have been opened while an experiment is loaded. Each is read only once.
pub(crate) struct InputFiles<'a> {
    /// The folder of the experiment file.
    folder: &'a Path,
    read_file: ReadFile<'a>,
    read_parquet: Option<ReadParquet>,
    files: Vec<Input>,
    /// Each file's index in `files`.
    by_path: HashMap<PathBuf, usize>,
    /// Each file's path as the experiment wrote it.
    written: Vec<PathBuf>,
    /// The files' provisional names, in lower case.
    names: HashSet<String>,
    /// The maps that have been read, by file index, the meaning of their numbers, and band.
    maps: HashMap<(usize, Option<Meaning>, Option<u64>), Value>,
    /// The memory that the cells of `maps` take.
    map_bytes: u64,
    pub warnings: BTreeSet<String>,
}

impl<'a> InputFiles<'a> {
    pub fn new(folder: &'a Path, read_file: ReadFile<'a>, read_parquet: Option<ReadParquet>) -> Self {
        let (files, by_path, written, names, maps, warnings) = Default::default();
        Self { folder, read_file, read_parquet, files, by_path, written, names, maps, map_bytes: 0, warnings }
    }

    /// Gives the files their final names, which depend on the whole set. Returns whether a map was renamed. A map's
    /// value includes its name, so the maps must then be read again.
    pub fn finalize_names(&mut self) -> bool {
        let names = copy_names::final_names(&self.written);
        let is_map_renamed = self.maps.keys().any(|&(file, ..)| self.files[file].name != names[file]);
        self.files.iter_mut().zip(names).for_each(|(file, name)| file.name = name);
        if is_map_renamed {
            (self.maps, self.map_bytes) = Default::default();
        }
        is_map_renamed
    }

    pub fn into_files(self) -> Vec<Input> {
        self.files
    }

    /// Reads the map, density map or raster that `node` names, by its path or as `{ file, band }`.
    pub fn map(&mut self, node: &Node, key: &str, domain: &Domain, schema: &Schema) -> Result<Value, InputError> {
        let meaning = (*domain != Domain::Map).then(|| Meaning::of_key(key, domain));
        let (node, band) = match meaning.filter(|_| node.is_table()) {
            Some(_) => (node.required(key, "file")?, node.fields(key, &["file", "band"])?.get("band")),
            None => (node, None),
        };
        let (index, band) =
            (self.open(node, key)?, band.map(|band| band.count("band", 1, u16::MAX.into())).transpose()?);
        if let Some(map) = self.maps.get(&(index, meaning, band)) {
            return Ok(map.clone());
        }
        let file = &self.files[index];
        let map = if let Some(meaning) = meaning {
            let Numbers { cells, georeference } = raster::read(file, node, meaning, band, &mut self.warnings)?;
            self.map_bytes += (cells.len() * size_of::<f64>()) as u64;
            let name = band.map_or(file.name.clone(), |band| format!("{}{BAND_SUFFIX}{band}", file.name));
            let map = Map::new(&name, cells).placed(georeference);
            if meaning == Meaning::Density {
                self.warnings.extend(raster::darkness_warning(file, map.cells()));
                Value::DensityMap(map.into())
            } else {
                Value::Raster(Arc::new(map.into()))
            }
        } else {
            let cells = read_labels(file, node, schema)?;
            self.map_bytes += cells.len() as u64;
            Value::Map(Arc::new(Map::new(&file.name, cells)))
        };
        if self.map_bytes > MAX_MAPS_GIB << 30 {
            return Err(node.error(format!(
                "with this one, the maps take more than the limit of {MAX_MAPS_GIB} GiB of memory; split the sweep"
            )));
        }
        self.maps.insert((index, meaning, band), map.clone());
        Ok(map)
    }

    /// Reads the table whose path is the value of `node`. In a CSV file, the header is the row with the most names that
    /// `is_name` accepts, and `encoding` applies unless the file is UTF-8 or UTF-16.
    pub fn table(
        &mut self,
        node: &Node,
        key: &str,
        encoding: Option<&'static Encoding>,
        is_name: impl Fn(&str) -> bool,
    ) -> Result<DataTable, InputError> {
        let index = self.open(node, key)?;
        let file = &self.files[index];
        if !file.bytes.starts_with(PARQUET_SIGNATURE) {
            return DataTable::from_csv(decode_table(file, node, encoding, &is_name)?, is_name);
        }
        let name = file.path.display().to_string();
        let read = self.read_parquet.ok_or_else(|| "only a runner's loader reads Parquet".to_owned());
        let columns = read.and_then(|read| read(&file.bytes, table::MAX_CELLS));
        DataTable::from_columns(&name, columns.map_err(|why| node.error(format!("cannot read {name}: {why}")))?)
    }

    /// Reads the `file` of a design, with the names of its `columns` and without those that it is to `ignore`.
    pub fn design_table(&mut self, design: &Node, is_name: impl Fn(&str) -> bool) -> Result<DataTable, InputError> {
        let (fields, file) = (design.table("design")?, design.required("design", "file")?);
        let names = |key| {
            fields
                .get(key)
                .map_or(&[][..], Node::as_list)
                .iter()
                .map(|name| name.text(key))
                .collect::<Result<Vec<_>, _>>()
        };
        let (columns, ignored, index) = (names("columns")?, names("ignore")?, self.open(file, "file")?);
        let mut table = match fields.get("columns") {
            Some(node) if self.files[index].bytes.starts_with(PARQUET_SIGNATURE) => {
                return Err(node.error("a Parquet file names its own columns, so it takes no `columns`"));
            }
            Some(node) => DataTable::without_header(
                decode_table(&self.files[index], file, None, &|_| false)?,
                &columns,
                &node.origin,
            )?,
            None => self.table(file, "file", None, |name| is_name(name) || ignored.contains(&name))?,
        };
        for node in fields.get("ignore").map_or(&[][..], Node::as_list) {
            table.ignore(node.text("ignore")?, &node.origin)?;
        }
        Ok(table)
    }

    fn open(&mut self, node: &Node, key: &str) -> Result<usize, InputError> {
        let written = Path::new(node.text(key)?);
        let path = if node.origin.source.is_flag() { written.into() } else { self.folder.join(written) };
        let index = *self.by_path.entry(copy_names::without_dots(&path)).or_insert(self.files.len());
        if index == self.files.len() {
            let bytes = (self.read_file)(&path)
                .map_err(|error| node.error(format!("cannot read {}: {error}", path.display())))?;
            let name = copy_names::provisional_name(written, &mut self.names);
            self.files.push(Input { name, bytes, path, origins: Vec::new() });
            self.written.push(written.into());
        }
        self.files[index].origins.push(node.origin.clone());
        Ok(index)
    }
}

/// Reads a map or a table from the disk, within the limit on their size.
pub fn read_input(path: &Path) -> io::Result<Vec<u8>> {
    read_limited(path, MAX_INPUT_MIB)
}

/// Reads a file of at most `mebibytes`. A larger file, or an endless one such as a device, is refused.
pub(crate) fn read_limited(path: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let (file, limit, mut bytes) = (File::open(path)?, mebibytes << 20, Vec::new());
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is over the limit of {mebibytes} MiB")));
    }
    Ok(bytes)
}

fn decode_text(file: &Input, node: &Node, encoding: Option<&'static Encoding>) -> Result<Arc<Source>, InputError> {
    let name = file.path.display().to_string();
    if file.bytes.starts_with(ZIP_SIGNATURE) {
        return Err(node.error(format!("{name} is a workbook or an archive; save it as CSV")));
    }
    Ok(Arc::new(unicode::decode(&name, &file.bytes, encoding)))
}

fn decode_csv(file: &Input, node: &Node, encoding: Option<&'static Encoding>) -> Result<Arc<Source>, InputError> {
    if file.bytes.len() > MAX_TABLE_MIB << 20 {
        return Err(node.error(format!("{} is over the limit of {MAX_TABLE_MIB} MiB for a table", file.path.display())));
    }
    decode_text(file, node, encoding)
}

/// The text of a CSV file, or of the sheet of a workbook that has the most cells that `is_name` accepts.
fn decode_table(
    file: &Input,
    node: &Node,
    encoding: Option<&'static Encoding>,
    is_name: &dyn Fn(&str) -> bool,
) -> Result<Arc<Source>, InputError> {
    if !file.bytes.starts_with(ZIP_SIGNATURE) {
        return decode_csv(file, node, encoding);
    }
    let (name, problem) = (file.path.display(), "is a workbook or an archive that cannot be read");
    let (sheet, text) = workbook::to_text(&file.bytes, is_name)
        .map_err(|why| node.error(format!("{name} {problem}: {why}; save it as CSV")))?;
    Ok(Source::file(&format!("{name}, sheet {sheet}"), text))
}

/// Reads a `map` from a NumPy array of labels, a PNG or text. Each cell is an index into the model's legend.
fn read_labels(file: &Input, node: &Node, schema: &Schema) -> Result<Array2<u8>, InputError> {
    if file.bytes.starts_with(PNG_SIGNATURE) {
        return epigrid_picture::read_png(&file.bytes, schema).map_err(|error| file_error(file, node, error));
    }
    if !file.bytes.starts_with(npy::SIGNATURE) {
        let text = &decode_text(file, node, None)?.text;
        return epigrid_picture::read_text(text, schema).map_err(|error| file_error(file, node, error));
    }
    let labels = schema.labels();
    let legend_index = |number| Some(labels.iter().position(|&label| f64::from(label) == number)? as u8);
    open_npy(file, node)?.into_cells(legend_index).map_err(|cell| {
        let known: Vec<_> =
            labels.iter().zip(&schema.legend).map(|(label, look)| format!("{label} ({})", look.name)).collect();
        file_error(file, node, format!("{cell} is no label of `{}`, which has {}", schema.name, known.join(", ")))
    })
}

fn open_npy<'a>(file: &'a Input, node: &Node) -> Result<NpyArray<'a>, InputError> {
    let problem = "expected a whole array of numbers, with rows and columns";
    NpyArray::open(&file.bytes).ok_or_else(|| file_error(file, node, problem))
}

/// An error in the contents of `file`, reported at the `node` that names the file.
fn file_error(file: &Input, node: &Node, problem: impl Display) -> InputError {
    node.error(format!("{}: {problem}", file.path.display()))
}
