import java.util.function.LongSupplier;

/** {@link LogLayout} with the pattern written out. */
public final class LogLayoutIdeal implements LongSupplier {
    private final LogLayout.Event[] events = LogLayout.events();

    @Override
    public long getAsLong() {
        long checksum = 0;
        StringBuilder line = new StringBuilder();
        for (LogLayout.Event event : events) {
            line.setLength(0);
            if (event.level() != LogLayout.Level.TRACE) {
                format(event, line);
            }
            checksum = checksum * 31 + LogLayout.digest(line);
        }
        return checksum;
    }

    private static void format(LogLayout.Event event, StringBuilder line) {
        String millis = Integer.toString(event.millis());
        LogLayout.pad(line, 8 - millis.length());
        String level = event.level().name();
        line.append(millis).append(" [").append(event.thread()).append("] ").append(level);
        LogLayout.pad(line, 5 - level.length());
        line.append(' ').append(event.logger()).append(" - ").append(event.message()).append('\n');
    }
}
