// Hot methods that use vector loops, leaves, allocation, type checks and each kind of call.
// The argument is the number of extra classes to define first, which shifts the metadata of those below.
import java.lang.reflect.Array;
import java.util.zip.CRC32;

public class GeneratedCode {
    interface Shape {
        int getArea();
    }

    static class Square implements Shape {
        public int getArea() { return 4; }
    }

    static class Circle extends Square {
        public int getArea() { return 3; }
    }

    static class Ring extends Circle {
        public int getArea() { return 2; }
    }

    static class Hot {
        static int addArrays(int[] a, int[] b) {
            for (int i = 0; i < a.length; i++) a[i] += b[i] * 3 + 1;
            return a[7];
        }

        static long callLeaves(String text, byte[] bytes, int seed) {
            CRC32 checksum = new CRC32();
            checksum.update(bytes, 0, bytes.length);
            System.arraycopy(bytes, 0, bytes, 1, seed & 63);
            bytes[0] = (byte) seed;
            return checksum.getValue() + text.indexOf('z') + Long.compress(seed, 0x55) + (long) (1000 * Math.sin(seed));
        }

        static Shape[] allocate(int seed) {
            return new Shape[] {seed % 2 == 0 ? new Square() : new Circle(), new Ring(), new Square()};
        }

        static int dispatch(Object object, int depth) {
            int area = object instanceof Shape shape ? shape.getArea() : 0;
            if (object instanceof Circle circle) area += circle.getArea();
            return depth == 0 ? area : area + dispatch(object, depth - 1) + dispatch("", depth - 1);
        }

        static long run() {
            int[] a = new int[200], b = new int[200];
            byte[] bytes = new byte[100];
            long sum = 0;
            for (int i = 0; i < 6000; i++) {
                b[7] = i;
                sum = sum * 31 + addArrays(a, b) + callLeaves("the quick brown fox jumps over the lazy dog", bytes, i);
                sum += dispatch(allocate(i)[i % 3], 3);
            }
            return sum;
        }
    }

    public static void main(String[] arguments) {
        Array.newInstance(GeneratedCode.class, new int[1 + Integer.parseInt(arguments[0])]);
        System.out.println(Hot.run());
    }
}
