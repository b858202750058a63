import java.lang.reflect.*;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.*;
import java.util.stream.Stream;
import javax.crypto.spec.SecretKeySpec;

/** The specifications of the intrinsics of checksums, Base64, digests, ciphers and {@code BigInteger}. */
final class CodecSpecifications {
    private static final String CIPHERS = "com.sun.crypto.provider.";
    private static final int NATIVE_SIZE = 2048, AES_BLOCK_SIZE = 16;
    private static final long NATIVE_ADDRESS = Specifications.UNSAFE.allocateMemory(NATIVE_SIZE);

    static {
        var random = new SplittableRandom(1);
        for (int offset = 0; offset < NATIVE_SIZE; offset += Long.BYTES) Specifications.UNSAFE.putLong(NATIVE_ADDRESS + offset, random.nextLong());
    }

    static Specification find(Method method, String key) {
        boolean decrypts = key.contains("Decrypt");
        return switch (key) {
            case "CRC32.updateBytes0", "CRC32.updateByteBuffer0", "CRC32C.updateBytes", "CRC32C.updateDirectByteBuffer",
                 "Adler32.updateBytes", "Adler32.updateByteBuffer" -> new Specification(method, sample -> {
                Object[] arguments = sample.requireValid().nextArguments(key.startsWith("CRC32C") ? "iBoe" : "iBon");
                if (key.startsWith("Adler32")) arguments[0] = sample.random.nextInt(65521) << 16 | sample.random.nextInt(65521);
                if (key.contains("Buffer")) arguments[1] = NATIVE_ADDRESS;
                return arguments;
            }).withoutMixing();
            case "Encoder.encodeBlock" -> new Specification(method, sample -> {
                sample.size -= sample.isOneIn(8) ? 0 : sample.size % 3;
                return concatenate(Base64.getEncoder(), sample.nextArguments("Boe"),
                    sample.perturbArray(new byte[sample.size * 4 / 3 + Sample.MAX_OFFSET]), sample.nextOffset(), sample.isOneIn(2));
            });
            case "Decoder.decodeBlock" -> new Specification(method, sample -> {
                boolean isUrl = sample.isOneIn(2);
                byte[] text = (isUrl ^ sample.isOneIn(8) ? Base64.getUrlEncoder() : Base64.getEncoder()).encode(sample.newBytes(sample.size + Sample.MAX_OFFSET));
                if (sample.isOneIn(2)) text[sample.random.nextInt(text.length)] = (byte) sample.pick((int) '=', (int) '\n', (int) '@', (int) '[', sample.nextInt()).intValue();
                return concatenate(Base64.getDecoder(), new Object[] {sample.perturbArray(text)}, sample.nextOffset(), sample.nextEnd(),
                    sample.perturbArray(new byte[sample.size * 3 / 4 + Sample.MAX_OFFSET]), sample.nextOffset(), isUrl, sample.isOneIn(2));
            });
            case "MD5.implCompress0" -> specifyDigest(method, "MD5");
            case "SHA.implCompress0" -> specifyDigest(method, "SHA-1");
            case "SHA2.implCompress0" -> specifyDigest(method, "SHA-224", "SHA-256");
            case "SHA5.implCompress0" -> specifyDigest(method, "SHA-384", "SHA-512", "SHA-512/256");
            case "DigestBase.implCompressMultiBlock0" -> specifyDigest(method, "MD5", "SHA-1", "SHA-256", "SHA-512", "SHA3-256");
            case "AESCrypt.implEncryptBlock", "AESCrypt.implDecryptBlock", "AES_Crypt.implEncryptBlock", "AES_Crypt.implDecryptBlock" -> new Specification(method, sample -> {
                Object cipher = construct(method.getDeclaringClass().getName());
                Specifications.invoke(cipher, "init", decrypts, "AES", sample.newBytes(sample.pick(16, 24, 32)));
                sample.size = AES_BLOCK_SIZE;
                return concatenate(cipher, sample.nextArguments("BoBo"));
            });
            case "ElectronicCodeBook.implECBEncrypt", "ElectronicCodeBook.implECBDecrypt", "CipherBlockChaining.implEncrypt",
                 "CipherBlockChaining.implDecrypt", "CounterMode.implCrypt" -> specifyCipherMode(method, decrypts);
            case "GHASH.processBlocks" -> new Specification(method, sample -> concatenate(sample.nextArguments("B")[0], new Object[] {sample.nextOffset()},
                sample.perturbIndex(sample.size / AES_BLOCK_SIZE), sample.newArray(long.class, 2), sample.newArray(long.class, 18)));
            case "ChaCha20Cipher.implChaCha20Block" -> specifyChaCha20(method);
            case "Poly1305.processMultipleBlocks" -> new Specification(method, sample -> {
                Object mac = construct(CIPHERS + "Poly1305");
                Specifications.invoke(mac, "engineInit", new SecretKeySpec(sample.newBytes(32), "Poly1305"), null);
                sample.size -= sample.isOneIn(8) ? 0 : sample.size % 16;
                return concatenate(mac, sample.nextArguments("Bon"), getLimbs(mac, "a"), getLimbs(mac, "r"));
            }).withoutMixing().withObserver((arguments, _) -> {
                // One residue has many representations in limbs.
                var limbs = (long[]) arguments[4];
                BigInteger sum = BigInteger.ZERO;
                for (int index = 0; index < limbs.length; index++) sum = sum.add(BigInteger.valueOf(limbs[index]).shiftLeft(26 * index));
                return sum.mod(BigInteger.ONE.shiftLeft(130).subtract(BigInteger.valueOf(5)));
            });
            case "BigInteger.implMultiplyToLen" -> new Specification(method, sample -> {
                int firstLength = 1 + sample.size % 90, secondLength = 1 + sample.random.nextInt(90);
                return new Object[] {sample.perturbArray(sample.newArray(int.class, firstLength + 1)), sample.perturbIndex(firstLength),
                    sample.newArray(int.class, secondLength), sample.perturbIndex(secondLength), sample.newArray(int.class, firstLength + secondLength + 1)};
            });
            case "BigInteger.implMontgomeryMultiply", "BigInteger.implMontgomerySquare" -> specifyMontgomery(method);
            default -> throw new AssertionError("no specification for " + key);
        };
    }

