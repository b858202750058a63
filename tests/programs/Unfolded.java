import java.lang.reflect.Field;
import java.util.List;
import java.util.stream.IntStream;
import sun.misc.Unsafe;

/** Has one reader for each reason not to fold, and one that folds. */
public final class Unfolded {
    static final class Rule {
        final int weight;

        Rule(int weight) {
            this.weight = weight;
        }

        int score(int x) {
            return x / (weight + x % 7 + 1) + x % (weight + x % 5 + 1) + x / (weight + x % 3 + 1);
        }
    }

    static final class Limit {
        final int value = Integer.parseInt("7");
    }

    static final Rule ADULT = new Rule(3);
    static final Rule LARVA = larva();
    static final Limit LIMIT = new Limit();
    static final List<Rule> RULES = IntStream.range(0, 5000).mapToObj(Rule::new).toList();

    static Rule larva() {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Rule) ((Unsafe) field.get(null)).allocateInstance(Rule.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int readAdult(int x) {
        return Math.abs(ADULT.score(x));
    }

    static int readAny(Rule rule) {
        return rule.weight;
    }

    static int readLarva() {
        return LARVA.weight;
    }

    static int readDenied() {
        return LIMIT.value;
    }

    static int readAll(int x) {
        int sum = 0;
        for (Rule rule : RULES) {
            sum += rule.score(x);
        }
        return sum;
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int i = 0; i < 5000; i++) {
            sum += readAdult(i) + readAny(RULES.get(i)) + readLarva() + readDenied() + (i % 500 == 0 ? readAll(i) : 0);
        }
        System.out.println(sum);
    }
}
