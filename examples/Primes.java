import java.util.BitSet;

/** A command that spends its start on a table. A snapshot stores the finished table, and the command starts at once. */
public final class Primes {
    private Primes() {}

    static final class Sieve {
        static final int LIMIT = 3_000_000;
        static final BitSet COMPOSITE = new BitSet(LIMIT);

        static {
            System.out.println("Sieving");
            for (int prime = 2; prime * prime < LIMIT; prime = COMPOSITE.nextClearBit(prime + 1)) {
                for (int multiple = prime * prime; multiple < LIMIT; multiple += prime) {
                    COMPOSITE.set(multiple);
                }
            }
        }

        private Sieve() {}
    }

    public static void main(String[] args) {
        for (String argument : args) {
            int number = Integer.parseInt(argument);
            int prime = Sieve.COMPOSITE.nextClearBit(Math.max(number, 1) + 1);
            System.out.println("The next prime after " + number + " is " + (prime < Sieve.LIMIT ? prime : "beyond the table"));
        }
    }
}
