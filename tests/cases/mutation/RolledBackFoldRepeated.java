// A field is folded in an unrolling that is rolled back, and again in the loop that replaces it. A write must be seen.
// folds: RolledBackFoldRepeated$Scale.factor
// invalidates: yes

import java.lang.reflect.Field;

public class RolledBackFoldRepeated {
    static class Scale {
        final int factor;

        Scale(int factor) {
            this.factor = factor;
        }
    }

    static final Scale SCALE = new Scale(3);

    static int computeHash(int hash) {
        for (int i = 0; i < 100; i++) {
            hash = hash * SCALE.factor + i;
        }
        return hash;
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        int before = 0;
        for (int i = 0; i < 20_000; i++) {
            before = computeHash(args.length);
        }
        Field factor = Scale.class.getDeclaredField("factor");
        factor.setAccessible(true);
        factor.setInt(SCALE, 7);
        System.out.println(before + " -> " + computeHash(args.length));
    }
}
