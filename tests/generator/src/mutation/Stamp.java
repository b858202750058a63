/** A stamp as behaviour: the next round's has another class, so a call that was bound to this one's goes wrong. */
public interface Stamp {
    int get();

    record Even(int half) implements Stamp {
        public int get() {
            return 2 * half;
        }
    }

    static Stamp of(int n) {
        return n % 2 == 0 ? new Even(n / 2) : () -> n;
    }
}
