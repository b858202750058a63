// java.lang.reflect.Array and System.arraycopy: conversions, and the exception for each kind of misuse.
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.concurrent.Callable;

public class ReflectiveArrays {
    static void show(Callable<Object> action) {
        try {
            System.out.println(Arrays.deepToString(new Object[] {action.call()}));
        } catch (Exception e) {
            System.out.println(e);
        }
    }

    static void copy(Object source, int from, Object target, int to, int length) {
        show(() -> { System.arraycopy(source, from, target, to, length); return target; });
    }

    static void set(Object array, int index, Object value) {
        show(() -> { Array.set(array, index, value); return array; });
    }

    public static void main(String[] args) {
        show(() -> Array.getLong(new byte[] {-3}, 0));
        show(() -> Array.getDouble(new char[] {'\uffff'}, 0));
        show(() -> Array.getFloat(new long[] {Long.MAX_VALUE}, 0));
        show(() -> Array.getShort(new char[1], 0));
        show(() -> Array.getInt(new Integer[] {1}, 0));
        show(() -> Array.get(new boolean[] {true}, 0));
        show(() -> Array.get(new int[1], -1));
        show(() -> Array.getLength("text"));
        show(() -> Array.getLength(null));
        show(() -> { double[] array = new double[1]; Array.setShort(array, 0, (short) -2); return array; });
        show(() -> { Array.setInt(new Object[1], 0, 1); return null; });
        set(new long[1], 0, 'a');
        set(new int[1], 0, 1L);
        set(new int[1], 0, null);
        set(new int[1], 0, "text");
        set(new String[1], 0, 1);
        set(new String[1], 1, "text");
        show(() -> Array.newInstance(int[].class, 2, 1));
        show(() -> Array.newInstance(void.class, 1));
        show(() -> Array.newInstance(int.class, -1));
        show(() -> Array.newInstance(int.class, 0, -2));
        show(() -> Array.newInstance(int.class, new int[0]));
        show(() -> Array.newInstance(int[].class, new int[255]));

        int[] numbers = {1, 2, 3, 4, 5};
        copy(numbers, 0, numbers, 1, 4);
        copy(numbers, 2, numbers, 0, 3);
        copy("text", 0, numbers, 0, 0);
        copy(numbers, 0, "text", 0, 0);
        copy(numbers, 0, new Object[5], 0, 0);
        copy(new Object[5], 0, numbers, 0, 0);
        copy(numbers, -1, numbers, 0, 0);
        copy(numbers, 0, numbers, -1, 0);
        copy(numbers, 0, numbers, 0, -1);
        copy(numbers, Integer.MAX_VALUE, numbers, 0, Integer.MAX_VALUE);
        copy(new String[3], 0, new Object[2], 1, 2);
        String[] partly = new String[3];
        copy(new Object[] {"a", 1, "c"}, 0, partly, 0, 3);
        show(() -> partly);
        copy(new Integer[] {null, 1}, 0, partly, 0, 2);
    }
}
