import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.LongSupplier;

/** Formats log events by a pattern that was parsed into converters. Root: a static final. */
public final class LogLayout implements LongSupplier {
    enum Level { TRACE, DEBUG, INFO, WARN, ERROR }

    record Event(int millis, Level level, String thread, String logger, String message) {}

    abstract static class Converter {
        private final int minWidth;
        private final boolean leftAligned;

        Converter(int width) {
            minWidth = Math.abs(width);
            leftAligned = width < 0;
        }

        abstract String convert(Event event);

        void write(Event event, StringBuilder line) {
            String text = convert(event);
            if (!leftAligned) {
                pad(line, minWidth - text.length());
            }
            line.append(text);
            if (leftAligned) {
                pad(line, minWidth - text.length());
            }
        }
    }

    static final class Literal extends Converter {
        private final String text;

        Literal(String text) {
            super(0);
            this.text = text;
        }

        @Override
        String convert(Event event) {
            return text;
        }
    }

    static final class Attribute extends Converter {
        private final char letter;

        Attribute(char letter, int width) {
            super(width);
            this.letter = letter;
        }

        @Override
        String convert(Event event) {
            return switch (letter) {
                case 'r' -> Integer.toString(event.millis());
                case 'p' -> event.level().name();
                case 't' -> event.thread();
                case 'c' -> event.logger();
                case 'm' -> event.message();
                default -> throw new IllegalArgumentException("%" + letter);
            };
        }
    }

    static final class Layout {
        private final Converter[] converters;
        private final Level threshold;

        Layout(String pattern, Level threshold) {
            List<Converter> parsed = new ArrayList<>();
            for (String part : pattern.split("(?=%)|(?<=[a-z])")) {
                int last = part.length() - 1;
                int width = part.startsWith("%") && last > 1 ? Integer.parseInt(part, 1, last, 10) : 0;
                parsed.add(part.startsWith("%") ? new Attribute(part.charAt(last), width) : new Literal(part));
            }
            converters = parsed.toArray(new Converter[0]);
            this.threshold = threshold;
        }

        void format(Event event, StringBuilder line) {
            if (event.level().compareTo(threshold) >= 0) {
                for (Converter converter : converters) {
                    converter.write(event, line);
                }
            }
        }
    }

    private static final Layout LAYOUT = new Layout("%8r [%t] %-5p %c - %m\n", Level.DEBUG);

    private final Event[] events = events();

    @Override
    public long getAsLong() {
        long checksum = 0;
        StringBuilder line = new StringBuilder();
        for (Event event : events) {
            line.setLength(0);
            LAYOUT.format(event, line);
            checksum = checksum * 31 + digest(line);
        }
        return checksum;
    }

    static void pad(StringBuilder line, int count) {
        for (int i = 0; i < count; i++) {
            line.append(' ');
        }
    }

    static int digest(StringBuilder line) {
        return line.isEmpty() ? 0 : line.length() + line.charAt(line.length() / 3);
    }

    static Event[] events() {
        Random random = new Random(61);
        String[] threads = {"main", "worker-1", "worker-2", "scheduler"};
        String[] loggers = {"shop.Cart", "shop.billing.Invoices", "db.Pool", "http.Server"};
        String[] messages = {"started", "connection returned to the pool", "request took too long", "cache miss"};
        Event[] events = new Event[20_000 * Integer.getInteger("scale", 1)];
        for (int i = 0; i < events.length; i++) {
            Level level = Level.values()[random.nextInt(5)];
            events[i] = new Event(i * 7, level, threads[random.nextInt(4)], loggers[random.nextInt(4)], messages[random.nextInt(4)]);
        }
        return events;
    }
}
