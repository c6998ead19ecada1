//! The keys that an experiment can give a value to, and the forms that a value can take.

pub(crate) mod distribution;
pub(crate) mod expressions;
pub(crate) mod interventions;
pub(crate) mod keys;
pub(crate) mod range;

use epigrid_core::Value;

/// Appends a value to the input of a hash. Run seeds depend on this encoding, so it must never change.
pub(crate) fn encode_value(bytes: &mut Vec<u8>, value: &Value) {
    let mut tagged = |tag: u8, content: &[u8]| {
        bytes.push(tag);
        bytes.extend(content);
    };
    match value {
        Value::Null => tagged(b'n', &[]),
        Value::Bool(flag) => tagged(b'b', &[u8::from(*flag)]),
        Value::Int(int) => tagged(b'i', &int.to_le_bytes()),
        Value::Real(real) => tagged(b'r', &real.to_le_bytes()),
        Value::Map(map) => tagged(b'm', &map.digest().to_le_bytes()),
        Value::DensityMap(map) => tagged(b'd', &map.digest().to_le_bytes()),
        Value::Raster(raster) => tagged(b'a', &raster.digest().to_le_bytes()),
        text => {
            tagged(b't', &[]);
            encode_text(bytes, &text.to_string());
        }
    }
}

pub(crate) fn encode_text(bytes: &mut Vec<u8>, text: &str) {
    bytes.extend((text.len() as u64).to_le_bytes());
    bytes.extend(text.as_bytes());
}
