/** A load in a loop stays below the test that makes it safe, even if that test is of another object. */
public class HoistedLoads {
    /** Only the array's class shows that its element, which was loaded before the loop, is a string. */
    static int lengthIfStrings(Object[] array, int count) {
        int sum = array[0] == null ? 0 : 1;
        if (sum == 0) {
            throw new IllegalArgumentException();
        }
        for (int i = 0; i < count; i++) {
            if (i % 3 != 0 && array instanceof String[] strings) {
                sum += strings[0].length();
            }
            sum = sum * 3 + i;
        }
        return sum;
    }

    /** The same, for an element that was stored before the loop. */
    static int lengthOfStored(Object[] array, Object element, int count) {
        int sum = element.getClass() == Object.class ? 0 : 1;
        array[0] = element;
        for (int i = 0; i < count; i++) {
            if (i % 3 != 0 && array instanceof String[] strings) {
                sum += strings[0].length();
            }
            sum = sum * 3 + i;
        }
        return sum;
    }

    public static void main(String[] args) {
        // As a reference, this number lies outside the heap.
        Object[][] arrays = {new String[] {"abc"}, {0x7ffffff0}};
        long loaded = 0, stored = 0;
        for (int i = 0; i < 20_000; i++) {
            loaded += lengthIfStrings(arrays[i % 2], 30);
            stored += lengthOfStored(arrays[i % 2], arrays[i % 2][0], 30);
        }
        System.out.println(loaded + " " + stored);
    }
}
