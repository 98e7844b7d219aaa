//! Sixteen balls of equal radius, preprocessed so that a membership test is one dot product per
//! ball.
//!
//! For a point `q` and a center `p`, both relative to a nearby origin,
//! `|q - p|^2 = |q|^2 - 2 q.p + |p|^2`. The test evaluates half of that, minus half the squared
//! radius, in 16-bit arithmetic. The sum is exact for a point inside the ball, so overflow can only
//! cause false positives.

use bytemuck::cast;

use super::{LANES, Lanes};

/// Maximum dimension of a point in 8-bit coordinates.
pub const MAX_AXES: usize = 16;
/// An axis with a larger center offset is ignored, because the sum of two products could saturate.
const MAX_CENTER_OFFSET: u8 = 64;

pub struct Balls {
    /// Packed as four axes per word.
    pub(super) origin: [u32; MAX_AXES / 4],
    /// Per axis, an offset of magnitude `a` is replaced by `min(a, fold - a)`, clamped at 0. The
    /// folded distance to any center is then at most the distance on the torus.
    pub(super) fold: [u32; MAX_AXES / 4],
    /// For each ball, `-p` in pairs of axes, with each pair duplicated.
    pub(super) factors: [[[i8; 4]; MAX_AXES / 2]; LANES],
    /// For each ball, the sum of the terms that do not depend on `q`, duplicated.
    pub(super) constants: [[i16; 2]; LANES],
}

impl Balls {
    /// Requires `radius < 255`, and every center less than `spread` from `origin` on each axis.
    /// Coordinates wrap around.
    #[inline(always)]
    pub fn new(
        centers: &[[u8; MAX_AXES]; LANES],
        origin: [u8; MAX_AXES],
        spread: [u8; MAX_AXES],
        radius: f64,
    ) -> Self {
        let (mut axis_masks, mut fold) = ([0; MAX_AXES], [0; MAX_AXES]);
        for axis in 0..MAX_AXES {
            let max_offset = spread[axis].max(2) - 1;
            axis_masks[axis] = if max_offset <= MAX_CENTER_OFFSET { u8::MAX } else { 0 };
            fold[axis] = max_offset.wrapping_mul(2).wrapping_neg() & axis_masks[axis];
        }
        let squared_radius = (radius * radius).ceil() as i32;
        let (mut factors, mut constants) = ([[[0; 4]; MAX_AXES / 2]; LANES], [[0; 2]; LANES]);
        for ball in 0..LANES {
            let (mut negated, mut doubled_constant) = ([0i8; MAX_AXES], -squared_radius);
            for axis in 0..MAX_AXES {
                negated[axis] =
                    (origin[axis].wrapping_sub(centers[ball][axis]) & axis_masks[axis]) as i8;
                // Compensate for the bias of 128 that makes point coordinates unsigned.
                doubled_constant += i32::from(negated[axis]) * (i32::from(negated[axis]) - 256);
            }
            for (factor, pair) in
                factors[ball].iter_mut().zip(cast::<_, [u16; MAX_AXES / 2]>(negated))
            {
                *factor = cast([pair; 2]);
            }
            constants[ball] = [((doubled_constant >> 1) - 1) as i16; 2];
        }
        Self { origin: cast(origin), fold: cast(fold), factors, constants }
    }

    /// Portable implementation of [`super::Simd::match_in_balls`].
    #[inline(always)]
    pub(super) fn match_points<const PAIRS: usize>(&self, points: &[Lanes]) -> u16 {
        let (origin, fold): ([u8; MAX_AXES], [u8; MAX_AXES]) = (cast(self.origin), cast(self.fold));
        let (mut shifted, mut squares) = ([[[0i16; LANES]; 2]; PAIRS], [0i16; LANES]);
        for (axis, shifted) in shifted.as_flattened_mut().iter_mut().enumerate() {
            for lane in 0..LANES {
                let coordinate = points[axis / 4][lane].to_ne_bytes()[axis % 4];
                let offset = coordinate.wrapping_sub(origin[axis]) as i8;
                let magnitude = offset.unsigned_abs();
                let magnitude = i16::from(magnitude.min(fold[axis].saturating_sub(magnitude)));
                let offset = if offset < 0 { -magnitude } else { magnitude };
                shifted[lane] = offset + 128;
                squares[lane] = squares[lane].wrapping_add((offset * offset) >> 1);
            }
        }
        let mut signs = [0i16; LANES];
        for (factors, [constant, _]) in self.factors.iter().zip(self.constants) {
            accumulate_ball(&shifted, &squares, factors, constant, &mut signs);
        }
        (0..LANES).fold(0, |mask, lane| mask | u16::from(signs[lane] < 0) << lane)
    }
}

/// Sets the sign bit of `signs[lane]` for each point inside one ball.
///
/// Not inlined, so that the compiler vectorizes across points rather than across balls.
#[inline(never)]
fn accumulate_ball<const PAIRS: usize>(
    shifted: &[[[i16; LANES]; 2]; PAIRS],
    squares: &[i16; LANES],
    factors: &[[i8; 4]; MAX_AXES / 2],
    constant: i16,
    signs: &mut [i16; LANES],
) {
    for lane in 0..LANES {
        let mut sum = squares[lane].wrapping_add(constant);
        for axis in 0..2 * PAIRS {
            sum = sum.wrapping_add(
                shifted[axis / 2][axis % 2][lane] * i16::from(factors[axis / 2][axis % 2]),
            );
        }
        signs[lane] |= sum;
    }
}