    private static Object[] concatenate(Object first, Object[] middle, Object... rest) {
        return Stream.of(new Object[] {first}, middle, rest).flatMap(Arrays::stream).toArray();
    }

    private static Object construct(String className, Object... arguments) throws Exception {
        Constructor<?> constructor = Stream.of(Class.forName(className).getDeclaredConstructors())
            .filter(candidate -> candidate.getParameterCount() == arguments.length).findFirst().orElseThrow();
        constructor.setAccessible(true);
        return constructor.newInstance(arguments);
    }

    private static Object getField(Object object, String name) {
        return Specifications.UNSAFE.getReference(object, Specifications.UNSAFE.objectFieldOffset(findFieldHolder(object.getClass(), name), name));
    }

    private static Class<?> findFieldHolder(Class<?> type, String name) {
        return Stream.of(type.getDeclaredFields()).anyMatch(field -> field.getName().equals(name)) ? type : findFieldHolder(type.getSuperclass(), name);
    }

    private static Object getLimbs(Object mac, String name) {
        return getField(getField(mac, name), "limbs");
    }

    private static Specification specifyDigest(Method method, String... algorithms) {
        return new Specification(method, sample -> {
            Object digest = getField(MessageDigest.getInstance(sample.pick(algorithms)), "digestSpi");
            if (method.getParameterCount() == 2) {
                sample.size = digest.getClass().getName().contains("SHA5") ? 128 : 64;
                return concatenate(digest, sample.nextArguments("Bo"));
            }
            Object[] arguments = sample.nextArguments("Boe");
            arguments[2] = (int) arguments[2] - sample.pick(64, 136);
            return concatenate(digest, arguments);
        }).withObserver((arguments, result) -> new Object[] {result, getField(arguments[0], "state")});
    }

