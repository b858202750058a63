// An element of a @Stable array is folded in an unrolling that is rolled back, and again in the loop that replaces it.
// A write after the array's exposure must be seen.
// vm: --add-opens=java.base/java.lang=ALL-UNNAMED
// folds: java.lang.String.value

import java.lang.reflect.Field;

public class RolledBackStableArray {
    static final String FACTORS = new String(new char[] {3, 5});

    static int computeHash(int hash) {
        for (int i = 0; i < 100; i++) {
            hash = hash * FACTORS.charAt(0) + i;
        }
        return hash;
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        int before = 0;
        for (int i = 0; i < 20_000; i++) {
            before = computeHash(args.length);
        }
        Field value = String.class.getDeclaredField("value");
        value.setAccessible(true);
        ((byte[]) value.get(FACTORS))[0] = 7;
        System.out.println(before + " -> " + computeHash(args.length));
    }
}
