//! The x86-64 levels, and their versions of the [`super::Simd`] operations.

mod avx2;
mod avx512;

/// Defines a token type that can be constructed only if the CPU supports the listed features.
macro_rules! define_level {
    ($name:ident: $($feature:tt),+) => {
        #[derive(Clone, Copy, Debug)]
        pub struct $name(());

        impl $name {
            pub(super) fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&+).then_some(Self(()))
            }

            #[inline(always)]
            fn run_enabled<T>(self, kernel: impl FnOnce() -> T) -> T {
                $(#[target_feature(enable = $feature)])+
                fn run_with_features<T>(kernel: impl FnOnce() -> T) -> T {
                    kernel()
                }
                // SAFETY: `self` proves that the CPU has these features.
                unsafe { run_with_features(kernel) }
            }
        }
    };
}

define_level!(Avx2: "avx2", "bmi1", "bmi2", "lzcnt", "popcnt");
define_level!(Avx512: "avx2", "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni",
    "avx512vpopcntdq", "bmi1", "bmi2", "lzcnt", "popcnt");