    /** The observer encrypts one more block, which shows the mode's state. */
    private static Specification specifyCipherMode(Method method, boolean decrypts) {
        Class<?> holder = method.getDeclaringClass();
        return new Specification(method, sample -> {
            boolean isAes = !sample.isOneIn(20), isCounter = holder.getSimpleName().equals("CounterMode");
            Object mode = construct(holder.getName(), construct(CIPHERS + (isAes ? "AESCrypt" : "DESCrypt")));
            byte[] vector = sample.newBytes(isAes ? AES_BLOCK_SIZE : 8);
            // A counter that is about to carry.
            if (sample.isOneIn(3)) Arrays.fill(vector, sample.pick(0, vector.length / 2, vector.length - 4), vector.length - 1, (byte) -1);
            Specifications.invoke(mode, "init", decrypts, isAes ? "AES" : "DES", sample.newBytes(isAes ? sample.pick(16, 24, 32) : 8),
                holder.getSimpleName().equals("ElectronicCodeBook") ? null : vector);
            if (isCounter) Specifications.invoke(mode, method.getName(), new byte[20], 0, sample.random.nextInt(20), new byte[20], 0);
            sample.size = !isAes ? 16 : isCounter || sample.isOneIn(10) ? sample.size : sample.size & -AES_BLOCK_SIZE;
            return concatenate(mode, sample.nextArguments("BonBo"));
        }).withObserver((arguments, result) -> {
            var block = new byte[AES_BLOCK_SIZE];
            Specifications.invoke(arguments[0], method.getName(), new byte[block.length], 0, block.length, block, 0);
            return new Object[] {result, block, Specification.selectArrays(arguments)};
        });
    }

    /** The method returns one block, and the intrinsic up to sixteen. The observer makes the others with the method. */
    private static Specification specifyChaCha20(Method method) {
        int blockSize = 64, counterIndex = 12;
        return new Specification(method, sample -> {
            var state = (int[]) sample.newArray(int.class, 16);
            System.arraycopy(new int[] {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574}, 0, state, 0, 4);
            return new Object[] {state, new byte[16 * blockSize]};
        }).withObserver((arguments, size) -> {
            byte[] stream = ((byte[]) arguments[1]).clone(), block = new byte[stream.length];
            for (int offset = (int) size; offset < stream.length; offset += blockSize) {
                int[] state = ((int[]) arguments[0]).clone();
                state[counterIndex] += offset / blockSize;
                Specifications.invoke(method.getDeclaringClass(), method.getName(), state, block);
                System.arraycopy(block, 0, stream, offset, blockSize);
            }
            return new Object[] {arguments[0], stream};
        });
    }

    /** Only the first {@code length} words of the result are defined. */
    private static Specification specifyMontgomery(Method method) {
        return new Specification(method, sample -> {
            int length = 2 + sample.size % 70 & -2;
            int[] modulus = (int[]) sample.newArray(int.class, length), first = (int[]) sample.newArray(int.class, length), second = (int[]) sample.newArray(int.class, length);
            if (sample.isOneIn(4)) Arrays.fill(modulus, -1);
            modulus[0] |= sample.pick(2, Integer.MIN_VALUE);
            modulus[length - 1] |= 1;
            first[0] = modulus[0] - 1;
            second[0] = Integer.remainderUnsigned(second[0], modulus[0]);
            var lowLimb = new BigInteger(1, ByteBuffer.allocate(8).putInt(modulus[length - 2]).putInt(modulus[length - 1]).array());
            long inverse = -lowLimb.modInverse(BigInteger.ONE.shiftLeft(64)).longValue();
            return concatenate(first, method.getParameterCount() == 6 ? new Object[] {second} : new Object[0], modulus, length, inverse, new int[2 * length]);
        }).withoutMixing().withObserver((arguments, result) -> Arrays.copyOf((int[]) result, (int) arguments[arguments.length - 3]));
    }
}
