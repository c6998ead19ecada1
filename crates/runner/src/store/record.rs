//! A run as bytes.
//!
//! A run is one record, which holds its row and the end of its series. A long series comes in further records, its
//! *chunks*, so that no run has to fit in memory.

use epigrid_core::Value;

/// Records are stored in this order. Chunk 0 is the run's own record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub point: u32,
    pub replica: u32,
    pub chunk: u32,
}

/// What stands before each record's bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Header {
    pub key: Key,
    /// Of two records with one key, the one with more steps is the newer.
    pub steps: u32,
    pub len: u32,
}

impl Header {
    pub const BYTES: usize = 20;

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let (mut bytes, words) =
            ([0; Self::BYTES], [self.key.point, self.key.replica, self.key.chunk, self.steps, self.len]);
        bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        Self { key: Key { point: word(0), replica: word(1), chunk: word(2) }, steps: word(3), len: word(4) }
    }
}

/// Records in memory, in any order.
#[derive(Default)]
pub struct Batch {
    bytes: Vec<u8>,
    /// Each record's header, and where its bytes start.
    records: Vec<(Header, u32)>,
}

impl Batch {
    /// The most memory that one may fill. Its offsets have 32 bits.
    pub const LARGEST: usize = 2 << 30;

    /// The memory that it fills.
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(self.records.as_slice())
    }

    pub fn add(&mut self, key: Key, steps: u32, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.records.push((Header { key, steps, len: (self.bytes.len() - start) as u32 }, start as u32));
    }

    /// Adds chunk number `chunk`, from 1, of a series.
    pub fn add_chunk(&mut self, (point, replica): (u32, u32), chunk: u32, series: &[u8]) {
        self.add(Key { point, replica, chunk }, 0, |bytes| bytes.extend_from_slice(series));
    }

    /// Adds a finished run, whose series is `chunks` chunks and then `rest`.
    pub fn add_run(
        &mut self,
        (point, replica): (u32, u32),
        steps: u32,
        died_out: bool,
        row: &[Value],
        chunks: u32,
        rest: &[u8],
    ) {
        self.add(Key { point, replica, chunk: 0 }, steps, |bytes| {
            put_number(bytes, u64::from(chunks) << 1 | u64::from(died_out));
            put_row(bytes, row);
            bytes.extend_from_slice(rest);
        });
    }

    pub fn append(&mut self, other: &Self) {
        let shift = self.bytes.len() as u32;
        self.bytes.extend_from_slice(&other.bytes);
        self.records.extend(other.records.iter().map(|&(header, start)| (header, start + shift)));
    }

    pub fn sorted(&mut self) -> impl Iterator<Item = (Header, &[u8])> {
        self.records.sort_by_key(|(header, _)| header.key);
        self.records.iter().map(|&(header, start)| (header, &self.bytes[start as usize..][..header.len as usize]))
    }

    /// Writes the records as a part holds them, with each point under the number that `renumber` gives it.
    pub fn write(&mut self, out: &mut Vec<u8>, renumber: impl Fn(u32) -> u32) {
        for (mut header, bytes) in self.sorted() {
            header.key.point = renumber(header.key.point);
            out.extend(header.to_bytes());
            out.extend_from_slice(bytes);
        }
    }

    /// Reads what [`Self::write`] wrote, if it is whole.
    pub fn read(mut rest: &[u8]) -> Option<Self> {
        let mut batch = Self::default();
        while !rest.is_empty() {
            let header = Header::from_bytes(rest.split_off(..Header::BYTES)?.try_into().ok()?);
            let record = rest.split_off(..header.len as usize)?;
            batch.add(header.key, header.steps, |bytes| bytes.extend_from_slice(record));
        }
        Some(batch)
    }

    /// Visits the point, the replica and the outputs of each run, in order.
    pub fn for_each_run<E>(&mut self, mut visit: impl FnMut(u32, u32, &[Value]) -> Result<(), E>) -> Result<(), E> {
        let mut row = Vec::new();
        self.sorted().filter(|(header, _)| header.key.chunk == 0).try_for_each(|(Header { key, .. }, bytes)| {
            let mut decoder = Decoder(bytes);
            let _flags = decoder.number();
            decoder.row(&mut row);
            visit(key.point, key.replica, &row)
        })
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.records.clear();
    }
}

const NULL: u64 = 0;
const FALSE: u64 = 1;
const TRUE: u64 = 2;
const REAL: u64 = 3;
const NEGATIVE: u64 = 4;
const TEXT: u64 = 5;
/// From here on, a tag is a count plus this.
const COUNT: u64 = 6;

/// Seven bits to a byte, lowest first, with the top bit set on all but the last.
pub fn put_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn put_row(bytes: &mut Vec<u8>, row: &[Value]) {
    put_number(bytes, row.len() as u64);
    for value in row {
        match *value {
            Value::Null => put_number(bytes, NULL),
            Value::Bool(flag) => put_number(bytes, if flag { TRUE } else { FALSE }),
            Value::Int(count @ 0..) => put_number(bytes, COUNT + count as u64),
            Value::Int(negative) => {
                [NEGATIVE, !negative as u64].into_iter().for_each(|number| put_number(bytes, number))
            }
            Value::Real(real) => {
                put_number(bytes, REAL);
                bytes.extend(real.to_le_bytes());
            }
            _ => {
                let text = value.to_string();
                [TEXT, text.len() as u64].into_iter().for_each(|number| put_number(bytes, number));
                bytes.extend(text.as_bytes());
            }
        }
    }
}

/// Appends one step to a series.
pub fn put_step(series: &mut Vec<u8>, step: u64, row: &[Value]) {
    put_number(series, step);
    put_row(series, row);
}

/// Reads what the functions above wrote. A checksum has vouched for the bytes, but running out of them is harmless.
pub struct Decoder<'a>(pub &'a [u8]);

impl Decoder<'_> {
    #[inline(always)]
    pub fn number(&mut self) -> u64 {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.0.split_off_first().copied().unwrap_or(0);
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                break;
            }
        }
        number
    }

    pub fn row(&mut self, row: &mut Vec<Value>) {
        // A local cursor stays in registers, where one behind `self` would be stored and loaded for every byte.
        let mut rest = Self(self.0);
        row.resize(rest.number().min(rest.0.len() as u64) as usize, Value::Null);
        for value in row {
            *value = match rest.number() {
                NULL => Value::Null,
                flag @ (FALSE | TRUE) => Value::Bool(flag == TRUE),
                REAL => rest.0.split_off(..8).and_then(|bytes| bytes.try_into().ok()).map(f64::from_le_bytes).into(),
                NEGATIVE => Value::Int(!rest.number() as i64),
                TEXT => {
                    let len = rest.number() as usize;
                    rest.0.split_off(..len).and_then(|bytes| str::from_utf8(bytes).ok()).into()
                }
                count => Value::Int((count - COUNT) as i64),
            };
        }
        self.0 = rest.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_reads_back() {
        let ints = [0, 121, 122, -1, i64::MAX, i64::MIN].map(Value::Int);
        let row = [&ints[..], &[Value::Null, true.into(), false.into(), 0.1.into(), f64::INFINITY.into(), "ü".into()]]
            .concat();
        let (mut bytes, mut read) = (Vec::new(), Vec::new());
        put_step(&mut bytes, 300, &row);
        let mut decoder = Decoder(&bytes);
        assert_eq!(decoder.number(), 300);
        decoder.row(&mut read);
        assert_eq!((read, decoder.0), (row, &[][..]));
    }
}
