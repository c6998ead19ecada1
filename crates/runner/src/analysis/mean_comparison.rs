//! How the mean at a point differs from the mean at its baseline, with 95 % intervals.

use super::intervals::{Moments, student_t_975};

/// The values of one output at a point and at its baseline.
#[derive(Clone, Copy, Default)]
pub(crate) struct MeanComparison {
    pub point: Moments,
    pub baseline: Moments,
    /// The difference within each pair, if the runs are paired.
    differences: Moments,
}

impl MeanComparison {
    /// Adds one replica's values. If the runs are paired, the replica counts only when it has both.
    pub fn add(&mut self, point: Option<f64>, baseline: Option<f64>, paired: bool) {
        match (paired, point.zip(baseline)) {
            (true, None) => return,
            (true, Some((point, baseline))) => self.differences.add(point - baseline),
            (false, _) => {}
        }
        point.into_iter().for_each(|value| self.point.add(value));
        baseline.into_iter().for_each(|value| self.baseline.add(value));
    }

    /// The difference of the means, and that difference over the baseline's mean, each with the ends of its interval.
    pub fn difference_and_relative(&self) -> [[Option<f64>; 3]; 2] {
        let Some((point, baseline)) = self.point.mean().zip(self.baseline.mean()) else { return [[None; 3]; 2] };
        let (difference, relative) = (point - baseline, (point - baseline) / baseline);
        let mut estimates = [Some(difference), (baseline != 0.0).then_some(relative)].map(|value| [value, None, None]);
        let variances = self.point.variance_of_mean().zip(self.baseline.variance_of_mean());
        let Some((point_variance, baseline_variance)) = variances else { return estimates };
        let (variance, degrees) = self.variance_and_degrees(point_variance, baseline_variance);
        let t = student_t_975(degrees);
        estimates[0] = [difference, difference - t * variance.sqrt(), difference + t * variance.sqrt()].map(Some);

        // Fieller's interval holds each r for which difference − r × baseline is within t standard errors of 0. It is
        // unbounded while the baseline's mean could be 0.
        let covariance = (point_variance + baseline_variance - variance) / 2.0;
        let a = baseline * baseline - t * t * baseline_variance;
        let b = difference * baseline - t * t * (covariance - baseline_variance);
        let c = difference * difference - t * t * variance;
        let half = (b * b - a * c).max(0.0).sqrt();
        if a > 0.0 {
            estimates[1] = [relative, ((b - half) / a).min(relative), ((b + half) / a).max(relative)].map(Some);
        }
        estimates
    }

    /// The variance of the difference and its degrees of freedom, given the variance of each mean.
    fn variance_and_degrees(&self, point: f64, baseline: f64) -> (f64, f64) {
        if let Some(paired) = self.differences.variance_of_mean() {
            return (paired, self.differences.count - 1.0);
        }
        // The Welch–Satterthwaite equation.
        let spread = point * point / (self.point.count - 1.0) + baseline * baseline / (self.baseline.count - 1.0);
        (point + baseline, if spread > 0.0 { (point + baseline).powi(2) / spread } else { 1.0 })
    }
}

#[cfg(test)]
mod tests {
    /// The expected interval is SciPy's `ttest_ind([1, 3], [0, 4], equal_var=False)`, at 1.47 degrees of freedom.
    #[test]
    fn a_welch_interval_of_two_replicas_has_the_right_width() {
        let mut comparison = super::MeanComparison::default();
        comparison.add(Some(1.0), Some(0.0), false);
        comparison.add(Some(3.0), Some(4.0), false);
        assert!((comparison.difference_and_relative()[0][2].unwrap() - 13.83705).abs() < 1e-4);
    }
}
