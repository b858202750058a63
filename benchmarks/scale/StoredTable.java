/** Reads a little of a table that its initializer builds, of as many megabytes as the property {@code megabytes} says. */
public class StoredTable {
    /** It takes 128 bytes, with its array. */
    record Row(long key, Row previous, long[] cells) {}

    static final Row[] ROWS = new Row[Integer.getInteger("megabytes") << 13];

    static {
        for (int i = 0; i < ROWS.length; i++) {
            ROWS[i] = new Row(i * 31L, i % 16 == 0 ? null : ROWS[i - 1], new long[11]);
        }
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int i = 0; i < 100; i++) {
            sum += ROWS[ROWS.length / 100 * i].key();
        }
        System.out.println(sum);
    }
}
