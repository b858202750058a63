//! Resolves the names in `-XX:DisableIntrinsic` to methods.
//!
//! Invariant: a name selects all overloads of a method. An unknown name is only a warning, because HotSpot has intrinsics
//! that rjvm lacks.

use std::sync::OnceLock;

use rjvm_optimizer::builder::{intrinsic_methods, list_unsafe_accessors};
use rjvm_options::{FlagValue, Patterns};
use rjvm_runtime::MethodId;

const UNSAFE: &str = "jdk.internal.misc.Unsafe";

/// Methods with the identifiers of their intrinsics in HotSpot, where those are not `_` and the method's name.
#[rustfmt::skip]
const HOTSPOT_IDENTIFIERS: &[(&str, &[&str])] = &[
    ("java.lang.Math.abs", &["_dabs", "_fabs", "_iabs", "_labs"]),
    ("java.lang.Math.sin", &["_dsin"]),
    ("java.lang.Math.cos", &["_dcos"]),
    ("java.lang.Math.tan", &["_dtan"]),
    ("java.lang.Math.exp", &["_dexp"]),
    ("java.lang.Math.log", &["_dlog"]),
    ("java.lang.Math.pow", &["_dpow"]),
    ("java.lang.Math.sqrt", &["_dsqrt"]),
    ("java.lang.Math.fma", &["_fmaD", "_fmaF"]),
    ("java.lang.Math.round", &["_roundD", "_roundF"]),
    ("java.lang.Math.min", &["_minF", "_minD", "_minL"]),
    ("java.lang.Math.max", &["_maxF", "_maxD", "_maxL"]),
    ("java.lang.Math.multiplyExact", &["_multiplyExactL"]),
    ("java.lang.StrictMath.sqrt", &["_dsqrt_strict"]),
    ("java.lang.StrictMath.min", &["_min_strict", "_minF_strict", "_minD_strict"]),
    ("java.lang.StrictMath.max", &["_max_strict", "_maxF_strict", "_maxD_strict"]),
    ("java.lang.Integer.numberOfLeadingZeros", &["_numberOfLeadingZeros_i"]),
    ("java.lang.Integer.numberOfTrailingZeros", &["_numberOfTrailingZeros_i"]),
    ("java.lang.Integer.bitCount", &["_bitCount_i"]),
    ("java.lang.Integer.reverseBytes", &["_reverseBytes_i"]),
    ("java.lang.Integer.divideUnsigned", &["_divideUnsigned_i"]),
    ("java.lang.Integer.remainderUnsigned", &["_remainderUnsigned_i"]),
    ("java.lang.Integer.compress", &["_compress_i"]),
    ("java.lang.Integer.expand", &["_expand_i"]),
    ("java.lang.Long.numberOfLeadingZeros", &["_numberOfLeadingZeros_l"]),
    ("java.lang.Long.numberOfTrailingZeros", &["_numberOfTrailingZeros_l"]),
    ("java.lang.Long.bitCount", &["_bitCount_l"]),
    ("java.lang.Long.reverseBytes", &["_reverseBytes_l"]),
    ("java.lang.Long.divideUnsigned", &["_divideUnsigned_l"]),
    ("java.lang.Long.remainderUnsigned", &["_remainderUnsigned_l"]),
    ("java.lang.Long.compress", &["_compress_l"]),
    ("java.lang.Long.expand", &["_expand_l"]),
    ("java.lang.Short.reverseBytes", &["_reverseBytes_s"]),
    ("java.lang.Character.reverseBytes", &["_reverseBytes_c"]),
    ("java.lang.StringLatin1.equals", &["_equalsL"]),
    ("java.lang.StringLatin1.compareTo", &["_compareToL"]),
    ("java.lang.StringLatin1.compareToUTF16", &["_compareToLU"]),
    ("java.lang.StringLatin1.indexOf", &["_indexOfL", "_indexOfIL"]),
    ("java.lang.StringLatin1.indexOfChar", &["_indexOfL_char"]),
    ("java.lang.StringLatin1.inflate", &["_inflateStringC"]),
    ("java.lang.StringUTF16.compareTo", &["_compareToU"]),
    ("java.lang.StringUTF16.indexOf", &["_indexOfU", "_indexOfIU"]),
    ("java.lang.StringUTF16.indexOfLatin1", &["_indexOfUL", "_indexOfIUL"]),
    ("java.lang.StringUTF16.indexOfChar", &["_indexOfU_char"]),
    ("java.lang.StringUTF16.compress", &["_compressStringC", "_compressStringB"]),
    ("java.lang.StringUTF16.inflate", &["_inflateStringB"]),
    ("java.lang.StringUTF16.getChar", &["_getCharStringU"]),
    ("java.lang.StringUTF16.putChar", &["_putCharStringU"]),
    ("java.lang.StringUTF16.getChars", &["_getCharsStringU"]),
    ("java.lang.StringUTF16.toBytes", &["_toBytesStringU"]),
    ("java.lang.StringCoding.implEncodeISOArray", &["_encodeByteISOArray"]),
    ("java.lang.StringCoding.implEncodeAsciiArray", &["_encodeAsciiArray"]),
    ("sun.nio.cs.ISO_8859_1$Encoder.implEncodeISOArray", &["_encodeISOArray"]),
    ("java.math.BigInteger.implMultiplyToLen", &["_multiplyToLen"]),
    ("java.math.BigInteger.implMontgomeryMultiply", &["_montgomeryMultiply"]),
    ("java.math.BigInteger.implMontgomerySquare", &["_montgomerySquare"]),
    ("java.util.zip.CRC32.update", &["_updateCRC32"]),
    ("java.util.zip.CRC32.updateBytes0", &["_updateBytesCRC32"]),
    ("java.util.zip.CRC32.updateByteBuffer0", &["_updateByteBufferCRC32"]),
    ("java.util.zip.CRC32C.updateBytes", &["_updateBytesCRC32C"]),
    ("java.util.zip.CRC32C.updateDirectByteBuffer", &["_updateDirectByteBufferCRC32C"]),
    ("java.util.zip.Adler32.updateBytes", &["_updateBytesAdler32"]),
    ("java.util.zip.Adler32.updateByteBuffer", &["_updateByteBufferAdler32"]),
    ("java.util.Base64$Encoder.encodeBlock", &["_base64_encodeBlock"]),
    ("java.util.Base64$Decoder.decodeBlock", &["_base64_decodeBlock"]),
    ("java.util.DualPivotQuicksort.sort", &["_arraySort", "_arrayPartition"]),
    ("sun.security.provider.MD5.implCompress0", &["_md5_implCompress"]),
    ("sun.security.provider.SHA.implCompress0", &["_sha_implCompress"]),
    ("sun.security.provider.SHA2.implCompress0", &["_sha2_implCompress"]),
    ("sun.security.provider.SHA5.implCompress0", &["_sha5_implCompress"]),
    ("sun.security.provider.DigestBase.implCompressMultiBlock0", &["_digestBase_implCompressMB"]),
    ("com.sun.crypto.provider.AESCrypt.implEncryptBlock", &["_aescrypt_encryptBlock"]),
    ("com.sun.crypto.provider.AESCrypt.implDecryptBlock", &["_aescrypt_decryptBlock"]),
    ("com.sun.crypto.provider.CipherBlockChaining.implEncrypt", &["_cipherBlockChaining_encryptAESCrypt"]),
    ("com.sun.crypto.provider.CipherBlockChaining.implDecrypt", &["_cipherBlockChaining_decryptAESCrypt"]),
    ("com.sun.crypto.provider.ElectronicCodeBook.implECBEncrypt", &["_electronicCodeBook_encryptAESCrypt"]),
    ("com.sun.crypto.provider.ElectronicCodeBook.implECBDecrypt", &["_electronicCodeBook_decryptAESCrypt"]),
    ("com.sun.crypto.provider.CounterMode.implCrypt", &["_counterMode_AESCrypt"]),
    ("com.sun.crypto.provider.GHASH.processBlocks", &["_ghash_processBlocks"]),
    ("com.sun.crypto.provider.ChaCha20Cipher.implChaCha20Block", &["_chacha20Block"]),
    ("com.sun.crypto.provider.Poly1305.processMultipleBlocks", &["_poly1305_processBlocks"]),
    ("jdk.internal.misc.Unsafe.copyMemory0", &["_copyMemory"]),
    ("jdk.internal.misc.Unsafe.setMemory0", &["_setMemory"]),
    ("jdk.internal.util.Preconditions.checkIndex", &["_Preconditions_checkIndex", "_Preconditions_checkLongIndex"]),
    ("java.lang.Class.cast", &["_Class_cast"]),
    ("java.lang.ref.Reference.refersTo0", &["_Reference_refersTo0"]),
];

