//! From a few noisy timings to an estimate with an interval.
//!
//! Noise in timings is proportional to them, and now and then is huge. So everything here works on logarithms, and leaves
//! out the highest and the lowest eighth. The interval is Student's, with the standard error of such a trimmed mean
//! (Tukey and McLaughlin's).

use std::f64::consts::FRAC_PI_2;

use super::report::Interval;

/// Of logarithms.
struct Mean {
    value: f64,
    error: f64,
    freedom: usize,
}

/// The typical value. None for fewer than two.
pub fn typical(values: &[f64], confidence: f64) -> Option<Interval> {
    Some(Mean::of(values)?.interval(confidence))
}

/// The ratio of `ours` to `theirs`, where each was measured right beside the other of its index.
pub fn paired_ratio(ours: &[f64], theirs: &[f64], confidence: f64) -> Option<Interval> {
    typical(&ours.iter().zip(theirs).map(|(a, b)| a / b).collect::<Vec<_>>(), confidence)
}

/// The same where `theirs` were measured at another time. They may be as few as one, so they are taken to vary at least
/// as much as `ours`.
pub fn unpaired_ratio(ours: &[f64], theirs: &[f64], confidence: f64) -> Option<Interval> {
    let (our, their) = (Mean::of(ours)?, Mean::of(theirs));
    let their = their.unwrap_or(Mean { value: logarithm(*theirs.first()?), error: 0.0, freedom: 0 });
    let their_error = their.error.max(our.error * (ours.len() as f64 / theirs.len() as f64).sqrt());
    Some(Mean { value: our.value - their.value, error: our.error.hypot(their_error), ..our }.interval(confidence))
}

/// Of two in the middle, the smaller.
pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len().checked_sub(1)? / 2).copied()
}

fn logarithm(value: f64) -> f64 {
    value.clamp(1e-12, 1e18).ln()
}

impl Mean {
    fn of(values: &[f64]) -> Option<Mean> {
        let mut all: Vec<f64> = values.iter().copied().filter(|it| !it.is_nan()).map(logarithm).collect();
        all.sort_by(f64::total_cmp);
        let kept = Some(&all[all.len() / 8..all.len() - all.len() / 8]).filter(|kept| kept.len() > 1)?;
        let (count, mean) = (kept.len() as f64, |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64);
        let pulled_in: Vec<f64> = all.iter().map(|value| value.clamp(kept[0], kept[kept.len() - 1])).collect();
        let squares: f64 = pulled_in.iter().map(|value| (value - mean(&pulled_in)).powi(2)).sum();
        Some(Mean { value: mean(kept), error: (squares / (count * (count - 1.0))).sqrt(), freedom: kept.len() - 1 })
    }

    fn interval(&self, confidence: f64) -> Interval {
        let margin = self.error * student(self.freedom, confidence);
        let [low, estimate, high] =
            [-margin, 0.0, margin].map(|offset| (self.value + offset).clamp(-700.0, 700.0).exp());
        Interval { low, estimate, high }
    }
}

/// The `t` within which Student's distribution has this much of its weight. With `t = √freedom · tan θ`, the density of
/// the angle is proportional to `cos θ` to the power of `freedom - 1`.
fn student(freedom: usize, confidence: f64) -> f64 {
    const STEPS: u32 = 10_000;
    let angles = (0..STEPS).map(|step| (f64::from(step) + 0.5) / f64::from(STEPS) * FRAC_PI_2);
    let density = |angle: f64| angle.cos().powi(freedom as i32 - 1);
    let mut left = confidence * angles.clone().map(density).sum::<f64>();
    let within = angles.take_while(|&angle| {
        left -= density(angle);
        left > 0.0
    });
    (freedom as f64).sqrt() * within.last().unwrap_or(0.0).tan()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explain::report::Pace;

    #[test]
    fn quantiles_are_the_tables() {
        for (freedom, confidence, expected) in [(1, 0.95, 12.71), (4, 0.95, 2.776), (5, 0.99, 4.032), (30, 0.99, 2.75)]
        {
            assert!((student(freedom, confidence) / expected - 1.0).abs() < 0.005, "{freedom} {confidence}");
        }
    }

    /// Runs vary by 6%, and one in twenty-five is disturbed by up to a half.
    #[test]
    fn verdicts_are_seldom_wrong() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut runs = |time: f64, count: usize| {
            let run = |_| {
                time * (1.0 + 0.06 * random.f64()) * if random.u8(..25) == 0 { 1.0 + random.f64() / 2.0 } else { 1.0 }
            };
            (0..count).map(run).collect::<Vec<_>>()
        };
        let mut paces = |time, pace| {
            (0..200).filter(|_| Pace::of(paired_ratio(&runs(time, 16), &runs(100.0, 16), 0.99)) == pace).count()
        };
        assert!(paces(100.0, Pace::NoClearDifference) >= 195);
        assert!(paces(115.0, Pace::Slower) >= 190 && paces(87.0, Pace::Faster) >= 190);
        assert_eq!(Pace::of(unpaired_ratio(&runs(100.0, 8), &[103.0], 0.99)), Pace::NoClearDifference);
        assert_eq!(Pace::of(unpaired_ratio(&runs(100.0, 8), &[150.0], 0.99)), Pace::Faster);
        assert!(paired_ratio(&[1.0], &[2.0], 0.99).is_none());
    }
}
