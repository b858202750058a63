import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;

/** {@link DocumentSchema} with the checks that a schema compiler would generate. */
public final class DocumentSchemaIdeal implements LongSupplier {
    private final List<Map<String, Object>> bookings = DocumentSchema.bookings();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (Object booking : bookings) {
            checksum = checksum * 31 + (booking instanceof Map<?, ?> map ? bookingFaults(map) : 1);
        }
        return checksum;
    }

    private static int bookingFaults(Map<?, ?> booking) {
        int faults = booking.get("id") instanceof Integer id && id >= 1 ? 0 : 1;
        if (!(booking.get("cabin") instanceof String cabin && (cabin.equals("economy") || cabin.equals("business") || cabin.equals("first")))) {
            faults++;
        }
        Object note = booking.get("note");
        if (note != null && !(note instanceof String text && text.length() <= 12)) {
            faults++;
        }
        Object travellers = booking.get("travellers");
        if (travellers instanceof List<?> list) {
            for (Object traveller : list) {
                faults += traveller instanceof Map<?, ?> map ? travellerFaults(map) : 1;
            }
        } else if (travellers != null) {
            faults++;
        }
        return faults;
    }

    private static int travellerFaults(Map<?, ?> traveller) {
        int faults = traveller.get("name") instanceof String name && name.length() <= 8 ? 0 : 1;
        Object age = traveller.get("age");
        return age == null || age instanceof Integer years && years >= 0 && years <= 120 ? faults : faults + 1;
    }
}
