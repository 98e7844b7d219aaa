//! The [`Simd`] operations in AVX-512.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Avx2, Avx512};
use crate::runtime::simd::{Balls, Bits, LANES, Lanes, PathLength, Simd};

impl Avx512 {
    /// One stage of a bitonic network: compares lane `i` with lane `i ^ PARTNER`, and moves the
    /// larger value to the higher lane.
    #[inline(always)]
    fn compare_exchange<const PARTNER: usize>(self, values: __m512i) -> __m512i {
        let upper_lanes =
            (0..LANES).fold(0, |mask, index| mask | u16::from(index ^ PARTNER < index) << index);
        let others = self.swap_lanes::<PARTNER>(values);
        // SAFETY: `self` proves AVX-512, and no intrinsic here touches memory.
        unsafe {
            _mm512_mask_max_epu32(_mm512_min_epu32(values, others), upper_lanes, values, others)
        }
    }

    #[inline(always)]
    fn swap_lanes<const PARTNER: usize>(self, values: __m512i) -> __m512i {
        let partners: Lanes = std::array::from_fn(|index| (index ^ PARTNER) as u32);
        // SAFETY: `self` proves AVX-512, and the intrinsic touches no memory.
        unsafe { _mm512_permutexvar_epi32(cast(partners), values) }
    }

    /// Sorts each group of eight lanes, which must be a bitonic sequence.
    #[inline(always)]
    fn merge_bitonic_eights(self, values: __m512i) -> __m512i {
        self.compare_exchange::<1>(self.compare_exchange::<2>(self.compare_exchange::<4>(values)))
    }

    /// Loads up to 16 `values`, padded with `u32::MAX`, and sorts them.
    #[inline(always)]
    fn load_sorted(self, values: &[u32]) -> __m512i {
        // SAFETY: `self` proves AVX-512, and the mask covers only lanes within `values`.
        let loaded = unsafe {
            _mm512_mask_loadu_epi32(
                cast([u32::MAX; LANES]),
                compute_prefix_mask(values),
                values.as_ptr().cast(),
            )
        };
        let sorted_fours = self
            .compare_exchange::<1>(self.compare_exchange::<3>(self.compare_exchange::<1>(loaded)));
        let sorted_eights = self.compare_exchange::<1>(
            self.compare_exchange::<2>(self.compare_exchange::<7>(sorted_fours)),
        );
        self.merge_bitonic_eights(self.compare_exchange::<15>(sorted_eights))
    }

    #[inline(always)]
    fn store(self, lanes: __m512i, out: &mut [u32]) {
        // SAFETY: `self` proves AVX-512, and the mask covers only lanes within `out`.
        unsafe {
            _mm512_mask_storeu_epi32(out.as_mut_ptr().cast(), compute_prefix_mask(out), lanes)
        }
    }
}

/// Returns a mask of the first `min(items.len(), 16)` lanes.
#[inline(always)]
fn compute_prefix_mask(items: &[u32]) -> u16 {
    ((1u32 << items.len().min(LANES)) - 1) as u16
}

impl Simd for Avx512 {
    #[inline(always)]
    fn run<T>(self, kernel: impl FnOnce() -> T) -> T {
        self.run_enabled(kernel)
    }

