import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.LongSupplier;

/** Counts the faults of parsed JSON documents against a schema that a builder made. Root: a static final. */
public final class DocumentSchema implements LongSupplier {
    abstract static class Schema {
        private final Class<?> type;

        Schema(Class<?> type) {
            this.type = type;
        }

        final int faults(Object value) {
            return type.isInstance(value) ? faultsWithin(value) : 1;
        }

        abstract int faultsWithin(Object value);
    }

    static final class Whole extends Schema {
        private final Integer minimum;
        private final Integer maximum;

        /** A bound may be null. */
        Whole(Integer minimum, Integer maximum) {
            super(Integer.class);
            this.minimum = minimum;
            this.maximum = maximum;
        }

        @Override
        int faultsWithin(Object value) {
            int number = (Integer) value;
            return minimum != null && number < minimum || maximum != null && number > maximum ? 1 : 0;
        }
    }

    static final class Text extends Schema {
        private final int maxLength;
        private final Set<String> choices;

        Text(int maxLength, String... choices) {
            super(String.class);
            this.maxLength = maxLength;
            this.choices = Set.of(choices);
        }

        @Override
        int faultsWithin(Object value) {
            return ((String) value).length() > maxLength || !choices.isEmpty() && !choices.contains(value) ? 1 : 0;
        }
    }

    static final class ListOf extends Schema {
        private final Schema item;

        ListOf(Schema item) {
            super(List.class);
            this.item = item;
        }

        @Override
        int faultsWithin(Object value) {
            int faults = 0;
            for (Object element : (List<?>) value) {
                faults += item.faults(element);
            }
            return faults;
        }
    }

    static final class Struct extends Schema {
        private final Map<String, Schema> properties;
        private final Set<String> required;

        Struct(Builder builder, String... required) {
            super(Map.class);
            properties = Collections.unmodifiableMap(new LinkedHashMap<>(builder.properties));
            this.required = Set.of(required);
        }

        @Override
        int faultsWithin(Object value) {
            int faults = 0;
            for (Map.Entry<String, Schema> property : properties.entrySet()) {
                Object member = ((Map<?, ?>) value).get(property.getKey());
                if (member != null) {
                    faults += property.getValue().faults(member);
                } else if (required.contains(property.getKey())) {
                    faults++;
                }
            }
            return faults;
        }
    }

    static final class Builder {
        private final Map<String, Schema> properties = new LinkedHashMap<>();

        Builder with(String name, Schema schema) {
            properties.put(name, schema);
            return this;
        }

        Schema requiring(String... names) {
            return new Struct(this, names);
        }
    }

    private static final Schema BOOKING = new Builder()
            .with("id", new Whole(1, null))
            .with("cabin", new Text(10, "economy", "business", "first"))
            .with("note", new Text(12))
            .with("travellers", new ListOf(new Builder().with("name", new Text(8)).with("age", new Whole(0, 120)).requiring("name")))
            .requiring("id", "cabin");

    private final List<Map<String, Object>> bookings = bookings();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (Object booking : bookings) {
            checksum = checksum * 31 + BOOKING.faults(booking);
        }
        return checksum;
    }

    static List<Map<String, Object>> bookings() {
        Random random = new Random(67);
        String[] cabins = {"economy", "economy", "economy", "business", "first", "cargo"};
        List<Map<String, Object>> bookings = new ArrayList<>();
        for (int i = 0; i < 8_000 * Integer.getInteger("scale", 1); i++) {
            List<Object> travellers = new ArrayList<>();
            for (int count = 1 + random.nextInt(2); count > 0; count--) {
                travellers.add(new HashMap<>(Map.of(i % 50 == 0 ? "alias" : "name", "n" + i, "age", random.nextInt(125))));
            }
            Map<String, Object> booking = new HashMap<>(Map.of("cabin", cabins[random.nextInt(6)], "travellers", travellers));
            booking.put(i % 40 == 0 ? "note" : "id", i % 90 == 0 ? "unknown" : (Object) i);
            bookings.add(booking);
        }
        return bookings;
    }
}
