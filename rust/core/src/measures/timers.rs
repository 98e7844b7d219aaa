//! The Bayes factor of a timer against a bursty null, for series of timestamps.
//!
//! A burst starts at a timestamp that follows a gap of at least `min_gap`. Under the timer, the log
//! gap between burst starts is normal around the period or a small multiple of it, or is an
//! outlier. That likelihood is averaged over a grid. The null's is maximized over a wide log-normal
//! and over shifted exponentials with outliers.
//!
//! Log gaps are rounded to the grid, so each gap multiplies a short run of likelihoods by tabulated
//! ratios. Time: `O(gaps + grid size)` for each series and `min_gap`.

use std::f64::consts::TAU;

use crate::runtime::error::require;
use crate::runtime::memory;
use crate::runtime::simd::dispatch;
use crate::{Context, Result};

/// Longer series could overflow the products of likelihood ratios.
const MAX_SERIES_LENGTH: usize = 64;
const MIN_GAP_COUNT: usize = 3;
const SERIES_PER_TASK: usize = 256;
const SUM_LANES: usize = 8;
const MICROSECONDS_PER_SECOND: f64 = 1e6;
/// The grid of log periods, from 1 s to 1 day.
const GRID_STEP: f64 = 0.02;
const GRID_SIZE: usize = 569;
/// The density of an outlier's log gap, which is uniform over the grid.
const OUTLIER_DENSITY: f64 = 1.0 / (GRID_STEP * GRID_SIZE as f64);
/// Each deviation of the log gap, with the stride at which it samples the grid.
const DEVIATIONS: [(f64, usize); 4] = [(0.02, 1), (0.05, 2), (0.12, 6), (0.3, 15)];
/// The normal density is truncated at this many deviations.
const TRUNCATION: f64 = 5.0;
/// The probability that a gap spans 1, 2 or 3 periods.
const MULTIPLE_WEIGHTS: [f64; 3] = [0.85, 0.12, 0.03];
const TIMER_OUTLIER_RATES: [f64; 2] = [0.05, 0.5];
const NULL_OUTLIER_RATES: [f64; 4] = [0.001, 0.05, 0.2, 0.5];

/// For one deviation: the ratio of a gap's density to the outlier term, at each outlier rate.
struct RatioTable {
    stride: u32,
    /// The grid steps by which a gap may be below the period.
    lower_reach: u32,
    /// How many consecutive periods a gap has a ratio for.
    run_length: usize,
    /// A run for each remainder of the gap's grid index modulo `stride`, in ascending period.
    runs: Vec<[f64; 2]>,
}

impl RatioTable {
    fn new((deviation, stride): (f64, usize)) -> Self {
        let lower_reach = (TRUNCATION * deviation / GRID_STEP).ceil() as usize;
        let multiple_reach = ((MULTIPLE_WEIGHTS.len() as f64).ln() / GRID_STEP).ceil() as usize;
        let run_length = (2 * lower_reach + multiple_reach + 1).div_ceil(stride);
        let compute_ratios = |index: usize| {
            let offset = (index as f64 - lower_reach as f64) * GRID_STEP;
            let terms = MULTIPLE_WEIGHTS.iter().zip(1..).map(|(weight, multiple)| {
                let z = (offset - f64::from(multiple).ln()) / deviation;
                weight * (-0.5 * z * z).exp() / (deviation * TAU.sqrt())
            });
            let density: f64 = terms.sum();
            TIMER_OUTLIER_RATES.map(|rate| 1.0 + (1.0 - rate) * density / (rate * OUTLIER_DENSITY))
        };
        let indices = (0..stride)
            .flat_map(|remainder| (0..run_length).rev().map(move |step| remainder + step * stride));
        let runs = indices.map(compute_ratios).collect();
        Self { stride: stride as u32, lower_reach: lower_reach as u32, run_length, runs }
    }

