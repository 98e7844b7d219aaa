//! Integer types for path lengths. A narrower type fits more lanes in a vector.

use std::ops::{AddAssign, Mul};

use bytemuck::Pod;

use super::{LANES, Lanes};

pub trait PathLength: Pod + Ord + From<u8> + Into<u32> + Send + Sync {
    /// The maximum value. Sums saturate here, so it also means "unreachable".
    const INFINITY: Self;
    const PER_VECTOR: usize = size_of::<Lanes>() / size_of::<Self>();
    /// The unsigned type of twice the width.
    type Wide: Pod + From<Self> + Into<u64> + AddAssign + Mul<Output = Self::Wide>;

    fn add_saturating(self, other: Self) -> Self;

    /// Converts `value`, saturating at [`Self::INFINITY`].
    fn from_clamped(value: u32) -> Self;
}

/// [`PathLength::INFINITY`] in every lane.
pub const INFINITE_LANES: Lanes = [u32::MAX; LANES];

macro_rules! impl_path_length {
    ($($narrow:ty => $wide:ty),+) => {$(
        impl PathLength for $narrow {
            const INFINITY: Self = Self::MAX;
            type Wide = $wide;

            #[inline(always)]
            fn add_saturating(self, other: Self) -> Self {
                self.saturating_add(other)
            }

            #[inline(always)]
            fn from_clamped(value: u32) -> Self {
                value.try_into().unwrap_or(Self::MAX)
            }
        }
    )+};
}

impl_path_length!(u8 => u16, u16 => u32, u32 => u64);
