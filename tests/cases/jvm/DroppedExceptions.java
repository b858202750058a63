// A failed check in hot code reaches the right handler, whether or not that looks at the exception. One that does sees
// its message and stack trace.
public class DroppedExceptions {
    static final Object LOCK = new Object();
    static int cleanups;

    static int fail(int kind) {
        int[] numbers = kind == 0 ? null : new int[kind == 1 ? -1 : 1];
        Object[] strings = new String[1];
        strings[0] = kind == 2 ? numbers : "";
        Object boxed = kind == 3 ? "" : 1;
        return numbers[kind == 4 ? 1 : 0] + (Integer) boxed / (kind - 5);
    }

    static synchronized int failLocked(int kind) {
        try {
            return fail(kind);
        } catch (ArrayStoreException e) {
            return 2;
        }
    }

    static int dropped(int kind) {
        try {
            return failLocked(kind);
        } catch (NullPointerException | NegativeArraySizeException e) {
            return 30;
        } catch (IndexOutOfBoundsException e) {
            return 400;
        } catch (RuntimeException e) {
            return 5000;
        }
    }

    static int cleanedUp(int kind) {
        try {
            synchronized (LOCK) {
                try {
                    return fail(kind);
                } finally {
                    cleanups++;
                }
            }
        } catch (RuntimeException e) {
            return kind;
        }
    }

    static String rarelyUsed(int kind, boolean describes) {
        try {
            fail(kind);
        } catch (ClassCastException e) {
            return "dropped";
        } catch (RuntimeException e) {
            if (describes) {
                return e + " at " + e.getStackTrace()[0];
            }
        }
        return "nothing";
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int i = 0; i < 28_000; i++) {
            sum += dropped(i % 7) + cleanedUp(i % 7) + rarelyUsed(i % 7, false).length();
        }
        System.out.println(sum + " " + cleanups + " " + Thread.holdsLock(LOCK) + " " + Thread.holdsLock(DroppedExceptions.class));
        for (int kind = 0; kind < 7; kind++) {
            System.out.println(dropped(kind) + " " + rarelyUsed(kind, true));
        }
    }
}