    /// Returns the mean over the periods of the product of the ratios of ascending `grid_indices`.
    /// `products` is scratch space, which is all 1 before and after the call.
    #[inline(always)]
    fn average_products(&self, grid_indices: &[u32], products: &mut Products) -> [f64; 2] {
        let (length, period_count) = (self.run_length, GRID_SIZE.div_ceil(self.stride as usize));
        // Period `i` is at `products[i + length - 1]`, so no run starts below 0.
        let periods = length - 1..length - 1 + period_count;
        let get_start = |index: u32| ((index + self.lower_reach) / self.stride) as usize;
        let (start, mut end) = (get_start(grid_indices[0]).min(periods.end), 0);
        for &index in grid_indices.iter().take_while(|&&index| get_start(index) < periods.end) {
            let remainder = ((index + self.lower_reach) % self.stride) as usize;
            let ratios = self.runs[remainder * length..][..length].as_flattened();
            end = get_start(index) + length;
            let run = products[end - length..end].as_flattened_mut();
            run.iter_mut().zip(ratios).for_each(|(product, ratio)| *product *= ratio);
        }
        let changed = products.get(start.max(periods.start)..end.min(periods.end)).unwrap_or(&[]);
        // Independent sums let the compiler vectorize the additions.
        let (chunks, rest) = changed.as_flattened().as_chunks::<SUM_LANES>();
        let mut sums = [0.0; SUM_LANES];
        sums[..rest.len()].copy_from_slice(rest);
        for chunk in chunks {
            sums = std::array::from_fn(|lane| sums[lane] + chunk[lane]);
        }
        let unchanged_count = (period_count - changed.len()) as f64;
        products[start..end.max(start)].fill([1.0; 2]);
        let totals = [0, 1].map(|rate| sums.iter().skip(rate).step_by(2).sum::<f64>());
        totals.map(|total| (total + unchanged_count) / period_count as f64)
    }
}

/// Has room for the grid, and for a run that overhangs each of its ends.
type Products = [[f64; 2]; 2 * GRID_SIZE];

/// Returns the log Bayes factor and the period in seconds of each of `rows`. The period is the
/// median gap at the best of `min_gaps`, or 0 if none leaves enough gaps.
///
/// Series `row` is `times[offsets[row]..offsets[row + 1]]`, in ascending microseconds. `min_gaps`
/// are in seconds, and the Bayes factor is averaged over them.
pub fn score_timers(
    ctx: &Context,
    offsets: &[i64],
    times: &[i64],
    rows: &[i64],
    min_gaps: &[f64],
) -> Result<Vec<[f64; 2]>> {
    require(!min_gaps.is_empty() && min_gaps.iter().all(|&gap| gap >= 1.0), || {
        "min_gaps must be non-empty, and each at least 1".into()
    })?;
    let get_series = |row: i64| {
        let &[start, end] = offsets.get(usize::try_from(row).ok()?..)?.first_chunk()?;
        let series = times.get(usize::try_from(start).ok()?..usize::try_from(end).ok()?)?;
        (series.len() <= MAX_SERIES_LENGTH).then_some(series)
    };
    require(rows.iter().all(|&row| get_series(row).is_some()), || {
        format!("each of rows must select at most {MAX_SERIES_LENGTH} of times")
    })?;
    let tables = DEVIATIONS.map(RatioTable::new);
    let mut results = memory::filled([0.0; 2], rows.len())?;
    let tasks = rows.chunks(SERIES_PER_TASK).zip(results.chunks_mut(SERIES_PER_TASK));
    ctx.for_each(tasks, |(rows, results)| {
        let mut products = [[1.0; 2]; _];
        dispatch!(ctx.simd_level, _ => {
            for (&row, result) in rows.iter().zip(results) {
                let series = get_series(row).expect("checked above");
                *result = score_series(series, min_gaps, &tables, &mut products);
            }
        });
        Ok(())
    })?;
    Ok(results)
}

#[inline(always)]
fn score_series(
    series: &[i64],
    min_gaps: &[f64],
    tables: &[RatioTable],
    products: &mut Products,
) -> [f64; 2] {
    let (mut log_sum, mut best_log_factor, mut period) = (f64::NEG_INFINITY, f64::MIN, 0.0);
    let (mut gap_buffer, mut log_buffer) = ([0.0; MAX_SERIES_LENGTH], [0.0; MAX_SERIES_LENGTH]);
    // The same number of bursts are the same bursts, and only the exponential depends on `min_gap`.
    let (mut fitted_count, mut timer, mut log_normal) = (0, 0.0, 0.0_f64);
    for &min_gap in min_gaps {
        let gaps = collect_burst_gaps(series, min_gap, &mut gap_buffer);
        let mut log_factor = 0.0;
        if gaps.len() >= MIN_GAP_COUNT {
            gaps.sort_unstable_by_key(|gap| gap.to_bits());
            if gaps.len() != fitted_count {
                let log_gaps = &mut log_buffer[..gaps.len()];
                log_gaps.iter_mut().zip(&*gaps).for_each(|(log_gap, gap)| *log_gap = gap.ln());
                timer = average_timer_likelihood(log_gaps, tables, products);
                (fitted_count, log_normal) = (gaps.len(), fit_log_normal(log_gaps));
            }
            log_factor = timer - log_normal.max(fit_exponential(gaps, min_gap));
            if log_factor > best_log_factor {
                (best_log_factor, period) = (log_factor, gaps[gaps.len() / 2]);
            }
        }
        log_sum = add_logs(log_sum, log_factor);
    }
    [log_sum - (min_gaps.len() as f64).ln(), period]
}

