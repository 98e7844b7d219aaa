//! SIMD operations and runtime CPU dispatch.
//!
//! A kernel is written once, generic over [`Simd`], and [`dispatch!`] compiles it for each
//! [`Level`]. Target features apply only to inlined code, so dispatch inside each task and mark its
//! callees `#[inline(always)]`.
//!
//! The trait contains the operations that the compiler does not auto-vectorize. Its default methods
//! are both the portable implementation and the specification.

mod balls;
mod length;
mod masks;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use balls::{Balls, MAX_AXES};
pub use length::{INFINITE_LANES, PathLength};
pub use masks::{match_bytes, match_non_digits, pack_weighted_sums};

pub const LANES: usize = 16;
pub type Lanes = [u32; LANES];
/// A set of 512 bits.
pub type Bits = [u64; 8];

pub trait Simd: Copy + Send + Sync {
    /// Runs `kernel` with this level's instructions enabled.
    fn run<T>(self, kernel: impl FnOnce() -> T) -> T;

    /// Returns a mask of the lanes of `tile` whose squared distance to `point` is less than
    /// `bound`.
    ///
    /// Each word packs two 16-bit coordinates. Differences wrap around, and are shifted right by
    /// `shift` so that the sum of squares fits in an `i32`.
    #[inline(always)]
    fn match_near_point(self, tile: &[Lanes], point: &[u32], shift: u32, bound: i32) -> u32 {
        let mut sums = [0i32; LANES];
        for (lanes, &word) in tile.iter().zip(point) {
            let tile_coordinates: [i16; 2 * LANES] = bytemuck::cast(*lanes);
            let point_coordinates: [i16; 2 * LANES] = bytemuck::cast([word; LANES]);
            let difference = |index: usize| {
                i32::from(tile_coordinates[index].wrapping_sub(point_coordinates[index]) >> shift)
            };
            for (lane, sum) in sums.iter_mut().enumerate() {
                *sum += difference(2 * lane).pow(2) + difference(2 * lane + 1).pow(2);
            }
        }
        (0..LANES).fold(0, |mask, lane| mask | u32::from(sums[lane] < bound) << lane)
    }

    /// Returns a mask of the lanes of `points` whose squared distance to a box is at most `bound`.
    /// False positives are possible if `bound > 2^15`.
    ///
    /// Each word packs four 8-bit coordinates, and differences wrap around. The box is
    /// `center ± half_widths`, and every half width must be at least 1.
    #[inline(always)]
    fn match_near_box(
        self,
        points: &[Lanes],
        center: &[u32],
        half_widths: &[u32],
        bound: i32,
    ) -> u16 {
        let mut sums = [0i32; LANES];
        for word in 0..points.len() {
            let [coordinates, center, half_widths]: [[u8; 4 * LANES]; 3] =
                bytemuck::cast([points[word], [center[word]; LANES], [half_widths[word]; LANES]]);
            let mut squares = [0u16; 4 * LANES];
            for index in 0..squares.len() {
                let offset = coordinates[index].wrapping_sub(center[index]);
                squares[index] =
                    u16::from(offset.min(offset.wrapping_neg()).saturating_sub(half_widths[index]))
                        .pow(2);
            }
            // The sum of two squares fits in 16 bits, so one 32-bit addition adds two pairs.
            for (sum, [a, b]) in
                sums.iter_mut().zip(bytemuck::cast::<_, [[u32; 2]; LANES]>(squares))
            {
                *sum += (((a + b) >> 16) + ((a + b) & 0xffff)) as i32;
            }
        }
        (0..LANES).fold(0, |mask, lane| mask | u16::from(sums[lane] <= bound) << lane)
    }

    /// Returns a mask of the lanes of `points` that may lie in one of `balls`, with no false
    /// negatives. `points` is packed as for [`Self::match_near_box`] and has at most `2 * PAIRS`
    /// axes.
    #[inline(always)]
    fn match_in_balls<const PAIRS: usize>(self, points: &[Lanes], balls: &Balls) -> u16 {
        balls.match_points::<PAIRS>(points)
    }

    /// Writes the `values` selected by `mask` to the front of `out`. The rest of `out` is
    /// unspecified.
    #[inline(always)]
    fn compress(self, values: &Lanes, mask: u16, out: &mut Lanes) {
        for (count, lane) in super::bitmap::iter_set_bits(mask.into()).enumerate() {
            out[count % LANES] = values[lane % LANES];
        }
    }

