//! The [`Simd`] operations in AVX2.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::Avx2;
use crate::runtime::simd::{Balls, Bits, Lanes, PathLength, Simd};

/// For each 8-bit mask, the indices of its set bits.
static SET_BIT_INDICES: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut index = 0usize;
    while index < 256 * 8 {
        let (mask, bit) = (index / 8, index % 8);
        if mask >> bit & 1 == 1 {
            table[mask][(mask % (1 << bit)).count_ones() as usize] = bit as u8;
        }
        index += 1;
    }
    table
};

impl Simd for Avx2 {
    #[inline(always)]
    fn run<T>(self, kernel: impl FnOnce() -> T) -> T {
        self.run_enabled(kernel)
    }

    #[inline(always)]
    fn match_near_point(self, tile: &[Lanes], point: &[u32], shift: u32, bound: i32) -> u32 {
        // SAFETY: `self` proves AVX2, and no intrinsic here touches memory.
        unsafe {
            let mut sums = [_mm256_setzero_si256(); 2];
            for (lanes, &word) in tile.iter().zip(point) {
                for (sum, half) in sums.iter_mut().zip(cast::<_, [__m256i; 2]>(*lanes)) {
                    let differences = _mm256_sub_epi16(half, _mm256_set1_epi32(word as i32));
                    let differences =
                        _mm256_sra_epi16(differences, _mm_cvtsi32_si128(shift as i32));
                    *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(differences, differences));
                }
            }
            let bound = _mm256_set1_epi32(bound);
            let low = _mm256_movemask_ps(cast(_mm256_cmpgt_epi32(bound, sums[0])));
            let high = _mm256_movemask_ps(cast(_mm256_cmpgt_epi32(bound, sums[1])));
            (low | high << 8) as u32
        }
    }

    #[inline(always)]
    fn match_near_box(
        self,
        points: &[Lanes],
        center: &[u32],
        half_widths: &[u32],
        bound: i32,
    ) -> u16 {
        // SAFETY: `self` proves AVX2, and no intrinsic here touches memory.
        unsafe {
            let mut outside_mask = 0;
            for half_index in 0..2 {
                let mut sums = _mm256_setzero_si256();
                for word in 0..points.len() {
                    let coordinates = cast::<_, [__m256i; 2]>(points[word])[half_index];
                    let offsets = _mm256_abs_epi8(_mm256_sub_epi8(
                        coordinates,
                        _mm256_set1_epi32(center[word] as i32),
                    ));
                    let differences =
                        _mm256_subs_epu8(offsets, _mm256_set1_epi32(half_widths[word] as i32));
                    let squares = _mm256_maddubs_epi16(differences, differences);
                    sums = if word == 0 { squares } else { _mm256_adds_epi16(sums, squares) };
                }
                let sums = _mm256_madd_epi16(sums, _mm256_set1_epi16(1));
                outside_mask |=
                    _mm256_movemask_ps(cast(_mm256_cmpgt_epi32(sums, _mm256_set1_epi32(bound))))
                        << (8 * half_index);
            }
            !outside_mask as u16
        }
    }

    #[inline(always)]
    fn match_in_balls<const PAIRS: usize>(self, points: &[Lanes], balls: &Balls) -> u16 {
        // SAFETY: `self` proves AVX2, and no intrinsic here touches memory.
        unsafe {
            let mut shifted = [_mm256_setzero_si256(); PAIRS];
            let mut squares = _mm256_setzero_si256();
            for (pair, shifted) in shifted.iter_mut().enumerate() {
                let origin = _mm256_set1_epi32(balls.origin[pair / 2] as i32);
                let fold = _mm256_set1_epi32(balls.fold[pair / 2] as i32);
                let mut halves = cast::<_, [__m256i; 2]>(points[pair / 2]);
                for half in &mut halves {
                    let offsets = _mm256_sub_epi8(*half, origin);
                    let magnitudes = _mm256_abs_epi8(offsets);
                    *half = _mm256_sign_epi8(
                        _mm256_min_epu8(magnitudes, _mm256_subs_epu8(fold, magnitudes)),
                        offsets,
                    );
                }
                let [low, high] = halves;
                // Two axes of all 16 points: points 0..8 in the even lanes, 8..16 in the odd lanes.
                let offsets = if pair % 2 == 0 {
                    _mm256_blend_epi16::<0xaa>(low, _mm256_slli_epi32::<16>(high))
                } else {
                    _mm256_blend_epi16::<0xaa>(_mm256_srli_epi32::<16>(low), high)
                };
                let magnitudes = _mm256_abs_epi8(offsets);
                squares = _mm256_add_epi16(
                    squares,
                    _mm256_srli_epi16::<1>(_mm256_maddubs_epi16(magnitudes, magnitudes)),
                );
                *shifted = _mm256_xor_si256(offsets, _mm256_set1_epi8(i8::MIN));
            }
            let mut signs = _mm256_setzero_si256();
            for (factors, &constant) in balls.factors.iter().zip(&balls.constants) {
                let mut sums = _mm256_add_epi16(squares, _mm256_set1_epi32(cast(constant)));
                for (&shifted, &factor) in shifted.iter().zip(factors) {
                    sums = _mm256_add_epi16(
                        sums,
                        _mm256_maddubs_epi16(shifted, _mm256_set1_epi32(cast(factor))),
                    );
                }
                signs = _mm256_or_si256(signs, sums);
            }
            let low = _mm256_movemask_ps(cast(_mm256_slli_epi32::<16>(signs)));
            (low | _mm256_movemask_ps(cast(signs)) << 8) as u16
        }
    }

    #[inline(always)]
    fn compress(self, values: &Lanes, mask: u16, out: &mut Lanes) {
        let (values, masks) = (cast::<_, [__m256i; 2]>(*values), mask.to_le_bytes());
        for (half_index, start) in [(0, 0), (1, masks[0].count_ones() as usize)] {
            // SAFETY: `self` proves AVX2, and no intrinsic here touches memory.
            let packed = unsafe {
                let order = _mm256_cvtepu8_epi32(cast([
                    SET_BIT_INDICES[usize::from(masks[half_index])],
                    [0; 8],
                ]));
                _mm256_permutevar8x32_epi32(values[half_index], order)
            };
            out[start..start + 8].copy_from_slice(&cast::<_, [u32; 8]>(packed));
        }
    }

    #[inline(always)]
    fn compress_by_tag(
        self,
        values: &Lanes,
        tags: &Lanes,
        tag_mask: u32,
        out: &mut Lanes,
    ) -> usize {
        let (values, tags) = (cast::<_, [__m256i; 2]>(*values), cast::<_, [__m256i; 2]>(*tags));
        let mut count = 0;
        for (values, tags) in values.into_iter().zip(tags) {
            // SAFETY: `self` proves AVX2, and no intrinsic here touches memory.
            let (packed, mask) = unsafe {
                let common_bits = _mm256_and_si256(tags, _mm256_set1_epi32(tag_mask as i32));
                let is_rejected = _mm256_cmpeq_epi32(common_bits, _mm256_setzero_si256());
                let mask = !_mm256_movemask_ps(cast(is_rejected)) as u8;
                let order =
                    _mm256_cvtepu8_epi32(cast([SET_BIT_INDICES[usize::from(mask)], [0; 8]]));
                (_mm256_permutevar8x32_epi32(values, order), mask)
            };
            out[count..count + 8].copy_from_slice(&cast::<_, [u32; 8]>(packed));
            count += mask.count_ones() as usize;
        }
        count
    }

    #[inline(always)]
    fn and(self, a: Bits, b: Bits) -> Bits {
        let (a, b) = (cast::<_, [__m256i; 2]>(a), cast::<_, [__m256i; 2]>(b));
        // SAFETY: `self` proves AVX2, and the intrinsic touches no memory.
        unsafe { cast([_mm256_and_si256(a[0], b[0]), _mm256_and_si256(a[1], b[1])]) }
    }

    #[inline(always)]
    fn add_weighted_popcount(self, bits: Bits, weight: u32, sums: &mut Bits) -> bool {
        let nibble_popcounts: __m256i =
            cast([[0u8, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]; 2]);
        let [sum, unused] = cast::<_, [__m256i; 2]>(*sums);
        // SAFETY: `self` proves AVX2, and no intrinsic here touches memory.
        unsafe {
            let mut byte_popcounts = _mm256_setzero_si256();
            for half in cast::<_, [__m256i; 2]>(bits) {
                for nibbles in [half, _mm256_srli_epi16::<4>(half)] {
                    let nibbles = _mm256_and_si256(nibbles, _mm256_set1_epi8(15));
                    byte_popcounts = _mm256_add_epi8(
                        byte_popcounts,
                        _mm256_shuffle_epi8(nibble_popcounts, nibbles),
                    );
                }
            }
            let counts = _mm256_sad_epu8(byte_popcounts, _mm256_setzero_si256());
            let weighted = _mm256_mul_epu32(counts, _mm256_set1_epi32(weight as i32));
            *sums = cast([_mm256_add_epi64(sum, weighted), unused]);
            _mm256_testz_si256(byte_popcounts, byte_popcounts) == 0
        }
    }

    #[inline(always)]
    fn relax<L: PathLength>(self, current: Lanes, via: Lanes, length: L) -> Lanes {
        let (mut result, via_halves) =
            (cast::<_, [__m256i; 2]>(current), cast::<_, [__m256i; 2]>(via));
        let increment: u32 = length.into();
        for half in 0..2 {
            let (current, via) = (result[half], via_halves[half]);
            // SAFETY: `self` proves AVX2, and no intrinsic here touches memory.
            result[half] = unsafe {
                match size_of::<L>() {
                    1 => _mm256_min_epu8(
                        current,
                        _mm256_adds_epu8(via, _mm256_set1_epi8(increment as i8)),
                    ),
                    2 => _mm256_min_epu16(
                        current,
                        _mm256_adds_epu16(via, _mm256_set1_epi16(increment as i16)),
                    ),
                    _ => {
                        // AVX2 has no 32-bit saturating addition.
                        let via = _mm256_min_epu32(via, _mm256_set1_epi32(!increment as i32));
                        _mm256_min_epu32(
                            current,
                            _mm256_add_epi32(via, _mm256_set1_epi32(increment as i32)),
                        )
                    }
                }
            };
        }
        cast(result)
    }

    #[inline(always)]
    fn match_bytes<const N: usize>(self, bytes: &[u8; 64], needles: [u8; N]) -> u64 {
        let mut mask = 0;
        for (index, half) in cast::<_, [__m256i; 2]>(*bytes).into_iter().enumerate() {
            // SAFETY: `self` proves AVX2, and no intrinsic here touches memory.
            unsafe {
                let mut matches = _mm256_setzero_si256();
                for byte in needles {
                    matches = _mm256_or_si256(
                        matches,
                        _mm256_cmpeq_epi8(half, _mm256_set1_epi8(byte as i8)),
                    );
                }
                mask |= u64::from(_mm256_movemask_epi8(matches) as u32) << (32 * index);
            }
        }
        mask
    }

    #[inline(always)]
    fn match_unequal_bytes(self, a: Lanes, b: Lanes) -> u64 {
        let (a, b) = (cast::<_, [__m256i; 2]>(a), cast::<_, [__m256i; 2]>(b));
        // SAFETY: `self` proves AVX2, and no intrinsic here touches memory.
        unsafe {
            let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(a[0], b[0])) as u32;
            let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(a[1], b[1])) as u32;
            !(u64::from(low) | u64::from(high) << 32)
        }
    }

    /// Branchless rank sort: the output index of a value is the number of smaller values.
    #[inline(always)]
    fn sort(self, values: &mut [u32]) {
        #[inline(always)]
        fn sort_by_rank<const WIDTH: usize>(values: &mut [u32]) {
            let copy: [u32; WIDTH] = std::array::from_fn(|index| *values.get(index).unwrap_or(&0));
            let mut ranks = [0u32; WIDTH];
            for &value in &*values {
                for (rank, &other) in ranks.iter_mut().zip(&copy) {
                    *rank += u32::from(value < other);
                }
            }
            // Equal values share a rank and leave gaps after it, which the running maximum fills.
            let mut sorted = [0; WIDTH];
            for (&rank, &value) in ranks.iter().zip(&copy).take(values.len()) {
                sorted[rank as usize % WIDTH] = value;
            }
            let mut running_max = 0;
            for (value, &next) in values.iter_mut().zip(&sorted) {
                running_max = running_max.max(next);
                *value = running_max;
            }
        }
        match values.len() {
            ..=16 => sort_by_rank::<16>(values),
            17..=32 => sort_by_rank::<32>(values),
            _ => values.sort_unstable(),
        }
    }
}
