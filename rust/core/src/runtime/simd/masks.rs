//! Byte classification on 16-byte vectors. It needs only SSE2, so it requires no dispatch.

/// Returns a mask with bit `i` set if `bytes[i]` is in `needles`.
#[inline(always)]
pub fn match_bytes<const N: usize>(bytes: &[u8; 16], needles: [u8; N]) -> u32 {
    cfg_select! {
        target_arch = "x86_64" => {
            // SAFETY: SSE2 is part of x86-64, and these intrinsics access no memory.
            unsafe {
                use std::arch::x86_64::*;
                let (bytes, mut matches) = (bytemuck::cast(*bytes), _mm_setzero_si128());
                for byte in needles {
                    let is_equal = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8));
                    matches = _mm_or_si128(matches, is_equal);
                }
                _mm_movemask_epi8(matches) as u32
            }
        }
        _ => {
            (0..16).fold(0, |mask, i| mask | u32::from(needles.contains(&bytes[i])) << i)
        }
    }
}

/// Returns a mask with bit `i` set if `bytes[i]` is not an ASCII digit.
#[inline(always)]
pub fn match_non_digits(bytes: &[u8; 16]) -> u32 {
    cfg_select! {
        target_arch = "x86_64" => {
            // SAFETY: SSE2 is part of x86-64, and these intrinsics access no memory.
            unsafe {
                use std::arch::x86_64::*;
                // Map the digits to the ten lowest signed values, so that one comparison suffices.
                let bias = _mm_set1_epi8((0x80 - b'0') as i8);
                let shifted = _mm_add_epi8(bytemuck::cast(*bytes), bias);
                _mm_movemask_epi8(_mm_cmpgt_epi8(shifted, _mm_set1_epi8(i8::MIN + 9))) as u32
            }
        }
        _ => {
            (0..16).fold(0, |mask, i| mask | u32::from(!bytes[i].is_ascii_digit()) << i)
        }
    }
}

/// Computes the dot product of each word's four bytes with its four `weights`, and packs the sums
/// into one big-endian word. Returns `None` if sum `i` is outside `min_sums[i]..256`.
#[inline(always)]
pub fn pack_weighted_sums(words: [u32; 4], weights: [i16; 16], min_sums: [i32; 4]) -> Option<u32> {
    cfg_select! {
        target_arch = "x86_64" => {
            // SAFETY: SSE2 is part of x86-64, and these intrinsics access no memory.
            unsafe {
                use bytemuck::cast;
                use std::arch::x86_64::*;
                let (bytes, [low, high], zero) = (cast(words), cast(weights), _mm_setzero_si128());
                let low = _mm_madd_epi16(_mm_unpacklo_epi8(bytes, zero), low);
                let high = _mm_madd_epi16(_mm_unpackhi_epi8(bytes, zero), high);
                let sums = _mm_madd_epi16(_mm_packs_epi32(low, high), _mm_set1_epi16(1));
                let too_large = _mm_cmpgt_epi32(sums, _mm_set1_epi32(255));
                let out_of_range = _mm_or_si128(too_large, _mm_cmpgt_epi32(cast(min_sums), sums));
                let packed = _mm_cvtsi128_si32(_mm_packus_epi16(_mm_packs_epi32(sums, zero), zero));
                (_mm_movemask_epi8(out_of_range) == 0).then_some(packed.swap_bytes() as u32)
            }
        }
        _ => {
            (0..4).try_fold(0, |packed, index| {
                let terms = words[index].to_le_bytes().into_iter().zip(&weights[4 * index..]);
                let products = terms.map(|(byte, &weight)| i32::from(byte) * i32::from(weight));
                let sum: i32 = products.sum();
                (min_sums[index]..256).contains(&sum).then_some(packed << 8 | sum as u32)
            })
        }
    }
}
