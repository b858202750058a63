//! The instruction set extensions that generated code and leaves may use.
//!
//! Invariant: an enabled feature is one that the processor has. Flags only remove features.

use std::sync::LazyLock;

macro_rules! cpu_features {
    ($($feature:ident = $bit:literal, $name:tt;)*) => {
        bitflags::bitflags! {
            /// A set of x86-64 extensions.
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub struct CpuFeatures: u32 {
                $(const $feature = 1 << $bit;)*
            }
        }

        impl CpuFeatures {
            /// Returns the features of this processor.
            pub fn detect() -> CpuFeatures {
                let mut features = CpuFeatures::empty();
                $(features.set(CpuFeatures::$feature, is_x86_feature_detected!($name));)*
                features
            }
        }
    };
}

cpu_features! {
    AVX = 0, "avx";
    AVX2 = 1, "avx2";
    BMI1 = 2, "bmi1";
    BMI2 = 3, "bmi2";
    FMA = 4, "fma";
    LZCNT = 5, "lzcnt";
    POPCNT = 6, "popcnt";
    AES = 7, "aes";
}

impl CpuFeatures {
    /// The features of the back end's scalar instructions. No flag removes them. The stubs and the interpreter need none.
    pub const BASELINE: CpuFeatures = Self::all().difference(Self::AVX2).difference(Self::AES);

    /// The features of this processor, less those that the flags remove.
    pub fn enabled() -> CpuFeatures {
        static ENABLED: LazyLock<CpuFeatures> = LazyLock::new(|| {
            let (mut features, options) = (CpuFeatures::detect(), crate::get());
            if options.use_avx < 2 {
                features.remove(CpuFeatures::AVX2);
            }
            if !options.use_aes || !options.use_aes_intrinsics {
                features.remove(CpuFeatures::AES);
            }
            features
        });
        *ENABLED
    }
}
