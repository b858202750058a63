//! The table of leaves: Rust functions that compiled code calls without a safepoint.
//!
//! Invariant: a row is the only declaration of its leaf. [`Leaf`], the lookup of intrinsics, and the function addresses and
//! signature checks in `rjvm-jit` derive from it.

use super::{Kind, Location};

/// Passes the table to the macro `$callback`. A row has these columns:
///
/// 1. The memory that the leaf reads, and the memory that it writes.
/// 2. Whether it may fall back to its Java method.
/// 3. The `CpuFeatures` that it or its crates may use.
/// 4. Its function, as a path in `jit/src/leaves`.
/// 5. The indices of the Java arguments that the function takes. A receiver has index 0.
/// 6. The JDK methods that it replaces, if any. One that returns an array returns its last argument.
#[macro_export]
#[rustfmt::skip]
macro_rules! with_leaf_table {
    ($callback:ident) => {
        $callback! {
            /// `(a, b)`: Java's `%` on floats.
            FloatRem: None, None, false, BASELINE, leaves::float_remainder, [0, 1];
            /// `(a, b)`: Java's `%` on doubles.
            DoubleRem: None, None, false, BASELINE, leaves::double_remainder, [0, 1];
            /// `(class)`: the class of `Class.getSuperclass`, or 0.
            Superclass: None, None, false, BASELINE, superclass, [0];
            /// `(object)`: its copy, or null if the method has to run.
            Clone: Any, Any, false, BASELINE, objects::clone, [0];
            /// `(mirror)`: what `Unsafe.allocateInstance` returns, or null if it has to run.
            AllocateLarva: Any, Any, false, BASELINE, objects::allocate_larva, [0];
            /// `(object, offset)`: whether a store from this site, with these callers, needs no further report.
            IsAlreadyReported: Any, Any, false, BASELINE, constant_fields::is_already_reported, [0, 1];
            SetCurrentThread: Any, Any, false, BASELINE, set_current_thread, [0, 1],
                Instance "java/lang/Thread" "setCurrentThread" "(Ljava/lang/Thread;)V";
            SetScopedValueCache: Any, Any, false, BASELINE, set_scoped_value_cache, [0],
                Static "java/lang/Thread" "setScopedValueCache" "([Ljava/lang/Object;)V";
            CompressInt: None, None, false, BASELINE, bits::compress_int, [0, 1],
                Static "java/lang/Integer" "compress" "(II)I";
            CompressLong: None, None, false, BASELINE, bits::compress_long, [0, 1],
                Static "java/lang/Long" "compress" "(JJ)J";
            ExpandInt: None, None, false, BASELINE, bits::expand_int, [0, 1],
                Static "java/lang/Integer" "expand" "(II)I";
            ExpandLong: None, None, false, BASELINE, bits::expand_long, [0, 1],
                Static "java/lang/Long" "expand" "(JJ)J";
            SetMemory: Any, Any, false, BASELINE, arrays::set_memory, [0, 1, 2, 3, 4],
                Instance "jdk/internal/misc/Unsafe" "setMemory0" "(Ljava/lang/Object;JJB)V";
            CopyMemory: Any, Any, false, BASELINE, arrays::copy_memory, [0, 1, 2, 3, 4, 5],
                Instance "jdk/internal/misc/Unsafe" "copyMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJ)V";
            Sin: None, None, false, BASELINE, math::sin, [0],
                Static "java/lang/Math" "sin" "(D)D";
            Cos: None, None, false, BASELINE, math::cos, [0],
                Static "java/lang/Math" "cos" "(D)D";
            Tan: None, None, false, BASELINE, math::tan, [0],
                Static "java/lang/Math" "tan" "(D)D";
            Exp: None, None, false, BASELINE, math::exp, [0],
                Static "java/lang/Math" "exp" "(D)D";
            Log: None, None, false, BASELINE, math::log, [0],
                Static "java/lang/Math" "log" "(D)D";
            Pow: None, None, false, BASELINE, math::pow, [0, 1],
                Static "java/lang/Math" "pow" "(DD)D";
            NanoTime: Any, Any, false, BASELINE, nano_time, [],
                Static "java/lang/System" "nanoTime" "()J";
            CurrentTimeMillis: Any, Any, false, BASELINE, current_time_millis, [],
                Static "java/lang/System" "currentTimeMillis" "()J";
            ArrayCopy: Any, Any, true, BASELINE, arrays::copy, [0, 1, 2, 3, 4];
            SortInts: INTS, INTS, true, BASELINE, sorting::sort::<i32, false>, [1, 3, 4],
                Static "java/util/DualPivotQuicksort" "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V";
            SortLongs: Any, Any, true, BASELINE, sorting::sort::<i64, false>, [1, 3, 4],
                Static "java/util/DualPivotQuicksort" "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V";
            SortFloats: Any, Any, true, BASELINE, sorting::sort::<i32, true>, [1, 3, 4],
                Static "java/util/DualPivotQuicksort" "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[FIII)V";
            SortDoubles: Any, Any, true, BASELINE, sorting::sort::<i64, true>, [1, 3, 4],
                Static "java/util/DualPivotQuicksort" "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[DIII)V";
            Mismatch: Any, None, false, BASELINE, arrays::mismatch, [0, 1, 2, 3, 4, 5],
                Static "jdk/internal/util/ArraysSupport" "vectorizedMismatch" "(Ljava/lang/Object;JLjava/lang/Object;JII)I";
            HashCode: Any, None, true, AVX2, arrays::hash_code, [0, 1, 2, 3, 4],
                Static "jdk/internal/util/ArraysSupport" "vectorizedHashCode" "(Ljava/lang/Object;IIII)I";
            BytesEqual: BYTES, None, true, AVX2, strings::equals, [0, 1],
                Static "java/lang/StringLatin1" "equals" "([B[B)Z";
            CompareLatin1: BYTES, None, true, AVX2, strings::compare::<u8>, [0, 1],
                Static "java/lang/StringLatin1" "compareTo" "([B[B)I";
            CompareUtf16: BYTES, None, true, AVX2, strings::compare::<u16>, [0, 1],
                Static "java/lang/StringUTF16" "compareTo" "([B[B)I";
            CompareMixed: BYTES, None, true, AVX2, strings::compare_mixed, [0, 1],
                Static "java/lang/StringLatin1" "compareToUTF16" "([B[B)I";
            IndexOfChar: BYTES, None, true, AVX2, strings::index_of_char::<u16>, [0, 1, 2, 3],
                Static "java/lang/StringUTF16" "indexOfChar" "([BIII)I";
            IndexOfChars: BYTES, None, true, AVX2, strings::index_of::<u16, u16>, [0, 1, 2, 3, 4],
                Static "java/lang/StringUTF16" "indexOf" "([BI[BII)I";
            IndexOfMixed: BYTES, None, true, AVX2, strings::index_of::<u16, u8>, [0, 1, 2, 3, 4],
                Static "java/lang/StringUTF16" "indexOfLatin1" "([BI[BII)I";
            FindChars: BYTES, None, true, AVX2, strings::index_of_whole::<u16>, [0, 1],
                Static "java/lang/StringUTF16" "indexOf" "([B[B)I";
            FindMixed: BYTES, None, true, AVX2, strings::index_of_whole::<u8>, [0, 1],
                Static "java/lang/StringUTF16" "indexOfLatin1" "([B[B)I";
            IndexOfByte: BYTES, None, true, AVX2, strings::index_of_char::<u8>, [0, 1, 2, 3],
                Static "java/lang/StringLatin1" "indexOfChar" "([BIII)I";
            IndexOfBytes: BYTES, None, true, AVX2, strings::index_of::<u8, u8>, [0, 1, 2, 3, 4],
                Static "java/lang/StringLatin1" "indexOf" "([BI[BII)I";
            CountPositives: BYTES, None, true, AVX2, strings::count_positives, [0, 1, 2],
                Static "java/lang/StringCoding" "countPositives" "([BII)I";
            Inflate: BYTES, CHARS, true, AVX2, strings::widen::<u8>, [0, 1, 2, 3, 4],
                Static "java/lang/StringLatin1" "inflate" "([BI[CII)V";
            InflateBytes: BYTES, BYTES, true, AVX2, strings::widen::<u8>, [0, 1, 2, 3, 4],
                Static "java/lang/StringUTF16" "inflate" "([BI[BII)V";
            GetChars: BYTES, CHARS, true, AVX2, strings::get_chars, [0, 1, 2, 3, 4],
                Static "java/lang/StringUTF16" "getChars" "([BII[CI)V";
            /// `(chars, from, bytes, to, length)`
            PutChars: CHARS, BYTES, true, AVX2, strings::widen::<u16>, [0, 1, 2, 3, 4];
            CompressBytes: BYTES, BYTES, true, AVX2, strings::narrow::<0xff>, [0, 1, 2, 3, 4],
                Static "java/lang/StringUTF16" "compress" "([BI[BII)I",
                Static "java/lang/StringCoding" "implEncodeISOArray" "([BI[BII)I";
            Compress: CHARS, BYTES, true, AVX2, strings::narrow::<0xff>, [0, 1, 2, 3, 4],
                Static "java/lang/StringUTF16" "compress" "([CI[BII)I",
                Static "sun/nio/cs/ISO_8859_1$Encoder" "implEncodeISOArray" "([CI[BII)I";
            EncodeAscii: CHARS, BYTES, true, AVX2, strings::narrow::<0x7f>, [0, 1, 2, 3, 4],
                Static "java/lang/StringCoding" "implEncodeAsciiArray" "([CI[BII)I";
            Crc32Byte: None, None, false, AVX2, digests::crc32_of_byte, [0, 1],
                Static "java/util/zip/CRC32" "update" "(II)I";
            Crc32: BYTES, None, true, AVX2, digests::of_array::<digests::Crc32>, [0, 1, 2, 3],
                Static "java/util/zip/CRC32" "updateBytes0" "(I[BII)I";
            Crc32c: BYTES, None, true, AVX2, digests::of_array::<digests::Crc32c>, [0, 1, 2, 3],
                Static "java/util/zip/CRC32C" "updateBytes" "(I[BII)I";
            Adler32: BYTES, None, true, AVX2, digests::of_array::<digests::Adler32>, [0, 1, 2, 3],
                Static "java/util/zip/Adler32" "updateBytes" "(I[BII)I";
            Crc32Direct: Any, None, true, AVX2, digests::of_buffer::<digests::Crc32>, [0, 1, 2, 3],
                Static "java/util/zip/CRC32" "updateByteBuffer0" "(IJII)I";
            Crc32cDirect: Any, None, true, AVX2, digests::of_buffer::<digests::Crc32c>, [0, 1, 2, 3],
                Static "java/util/zip/CRC32C" "updateDirectByteBuffer" "(IJII)I";
            Adler32Direct: Any, None, true, AVX2, digests::of_buffer::<digests::Adler32>, [0, 1, 2, 3],
                Static "java/util/zip/Adler32" "updateByteBuffer" "(IJII)I";
            EncodeBase64: BYTES, BYTES, true, AVX2, base64::encode, [1, 2, 3, 4, 5, 6],
                Instance "java/util/Base64$Encoder" "encodeBlock" "([BII[BIZ)V";
            DecodeBase64: BYTES, BYTES, true, AVX2, base64::decode, [1, 2, 3, 4, 5, 6],
                Instance "java/util/Base64$Decoder" "decodeBlock" "([BII[BIZZ)I";
            DigestBlock: Any, Any, true, AVX2, digests::block, [0, 1, 2],
                Instance "sun/security/provider/MD5" "implCompress0" "([BI)V",
                Instance "sun/security/provider/SHA" "implCompress0" "([BI)V",
                Instance "sun/security/provider/SHA2" "implCompress0" "([BI)V",
                Instance "sun/security/provider/SHA5" "implCompress0" "([BI)V";
            DigestBlocks: Any, Any, true, AVX2, digests::blocks, [0, 1, 2, 3],
                Instance "sun/security/provider/DigestBase" "implCompressMultiBlock0" "([BII)I";
            AesEncrypt: Any, BYTES, true, AVX2 | AES, aes::block::<false>, [0, 1, 2, 3, 4],
                Instance "com/sun/crypto/provider/AESCrypt" "implEncryptBlock" "([BI[BI)V";
            AesDecrypt: Any, BYTES, true, AVX2 | AES, aes::block::<true>, [0, 1, 2, 3, 4],
                Instance "com/sun/crypto/provider/AESCrypt" "implDecryptBlock" "([BI[BI)V";
            AesEcbEncrypt: Any, BYTES, true, AVX2 | AES, aes::crypt_ecb::<false>, [0, 1, 2, 3, 4, 5],
                Instance "com/sun/crypto/provider/ElectronicCodeBook" "implECBEncrypt" "([BII[BI)I";
            AesEcbDecrypt: Any, BYTES, true, AVX2 | AES, aes::crypt_ecb::<true>, [0, 1, 2, 3, 4, 5],
                Instance "com/sun/crypto/provider/ElectronicCodeBook" "implECBDecrypt" "([BII[BI)I";
            AesCbcEncrypt: Any, BYTES, true, AVX2 | AES, aes::crypt_cbc::<false>, [0, 1, 2, 3, 4, 5],
                Instance "com/sun/crypto/provider/CipherBlockChaining" "implEncrypt" "([BII[BI)I";
            AesCbcDecrypt: Any, BYTES, true, AVX2 | AES, aes::crypt_cbc::<true>, [0, 1, 2, 3, 4, 5],
                Instance "com/sun/crypto/provider/CipherBlockChaining" "implDecrypt" "([BII[BI)I";
            AesCtr: Any, Any, true, AVX2 | AES, aes::crypt_ctr, [0, 1, 2, 3, 4, 5],
                Instance "com/sun/crypto/provider/CounterMode" "implCrypt" "([BII[BI)I";
            Ghash: Any, Any, true, AVX2, galois_hash::blocks, [0, 1, 2, 3, 4],
                Static "com/sun/crypto/provider/GHASH" "processBlocks" "([BII[J[J)V";
            ChaCha20: INTS, BYTES, true, AVX2, chacha::key_stream, [0, 1],
                Static "com/sun/crypto/provider/ChaCha20Cipher" "implChaCha20Block" "([I[B)I";
            Poly1305: Any, Any, true, BASELINE, poly1305::blocks, [0, 1, 2, 3, 4, 5],
                Instance "com/sun/crypto/provider/Poly1305" "processMultipleBlocks" "([BII[J[J)V";
            Multiply: INTS, INTS, true, BASELINE, big_integers::multiply, [0, 1, 2, 3, 4],
                Static "java/math/BigInteger" "implMultiplyToLen" "([II[II[I)[I";
            MontgomeryMultiply: INTS, INTS, true, BASELINE, big_integers::montgomery_multiply, [0, 1, 2, 3, 4, 5],
                Static "java/math/BigInteger" "implMontgomeryMultiply" "([I[I[IIJ[I)[I";
            MontgomerySquare: INTS, INTS, true, BASELINE, big_integers::montgomery_square, [0, 1, 2, 3, 4],
                Static "java/math/BigInteger" "implMontgomerySquare" "([I[IIJ[I)[I";
        }
    };
}

