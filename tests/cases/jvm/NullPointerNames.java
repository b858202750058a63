// NullPointerException messages where there is no table of local variables, and for deep or unusual expressions.
import java.util.function.Function;
import java.util.function.Supplier;

public class NullPointerNames {
    NullPointerNames next;
    byte[][] bytes = new byte[300][];
    static int[] indices = {1};

    static void show(Runnable action) {
        try {
            action.run();
        } catch (NullPointerException e) {
            System.out.println(e.getMessage());
        }
    }

    static int parameter(long first, String second) { return second.length(); }

    static int overwritten(String text) { text = null; return text.length(); }

    static int sometimesOverwritten(boolean clear, String text) { if (clear) text = null; return text.length(); }

    static int inHandler(String text) {
        try { text = null; throw new Exception(); } catch (Exception e) { return text.length(); }
    }

    int field() { return next.next.hashCode(); }

    int instanceParameter(double first, int[] second) { return second.length; }

    void many(StringBuilder a, Object[] b, String c, Integer d, long e) {}

    public static void main(String[] args) {
        NullPointerNames one = new NullPointerNames(), chain = new NullPointerNames();
        for (int i = 0; i < 6; i++) {
            NullPointerNames head = new NullPointerNames();
            head.next = chain;
            chain = head;
        }
        NullPointerNames deep = chain;
        show(() -> parameter(1, null));
        show(() -> overwritten(""));
        show(() -> sometimesOverwritten(false, null));
        show(() -> inHandler(""));
        show(one::field);
        show(() -> one.instanceParameter(1, null));
        show(() -> one.next.many(null, null, null, null, 0));
        show(() -> deep.next.next.next.next.next.next.next.field());
        show(() -> one.bytes[200][0]++);
        show(() -> one.bytes[indices[0]][0] = 1);
        show(() -> one.bytes[indices.length + 1].clone());
        show(() -> one.bytes[one.bytes.toString().indexOf('B')].clone());
        show(() -> new NullPointerNames().next.field());
        show(() -> (new int[1][][])[0][0].clone());
        show(() -> ((Object) null).toString());
        show(() -> { Supplier<StringBuilder> none = () -> null; none.get().reverse(); });
        show(() -> { try { new NullPointerException().fillInStackTrace(); one.next.field(); } catch (NullPointerException e) { e.fillInStackTrace(); throw e; } });
        show(() -> { Function<String, String> trim = String::trim; trim.apply(null); });
        show(() -> System.arraycopy(null, 0, indices, 0, 0));
    }
}
