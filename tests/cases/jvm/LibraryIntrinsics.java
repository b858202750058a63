// Library methods that the compiler replaces by native code: UTF-16 strings, sorting, Base64, checksums, digests and
// ciphers. Each runs hot on random input of every small length. A line is a digest of all results and exception classes.
import java.lang.reflect.Field;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.spec.AlgorithmParameterSpec;
import java.util.Arrays;
import java.util.Base64;
import java.util.SplittableRandom;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import javax.crypto.Cipher;
import javax.crypto.spec.ChaCha20ParameterSpec;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

public class LibraryIntrinsics {
    interface Probe {
        long run(int n) throws Exception;
    }

    static final SplittableRandom RANDOM = new SplittableRandom(1);

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    static String text(int length, String alphabet) {
        char[] chars = new char[length];
        for (int i = 0; i < length; i++) {
            chars[i] = RANDOM.nextInt(6) > 0 ? 'a' : alphabet.charAt(RANDOM.nextInt(alphabet.length()));
        }
        return new String(chars);
    }

    static long strings(int n) throws Exception {
        String[] alphabets = {"b\u00e9", "b\u00e9\u6161\u0161", "b"};
        String text = text(n % 101, alphabets[n % 3]);
        String pattern = text(n % 7, alphabets[n / 3 % 3]);
        String similar = text.substring(0, RANDOM.nextInt(text.length() + 1)) + pattern;
        long sum = text.indexOf(pattern) + 128L * text.indexOf(pattern, n % 103 - 1) + 7 * text.indexOf(0x6161, n % 11);
        sum = sum * 31 + text.compareTo(similar) + (text.equals(similar) ? 1 << 20 : 0) + text.hashCode();
        sum = sum * 31 + new StringBuilder(pattern).append(text).append(pattern.toCharArray()).toString().hashCode();
        sum = sum * 31 + Arrays.hashCode(text.getBytes(StandardCharsets.ISO_8859_1));
        sum = sum * 31 + StandardCharsets.ISO_8859_1.encode(CharBuffer.wrap(text.toCharArray())).hashCode();
        char[] chars = new char[100];
        text.getChars(n % 5, text.length(), chars, n % 3);
        return sum * 31 + new String(chars, n % 4, 90 + n % 9).hashCode();
    }

    static long sorts(int n) {
        int length = n % 16 == 0 ? n % 500 : n % 20;
        long[] longs = RANDOM.longs(length).map(value -> value >> n % 64).toArray();
        int[] ints = new int[length];
        float[] floats = new float[length];
        double[] doubles = new double[length];
        double[] special = {0.0, -0.0, Double.NaN, Double.NEGATIVE_INFINITY};
        for (int i = 0; i < length; i++) {
            ints[i] = n % 3 == 0 ? i % 150 : (int) longs[i];
            doubles[i] = (longs[i] & 7) == 0 ? special[i & 3] : longs[i];
            floats[i] = (float) doubles[i];
        }
        Arrays.sort(ints, Math.min(n % 5, length), length);
        Arrays.sort(longs);
        Arrays.sort(floats);
        Arrays.sort(doubles);
        return Arrays.deepHashCode(new Object[] {ints, longs, floats, doubles});
    }

    static long base64(int n) {
        Base64.Encoder[] encoders = {Base64.getEncoder(), Base64.getUrlEncoder(), Base64.getMimeEncoder()};
        Base64.Decoder[] decoders = {Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder()};
        byte[] text = encoders[n % 3].encode(bytes(n % 131));
        if (n % 5 == 0 && text.length > 0) {
            text[RANDOM.nextInt(text.length)] = (byte) RANDOM.nextInt();
        }
        return Arrays.hashCode(text) * 31L + Arrays.hashCode(decoders[n % 3].decode(text));
    }

    static Probe checksum(Checksum checksum) {
        ByteBuffer direct = ByteBuffer.allocateDirect(200).put(bytes(200));
        return n -> {
            checksum.update(bytes(200), n % 9, n % 197);
            checksum.update(n * 77);
            checksum.update(bytes(n % 61 == 0 ? n % 2311 : 0));
            checksum.update(direct.limit(100 + n % 101).position(n % 101));
            return checksum.getValue();
        };
    }

    static Probe digests(String... names) throws Exception {
        MessageDigest[] digests = new MessageDigest[names.length];
        for (int i = 0; i < names.length; i++) {
            digests[i] = MessageDigest.getInstance(names[i]);
        }
        byte[] bytes = bytes(320);
        return n -> {
            MessageDigest digest = digests[n % digests.length];
            digest.update(bytes, n % 7, n % 307);
            return n % 5 == 0 ? Arrays.hashCode(digest.digest()) : 0;
        };
    }