/// Returns the seconds between consecutive burst starts, as a prefix of `buffer`.
fn collect_burst_gaps<'a>(series: &[i64], min_gap: f64, buffer: &'a mut [f64]) -> &'a mut [f64] {
    let to_seconds = |start: i64, end: i64| end.abs_diff(start) as f64 / MICROSECONDS_PER_SECOND;
    let (mut count, mut burst_start) = (0, series.first().copied().unwrap_or(0));
    for &[previous, time] in series.array_windows() {
        if to_seconds(previous, time) >= min_gap {
            buffer[count] = to_seconds(burst_start, time);
            (count, burst_start) = (count + 1, time);
        }
    }
    &mut buffer[..count]
}

/// Returns the log of the timer's likelihood of ascending `log_gaps`, averaged over its parameters.
#[inline(always)]
fn average_timer_likelihood(
    log_gaps: &[f64],
    tables: &[RatioTable],
    products: &mut Products,
) -> f64 {
    let mut buffer = [0; MAX_SERIES_LENGTH];
    let grid_indices = &mut buffer[..log_gaps.len()];
    for (index, log_gap) in grid_indices.iter_mut().zip(log_gaps) {
        *index = (log_gap / GRID_STEP + 0.5) as u32;
    }
    let mut sums = [0.0; 2];
    for table in tables {
        let means = table.average_products(grid_indices, products);
        sums = [sums[0] + means[0], sums[1] + means[1]];
    }
    let [low, high] = [0, 1].map(|index| {
        let log_outlier = (TIMER_OUTLIER_RATES[index] * OUTLIER_DENSITY).ln();
        sums[index].ln() + log_gaps.len() as f64 * log_outlier
    });
    add_logs(low, high) - ((tables.len() * TIMER_OUTLIER_RATES.len()) as f64).ln()
}

/// Returns the highest log likelihood of a normal distribution with a deviation of at least 1.
fn fit_log_normal(log_gaps: &[f64]) -> f64 {
    let count = log_gaps.len() as f64;
    let mean = log_gaps.iter().sum::<f64>() / count;
    let squares: f64 = log_gaps.iter().map(|x| (x - mean).powi(2)).sum();
    let variance = (squares / count).max(1.0);
    -0.5 * (squares / variance + count * (TAU * variance).ln())
}

/// Returns the highest log likelihood of the log gaps if `gaps` are `min_gap` plus an exponential,
/// or outliers. Outliers distort the mean, so the median and the lower quartile estimate it too.
#[inline(always)]
fn fit_exponential(gaps: &[f64], min_gap: f64) -> f64 {
    let means = [
        gaps.iter().sum::<f64>() / gaps.len() as f64 - min_gap,
        (gaps[gaps.len() / 2] - min_gap) / 2_f64.ln(),
        (gaps[gaps.len() / 4] - min_gap) / (4_f64 / 3.0).ln(),
    ];
    let likelihoods = means.into_iter().flat_map(|mean| {
        let rate = mean.max(min_gap).recip();
        gaps.iter().fold([1.0; NULL_OUTLIER_RATES.len()], |mut products, gap| {
            let density = gap * rate * ((min_gap - gap) * rate).exp();
            for (product, outlier_rate) in products.iter_mut().zip(NULL_OUTLIER_RATES) {
                *product *= (1.0 - outlier_rate) * density + outlier_rate * OUTLIER_DENSITY;
            }
            products
        })
    });
    likelihoods.fold(0.0, f64::max).ln()
}

fn add_logs(first: f64, second: f64) -> f64 {
    first.max(second) + (-(first - second).abs()).exp().ln_1p()
}
