//! Typed columns to and from Arrow arrays.

use epigrid_core::{ColumnType, ColumnValues, Value};
use jiff::{Timestamp, fmt::temporal::DateTimeParser, tz::TimeZone};
use polars_arrow::{
    array::{Array, BooleanArray, NullArray, PrimitiveArray, Utf8ViewArray},
    bitmap::{Bitmap, MutableBitmap},
    types::NativeType,
};

/// Arrow's bitmap of the rows that are not null, or `None` if no row is null.
pub fn validity(column: &ColumnValues) -> Option<Bitmap> {
    let mut bitmap = column.has_nulls().then(|| MutableBitmap::from_len_set(column.len()))?;
    column.null_rows().for_each(|row| bitmap.set(row, false));
    Some(bitmap.freeze())
}

/// The column as an Arrow array. Numbers are not copied.
pub fn to_arrow(column: ColumnValues) -> Box<dyn Array> {
    match (column.kind(), validity(&column)) {
        (ColumnType::Bool, valid) => {
            let flags = column.slots().iter().map(|&slot| slot != 0);
            BooleanArray::from_trusted_len_values_iter(flags).with_validity(valid).boxed()
        }
        (ColumnType::Int, valid) => PrimitiveArray::from_vec(column.into_slots()).with_validity(valid).boxed(),
        (ColumnType::Real, valid) => {
            PrimitiveArray::<f64>::from_vec(bytemuck::cast_vec(column.into_slots())).with_validity(valid).boxed()
        }
        (ColumnType::Text, _) => {
            let text = |(row, &slot): (usize, &i64)| (!column.is_null(row)).then(|| &*column.texts()[slot as usize]);
            Utf8ViewArray::from_slice(column.slots().iter().enumerate().map(text).collect::<Vec<_>>()).boxed()
        }
    }
}

/// The array as a typed column, if it holds flags, numbers, text or times. A time becomes the text of its date.
pub fn from_arrow(array: &dyn Array) -> Option<ColumnValues> {
    fn collect(kind: ColumnType, values: impl Iterator<Item = Option<impl Into<Value>>>) -> ColumnValues {
        let mut column = ColumnValues::new(kind);
        values.for_each(|value| column.push(&value.into()));
        column
    }
    fn numbers<T: NativeType>(array: &dyn Array, kind: ColumnType, value: fn(T) -> Value) -> Option<ColumnValues> {
        let numbers = array.as_any().downcast_ref::<PrimitiveArray<T>>()?.iter();
        Some(collect(kind, numbers.map(|number| number.copied().map(value))))
    }
    fn integers<T: NativeType + Into<i64>>(array: &dyn Array) -> Option<ColumnValues> {
        numbers(array, ColumnType::Int, |int: T| Value::Int(int.into()))
    }

    use polars_arrow::datatypes::{ArrowDataType as Type, TimeUnit};
    let any = array.as_any();
    match array.dtype() {
        Type::Null => {
            Some(collect(ColumnType::Text, (0..any.downcast_ref::<NullArray>()?.len()).map(|_| None::<Value>)))
        }
        Type::Boolean => Some(collect(ColumnType::Bool, any.downcast_ref::<BooleanArray>()?.iter())),
        Type::Utf8View => Some(collect(ColumnType::Text, any.downcast_ref::<Utf8ViewArray>()?.iter())),
        Type::Int8 => integers::<i8>(array),
        Type::Int16 => integers::<i16>(array),
        Type::Int32 => integers::<i32>(array),
        Type::Int64 => integers::<i64>(array),
        Type::UInt8 => integers::<u8>(array),
        Type::UInt16 => integers::<u16>(array),
        Type::UInt32 => integers::<u32>(array),
        Type::UInt64 => {
            let fits =
                any.downcast_ref::<PrimitiveArray<u64>>()?.non_null_values_iter().all(|int| int <= i64::MAX as u64);
            let value = if fits { Value::from } else { |int: u64| Value::Real(int as f64) };
            numbers(array, if fits { ColumnType::Int } else { ColumnType::Real }, value)
        }
        // Convert through the shortest decimal, so that a 32-bit 0.1 equals the 0.1 of an experiment file.
        Type::Float32 => numbers(array, ColumnType::Real, |real: f32| real.to_string().parse::<f64>().ok().into()),
        Type::Float64 => numbers::<f64>(array, ColumnType::Real, Value::Real),
        &Type::Decimal(_, scale) => {
            let decimals = any.downcast_ref::<PrimitiveArray<i128>>()?.iter();
            Some(collect(ColumnType::Real, decimals.map(|digits| format!("{}e-{scale}", digits?).parse::<f64>().ok())))
        }
        Type::Date32 => numbers(array, ColumnType::Text, |days: i32| date_text(days.into())),
        Type::Timestamp(unit, zone) => {
            let per_second = match unit {
                TimeUnit::Second => 1,
                TimeUnit::Millisecond => 1000,
                TimeUnit::Microsecond => 1_000_000,
                TimeUnit::Nanosecond => 1_000_000_000,
            };
            let zone = zone
                .as_ref()
                .map_or(Some(TimeZone::UTC), |name| DateTimeParser::new().parse_time_zone(name.as_str()).ok())?;
            let date = |time: &i64| {
                Some(zone.to_datetime(Timestamp::from_second(time.div_euclid(per_second)).ok()?).date().to_string())
            };
            let dates: Vec<_> = any.downcast_ref::<PrimitiveArray<i64>>()?.iter().map(|time| date(time?)).collect();
            Some(collect(ColumnType::Text, dates.iter().map(Option::as_deref)))
        }
        _ => None,
    }
}

fn date_text(days_since_1970: i64) -> Value {
    let date = Timestamp::from_second(86_400 * days_since_1970)
        .ok()
        .map(|time| TimeZone::UTC.to_datetime(time).date().to_string());
    date.as_deref().into()
}
