//! How one mean differs from another, with 95 % intervals.

use crate::statistics::{Moments, student};

/// The runs of a point and of its baseline, for one output.
#[derive(Clone, Copy, Default)]
pub(crate) struct Contrast {
    pub point: Moments,
    pub baseline: Moments,
    /// Of each pair, if the runs are paired.
    differences: Moments,
}

/// A value, and the ends of its interval where there is one.
pub(crate) type Estimate = [Option<f64>; 3];

/// The variance of the baseline's mean, its covariance with the point's, the variance of their difference, and the quantile of Student's t that goes with them.
struct Uncertainty {
    baseline: f64,
    shared: f64,
    of_difference: f64,
    t: f64,
}

impl Contrast {
    /// Takes one replica's values. If the runs are paired, it counts only when both are there.
    pub fn add(&mut self, point: Option<f64>, baseline: Option<f64>, paired: bool) {
        match (paired, point.zip(baseline)) {
            (true, None) => return,
            (true, Some((point, baseline))) => self.differences.add(point - baseline),
            (false, _) => {}
        }
        point.into_iter().for_each(|value| self.point.add(value));
        baseline.into_iter().for_each(|value| self.baseline.add(value));
    }

    fn uncertainty(&self) -> Option<Uncertainty> {
        let (point, baseline) = (self.point.variance_of_mean()?, self.baseline.variance_of_mean()?);
        let (of_difference, freedom) = match self.differences.variance_of_mean() {
            Some(paired) => (paired, self.differences.count - 1.0),
            None => {
                // Welch and Satterthwaite.
                let spread =
                    point * point / (self.point.count - 1.0) + baseline * baseline / (self.baseline.count - 1.0);
                (point + baseline, if spread > 0.0 { (point + baseline).powi(2) / spread } else { 1.0 })
            }
        };
        Some(Uncertainty {
            baseline,
            shared: (point + baseline - of_difference) / 2.0,
            of_difference,
            t: student(freedom),
        })
    }

    fn means(&self) -> Option<(f64, f64)> {
        (self.point.count > 0.0 && self.baseline.count > 0.0).then_some((self.point.mean, self.baseline.mean))
    }

    /// The point's mean less the baseline's.
    pub fn difference(&self) -> Estimate {
        let difference = self.means().map(|(point, baseline)| point - baseline);
        let around = difference.zip(self.uncertainty().map(|error| error.t * error.of_difference.sqrt()));
        [difference, around.map(|(center, half)| center - half), around.map(|(center, half)| center + half)]
    }

    /// The difference over the baseline's mean. The interval is Fieller's, which has no ends while that mean could be 0.
    pub fn relative(&self) -> Estimate {
        let Some((point, baseline)) = self.means().filter(|&(_, baseline)| baseline != 0.0) else { return [None; 3] };
        let (difference, relative) = (point - baseline, (point - baseline) / baseline);
        let ends = self.uncertainty().and_then(|error| {
            // The values r for which difference − r × baseline is within t standard errors of 0.
            let t2 = error.t * error.t;
            let a = baseline * baseline - t2 * error.baseline;
            let b = difference * baseline - t2 * (error.shared - error.baseline);
            let c = difference * difference - t2 * error.of_difference;
            let half = (b * b - a * c).max(0.0).sqrt();
            (a > 0.0).then(|| (((b - half) / a).min(relative), ((b + half) / a).max(relative)))
        });
        [Some(relative), ends.map(|ends| ends.0), ends.map(|ends| ends.1)]
    }
}