    /// Writes the `values` whose tag intersects `tag_mask` to the front of `out`, and returns their
    /// count. The rest of `out` is unspecified.
    #[inline(always)]
    fn compress_by_tag(
        self,
        values: &Lanes,
        tags: &Lanes,
        tag_mask: u32,
        out: &mut Lanes,
    ) -> usize {
        let mut count = 0;
        for (&value, &tag) in values.iter().zip(tags) {
            out[count % LANES] = value;
            count += usize::from(tag & tag_mask != 0);
        }
        count
    }

    #[inline(always)]
    fn sort(self, values: &mut [u32]) {
        values.sort_unstable();
    }

    #[inline(always)]
    fn and(self, a: Bits, b: Bits) -> Bits {
        std::array::from_fn(|word| a[word] & b[word])
    }

    /// Adds `popcount(bits) * weight` to the total of the words of `sums`. Returns whether any bit
    /// is set.
    #[inline(always)]
    fn add_weighted_popcount(self, bits: Bits, weight: u32, sums: &mut Bits) -> bool {
        let count: u32 = bits.iter().map(|word| word.count_ones()).sum();
        sums[0] += u64::from(count) * u64::from(weight);
        count != 0
    }

    /// Returns `min(current, via + length)` in each lane, with saturating addition.
    #[inline(always)]
    fn relax<L: PathLength>(self, mut current: Lanes, via: Lanes, length: L) -> Lanes {
        let (current_lengths, via_lengths) =
            (bytemuck::cast_slice_mut::<_, L>(&mut current), bytemuck::cast_slice::<_, L>(&via));
        for lane in 0..L::PER_VECTOR {
            current_lengths[lane] =
                current_lengths[lane].min(via_lengths[lane].add_saturating(length));
        }
        current
    }

    /// Returns a mask with bit `i` set if `bytes[i]` is in `needles`.
    #[inline(always)]
    fn match_bytes<const N: usize>(self, bytes: &[u8; 64], needles: [u8; N]) -> u64 {
        let mut mask = 0;
        for (index, chunk) in bytes.as_chunks().0.iter().enumerate() {
            mask |= u64::from(match_bytes(chunk, needles)) << (16 * index);
        }
        mask
    }

    /// Returns a mask with bit `i` set if `bytes[i] <= b' '` or `bytes[i] == needle`.
    #[inline(always)]
    fn match_whitespace_or(self, bytes: &[u8; 64], needle: u8) -> u64 {
        let mut clamped = *bytes;
        clamped.iter_mut().for_each(|byte| *byte = b' '.max(*byte));
        self.match_bytes(&clamped, [b' ', needle.max(b' ')])
    }

    /// Returns a mask with bit `i` set if `a` and `b` differ in byte `i`.
    #[inline(always)]
    fn match_unequal_bytes(self, a: Lanes, b: Lanes) -> u64 {
        let [a, b]: [[u8; 64]; 2] = bytemuck::cast([a, b]);
        let flags: [u8; 64] = std::array::from_fn(|index| u8::from(a[index] != b[index]));
        // The product gathers the low bits of eight bytes in its top byte.
        let gather = |index: usize| {
            (u64::from_le_bytes(flags.as_chunks().0[index]).wrapping_mul(0x0102_0408_1020_4080)
                >> 56) as u8
        };
        u64::from_le_bytes(std::array::from_fn(gather))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Simd for Portable {
    #[inline(always)]
    fn run<T>(self, kernel: impl FnOnce() -> T) -> T {
        kernel()
    }
}

/// An instruction set that this CPU supports. Only [`Level::available`] can construct the x86
/// variants.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    Portable(Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
}

impl Level {
    /// Iterates over the supported levels, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let levels = [
            Some(Self::Portable(Portable)),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Self::Avx512),
        ];
        levels.into_iter().flatten()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable(_) => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
        }
    }
}

/// `dispatch!(level, simd => kernel(simd, ..))` runs the expression compiled for `level`.
macro_rules! dispatch {
    ($level:expr, $simd:pat => $kernel:expr) => {
        match $level {
            $crate::runtime::simd::Level::Portable(simd) => {
                $crate::runtime::simd::dispatch!(@run simd, $simd, $kernel)
            }
            #[cfg(target_arch = "x86_64")]
            $crate::runtime::simd::Level::Avx2(simd) => {
                $crate::runtime::simd::dispatch!(@run simd, $simd, $kernel)
            }
            #[cfg(target_arch = "x86_64")]
            $crate::runtime::simd::Level::Avx512(simd) => {
                $crate::runtime::simd::dispatch!(@run simd, $simd, $kernel)
            }
        }
    };
    (@run $token:ident, $simd:pat, $kernel:expr) => {
        $crate::runtime::simd::Simd::run($token, #[inline(always)] || {
            let $simd = $token;
            $kernel
        })
    };
}
pub(crate) use dispatch;

/// Prefetches `items[index]`. An out-of-range `index` is allowed.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}