    #[inline(always)]
    fn match_near_point(self, tile: &[Lanes], point: &[u32], shift: u32, bound: i32) -> u32 {
        // SAFETY: `self` proves AVX-512 with VNNI, and no intrinsic here touches memory.
        unsafe {
            let mut sums = _mm512_setzero_si512();
            for (lanes, &word) in tile.iter().zip(point) {
                let differences = _mm512_sub_epi16(cast(*lanes), _mm512_set1_epi32(word as i32));
                let differences = _mm512_srav_epi16(differences, _mm512_set1_epi16(shift as i16));
                sums = _mm512_dpwssd_epi32(sums, differences, differences);
            }
            _mm512_cmplt_epi32_mask(sums, _mm512_set1_epi32(bound)).into()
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
        // SAFETY: `self` proves AVX-512 with VNNI, and no intrinsic here touches memory.
        unsafe {
            let mut sums = _mm512_setzero_si512();
            for word in 0..points.len() {
                let offsets = _mm512_abs_epi8(_mm512_sub_epi8(
                    cast(points[word]),
                    _mm512_set1_epi32(center[word] as i32),
                ));
                let differences =
                    _mm512_subs_epu8(offsets, _mm512_set1_epi32(half_widths[word] as i32));
                sums = _mm512_dpbusd_epi32(sums, differences, differences);
            }
            _mm512_cmple_epi32_mask(sums, _mm512_set1_epi32(bound))
        }
    }

    #[inline(always)]
    fn match_in_balls<const PAIRS: usize>(self, points: &[Lanes], balls: &Balls) -> u16 {
        // This level includes AVX2.
        Avx2(()).match_in_balls::<PAIRS>(points, balls)
    }

    #[inline(always)]
    fn compress(self, values: &Lanes, mask: u16, out: &mut Lanes) {
        // SAFETY: `self` proves AVX-512, and the intrinsic touches no memory.
        *out = cast(unsafe { _mm512_mask_compress_epi32(cast(*values), mask, cast(*values)) });
    }

    #[inline(always)]
    fn compress_by_tag(
        self,
        values: &Lanes,
        tags: &Lanes,
        tag_mask: u32,
        out: &mut Lanes,
    ) -> usize {
        // SAFETY: `self` proves AVX-512, and no intrinsic here touches memory.
        unsafe {
            let mask = _mm512_test_epi32_mask(cast(*tags), _mm512_set1_epi32(tag_mask as i32));
            *out = cast(_mm512_mask_compress_epi32(cast(*values), mask, cast(*values)));
            mask.count_ones() as usize
        }
    }

    #[inline(always)]
    fn and(self, a: Bits, b: Bits) -> Bits {
        // SAFETY: `self` proves AVX-512, and the intrinsic touches no memory.
        unsafe { cast(_mm512_and_si512(cast(a), cast(b))) }
    }

    #[inline(always)]
    fn add_weighted_popcount(self, bits: Bits, weight: u32, sums: &mut Bits) -> bool {
        // SAFETY: `self` proves AVX-512 with VPOPCNTDQ, and no intrinsic here touches memory.
        unsafe {
            let counts = _mm512_popcnt_epi64(cast(bits));
            let weighted = _mm512_mul_epu32(counts, _mm512_set1_epi32(weight as i32));
            *sums = cast(_mm512_add_epi64(cast(*sums), weighted));
            _mm512_test_epi64_mask(cast(bits), cast(bits)) != 0
        }
    }

    #[inline(always)]
    fn relax<L: PathLength>(self, current: Lanes, via: Lanes, length: L) -> Lanes {
        let (current_vector, via_vector, increment): (__m512i, __m512i, u32) =
            (cast(current), cast(via), length.into());
        // SAFETY: `self` proves AVX-512, and no intrinsic here touches memory.
        cast(unsafe {
            match size_of::<L>() {
                1 => _mm512_min_epu8(
                    current_vector,
                    _mm512_adds_epu8(via_vector, _mm512_set1_epi8(increment as i8)),
                ),
                2 => _mm512_min_epu16(
                    current_vector,
                    _mm512_adds_epu16(via_vector, _mm512_set1_epi16(increment as i16)),
                ),
                _ => {
                    let via_vector =
                        _mm512_min_epu32(via_vector, _mm512_set1_epi32(!increment as i32));
                    _mm512_min_epu32(
                        current_vector,
                        _mm512_add_epi32(via_vector, _mm512_set1_epi32(increment as i32)),
                    )
                }
            }
        })
    }

    #[inline(always)]
    fn match_bytes<const N: usize>(self, bytes: &[u8; 64], needles: [u8; N]) -> u64 {
        let mut mask = 0;
        for byte in needles {
            mask |= !self.match_unequal_bytes(cast(*bytes), cast([byte; 64]));
        }
        mask
    }

    #[inline(always)]
    fn match_unequal_bytes(self, a: Lanes, b: Lanes) -> u64 {
        // SAFETY: `self` proves AVX-512, and the intrinsic touches no memory.
        unsafe { _mm512_cmpneq_epi8_mask(cast(a), cast(b)) }
    }

    #[inline(always)]
    fn sort(self, values: &mut [u32]) {
        if values.len() <= LANES {
            self.store(self.load_sorted(values), values);
        } else if values.len() <= 2 * LANES {
            let (first, second) = values.split_at_mut(LANES);
            let ascending = self.load_sorted(first);
            let descending = self.swap_lanes::<15>(self.load_sorted(second));
            // SAFETY: `self` proves AVX-512, and no intrinsic here touches memory.
            let (low, high) = unsafe {
                (_mm512_min_epu32(ascending, descending), _mm512_max_epu32(ascending, descending))
            };
            self.store(self.merge_bitonic_eights(self.compare_exchange::<8>(low)), first);
            self.store(self.merge_bitonic_eights(self.compare_exchange::<8>(high)), second);
        } else {
            values.sort_unstable();
        }
    }
}