static DISABLED_METHODS: OnceLock<Patterns> = OnceLock::new();

/// Reads the flag, and warns of each name that selects no intrinsic.
pub fn initialize() {
    let mut patterns = Patterns::default();
    for name in &rjvm_options::get().disable_intrinsic.0 {
        match resolve_name(name) {
            Some(pattern) => patterns.assign(&pattern).expect("resolve_name has parsed the pattern"),
            None => rjvm_runtime::diagnostic!(
                "Warning: -XX:DisableIntrinsic={name} is ignored: rjvm has no such intrinsic; \
                 expected a name such as java.lang.Math.sin or _dsin"
            ),
        }
    }
    if !patterns.is_empty() {
        DISABLED_METHODS.get_or_init(|| patterns);
    }
}

/// Whether the flag names `method`.
pub fn contains(method: MethodId) -> bool {
    DISABLED_METHODS.get().is_some_and(|it| it.matches(&method.holder.name.to_string(), &method.name.to_string()))
}

/// Returns the pattern of the methods that `name` selects, or `None` if none of them has an intrinsic.
fn resolve_name(name: &str) -> Option<String> {
    let alias = HOTSPOT_IDENTIFIERS.iter().find(|(_, identifiers)| identifiers.contains(&name));
    let pattern = match (alias, name.strip_prefix('_')) {
        (Some(&(method, _)), _) => method.to_string(),
        (None, Some(method_name)) => format!("*.{method_name}"),
        (None, None) => name.to_string(),
    };
    let mut patterns = Patterns::default();
    patterns.assign(&pattern).ok()?;
    let has_intrinsic = intrinsic_methods().any(|(class, name, _)| patterns.matches(class, name))
        || list_unsafe_accessors().any(|name| patterns.matches(UNSAFE, &name));
    has_intrinsic.then_some(pattern)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hotspot_identifier_selects_an_intrinsic() {
        for &(method, identifiers) in HOTSPOT_IDENTIFIERS {
            identifiers.iter().for_each(|name| assert_eq!(resolve_name(name).as_deref(), Some(method)));
        }
    }

    #[test]
    fn a_name_is_known_only_if_it_selects_an_intrinsic() {
        for name in [
            "_indexOfChar",
            "_getIntVolatile",
            "java.lang.Math::sin",
            "java.util.zip.*",
            "jdk.internal.misc.Unsafe.compareAndSet*",
        ] {
            assert!(resolve_name(name).is_some(), "{name}");
        }
        for name in
            ["_toString", "sin", "java.lang.Math.cbrt", "app.Main.getInt", "jdk.internal.misc.Unsafe.getAndAddFloat*"]
        {
            assert_eq!(resolve_name(name), None);
        }
    }
}