/// A JDK method that a leaf replaces.
#[derive(Clone, Copy, Debug)]
pub struct LeafMethod {
    pub kind: MethodKind,
    pub class: &'static str,
    pub name: &'static str,
    pub descriptor: &'static str,
}

/// Whether a method has a receiver.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MethodKind {
    Static,
    Instance,
}

const BYTES: Location = Location::Element(Kind::Byte);
const CHARS: Location = Location::Element(Kind::Char);
const INTS: Location = Location::Element(Kind::Int);

macro_rules! define_leaf_enum {
    ($($(#[$doc:meta])* $leaf:ident: $reads:expr, $writes:expr, $may_fall_back:literal, $($feature:ident)|+, $function:expr,
        [$($index:literal),*] $(, $kind:ident $class:literal $name:literal $descriptor:literal)*;)*) => {
        /// A leaf function.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Leaf {
            $($(#[$doc])* $leaf,)*
        }

        impl Leaf {
            pub const ALL: &[Leaf] = &[$(Leaf::$leaf),*];

            /// Each replaced method, with its leaf.
            pub const METHODS: &[(Leaf, LeafMethod)] = &[$($((
                Leaf::$leaf,
                LeafMethod { kind: MethodKind::$kind, class: $class, name: $name, descriptor: $descriptor },
            ),)*)*];

            /// The memory that it reads, and the memory that it writes.
            pub fn get_memory_effects(self) -> (Location, Location) {
                use Location::{Any, None};
                match self {
                    $(Leaf::$leaf => ($reads, $writes),)*
                }
            }

            /// Whether it returns an `I64`: [`Leaf::FALLBACK`] if its method has to run, or else an `int` zero-extended.
            pub const fn may_fall_back(self) -> bool {
                match self {
                    $(Leaf::$leaf => $may_fall_back,)*
                }
            }

            /// The indices of the Java arguments that it takes.
            pub const fn argument_indices(self) -> &'static [usize] {
                match self {
                    $(Leaf::$leaf => &[$($index),*],)*
                }
            }
        }
    };
}

with_leaf_table!(define_leaf_enum);

impl Leaf {
    pub const FALLBACK: i64 = -1;
}