    /** Encrypts in two parts, the second in place, and decrypts again. Some counters are about to carry. */
    static Probe cipher(String name) throws Exception {
        Cipher cipher = Cipher.getInstance(name);
        SecretKeySpec[] keys = {key(name, 16), key(name, 24), key(name, 32)};
        return n -> {
            byte[] iv = bytes(name.contains("GCM") || name.contains("Cha") ? 12 : 16);
            Arrays.fill(iv, 4 + n % 7, iv.length - 1, (byte) -1);
            AlgorithmParameterSpec parameters = switch (name) {
                case "AES/GCM/NoPadding" -> new GCMParameterSpec(128, iv);
                case "AES/ECB/PKCS5Padding" -> null;
                case "ChaCha20" -> new ChaCha20ParameterSpec(iv, 40 - n % 80);
                default -> new IvParameterSpec(iv);
            };
            int length = n % 61 == 0 ? n % 2311 : n % 8 == 0 ? n % 331 : n % 37;
            int first = RANDOM.nextInt(length + 1);
            byte[] data = bytes(length + 16);
            byte[] plain = Arrays.copyOf(data, length);
            cipher.init(Cipher.ENCRYPT_MODE, keys[n / 100 % 3], parameters);
            int done = cipher.update(plain, 0, first, data, 0);
            done += cipher.doFinal(data, first, length - first, data, done);
            cipher.init(Cipher.DECRYPT_MODE, keys[n / 100 % 3], parameters);
            if (!Arrays.equals(plain, cipher.doFinal(data, 0, done))) {
                throw new AssertionError(name);
            }
            return Arrays.hashCode(data);
        };
    }

    static SecretKeySpec key(String cipher, int length) {
        return cipher.contains("AES") ? new SecretKeySpec(bytes(length), "AES") : new SecretKeySpec(bytes(32), "ChaCha20");
    }

    /** Ties, their neighbours at every magnitude, and any bits at all. */
    static long rounding(int n) {
        double tie = (n % 2 == 0 ? 1 : -1) * (Math.scalb(1.0, n / 2 % 67) - 0.5);
        float narrow = (float) tie;
        long sum = 0;
        for (double x : new double[] {tie, Math.nextUp(tie), Math.nextDown(tie), tie / (n % 3), 0.0 / (n % 3)}) {
            sum = sum * 31 + Math.round(x);
        }
        for (float x : new float[] {narrow, Math.nextUp(narrow), Math.nextDown(narrow), narrow / (n % 3)}) {
            sum = sum * 31 + Math.round(x);
        }
        return sum + Math.round(Double.longBitsToDouble(RANDOM.nextLong())) + Math.round(Float.intBitsToFloat(RANDOM.nextInt()));
    }

    static long numbers(int n) {
        long value = RANDOM.nextLong();
        long mask = RANDOM.nextLong() >> n % 64;
        long sum = Long.compress(value, mask) * 31 + Long.expand(value, mask) + (long) Math.pow(n - 99, 2);
        sum = sum * 31 + Integer.compress((int) value, (int) mask) * 31L + Integer.expand((int) value, (int) mask);
        sum += Short.reverseBytes((short) value) * 31 + Character.reverseBytes((char) mask);
        BigInteger a = new BigInteger(1, bytes(n % 41));
        BigInteger b = new BigInteger(1, bytes(n % 37)).setBit(0);
        return sum + a.multiply(b).hashCode() + (n % 8 == 0 ? a.modPow(BigInteger.valueOf(n), b).hashCode() : 0);
    }

    static class Shape {
        int sides = 3;

        Shape copy() throws CloneNotSupportedException {
            return (Shape) clone();
        }
    }

    static class Square extends Shape implements Cloneable {
        String name = "square";
    }

    static class Cube extends Square {
        long volume = 27;
    }

    static Probe objects() throws Exception {
        Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object unsafe = instance.get(null);
        var allocate = unsafe.getClass().getMethod("allocateInstance", Class.class);
        Shape[] shapes = {new Square(), new Cube(), new Square() {}, new Cube() {}, new Shape()};
        Class<?>[] classes = {Cube.class, Square.class, Number.class, Class.class, int[].class};
        return n -> {
            Shape original = shapes[n % 5];
            original.sides = n;
            Shape copy = original.copy();
            long sum = copy.sides + (copy instanceof Cube cube ? cube.volume : 0) + ((Square) copy).name.length();
            Square blank = (Square) allocate.invoke(unsafe, classes[n % 64 < 5 ? n % 64 : n % 2]);
            return sum + blank.sides + (blank.name == null && copy != original ? 1 : 0);
        };
    }

    static void report(String name, Probe probe) {
        long digest = 0;
        int thrown = 0;
        for (int n = 0; n < 6000; n++) {
            try {
                digest = digest * 31 + probe.run(n);
            } catch (Exception e) {
                digest = digest * 31 + e.getClass().getName().hashCode();
                thrown++;
            }
        }
        System.out.println(name + " " + Long.toHexString(digest) + " (" + thrown + " thrown)");
    }

    public static void main(String[] args) throws Exception {
        report("strings", LibraryIntrinsics::strings);
        report("sorts", LibraryIntrinsics::sorts);
        report("base64", LibraryIntrinsics::base64);
        report("crc32", checksum(new CRC32()));
        report("crc32c", checksum(new CRC32C()));
        report("adler32", checksum(new Adler32()));
        report("digests", digests("MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512"));
        report("other digests", digests("SHA3-256", "SHA-512/256", "SHA-1"));
        for (String name : new String[] {"CTR/NoPadding", "CBC/PKCS5Padding", "ECB/PKCS5Padding", "GCM/NoPadding"}) {
            report("AES/" + name, cipher("AES/" + name));
        }
        report("ChaCha20", cipher("ChaCha20"));
        report("ChaCha20-Poly1305", cipher("ChaCha20-Poly1305"));
        report("rounding", LibraryIntrinsics::rounding);
        report("numbers", LibraryIntrinsics::numbers);
        report("objects", objects());
    }
}
