// A box cache is folded in an unrolling that is rolled back, and again in the loop that replaces it. A write must be seen.
// vm: --add-opens=java.base/java.lang=ALL-UNNAMED
// folds: java.lang.Integer.value
// invalidates: yes

import java.lang.reflect.Field;

public class RolledBackBoxCache {
    static int computeHash(int hash) {
        for (int i = 0; i < 100; i++) {
            Integer box = -104 - (hash & 7);
            hash = hash * 31 + box + i;
        }
        return hash;
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        int before = 0;
        for (int i = 0; i < 20_000; i++) {
            before = computeHash(args.length);
        }
        Field value = Integer.class.getDeclaredField("value");
        value.setAccessible(true);
        value.setInt(Integer.valueOf(-104), 1000);
        System.out.println(before + " -> " + computeHash(args.length));
    }
}
