//! Vectors, and the Cholesky factor of a covariance. Stored calibrations depend on the order of the operations.

use serde::{Deserialize, Serialize};

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn minus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// Rows of growing length.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cholesky(Vec<Vec<f64>>);

impl Cholesky {
    /// Factors the covariance that has these entries at and below its diagonal.
    pub fn new(dimensions: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut rows: Vec<Vec<f64>> = Vec::new();
        for i in 0..dimensions {
            let mut row = Vec::new();
            for (j, above) in rows.iter().enumerate() {
                row.push((entry(i, j) - dot(&row, above)) / above[j]);
            }
            row.push((entry(i, i) - dot(&row, &row)).sqrt());
            rows.push(row);
        }
        Self(rows)
    }

    /// Factors the covariance of these offsets from a centre, after passing each variance through `widen`.
    pub fn of(offsets: &[Vec<f64>], dimensions: usize, widen: impl Fn(f64) -> f64) -> Self {
        let moment =
            |i: usize, j: usize| offsets.iter().map(|offset| offset[i] * offset[j]).sum::<f64>() / offsets.len() as f64;
        Self::new(dimensions, |i, j| if i == j { widen(moment(i, i)) } else { moment(i, j) })
    }

    /// An entry of the covariance.
    pub fn covariance(&self, i: usize, j: usize) -> f64 {
        dot(&self.0[i], &self.0[j])
    }

    pub fn has_dimensions(&self, dimensions: usize) -> bool {
        self.0.iter().map(Vec::len).eq(1..=dimensions)
    }

    pub fn log_determinant(&self) -> f64 {
        self.0.iter().map(|row| libm::log(row[row.len() - 1])).sum()
    }

    pub fn multiply(&self, whitened: &[f64]) -> Vec<f64> {
        self.0.iter().map(|row| dot(row, whitened)).collect()
    }

    pub fn solve(&self, mut vector: Vec<f64>) -> Vec<f64> {
        for (i, row) in self.0.iter().enumerate() {
            vector[i] = (vector[i] - dot(&row[..i], &vector)) / row[i];
        }
        vector
    }

    pub fn determinant(&self) -> f64 {
        self.0.iter().map(|row| row[row.len() - 1]).product()
    }
}
