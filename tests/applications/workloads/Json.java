package workloads;

import com.google.gson.Gson;
import java.util.List;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.json.JsonMapper;

/** Gson and Jackson: round trips through classes with final fields, and an update of an object that hot code reads. */
public final class Json {
    private static final Order TEMPLATE = new Order("template", List.of());

    private Json() {}

    public record Line(int quantity, double price) {}

    public static final class Order {
        public final String customer;
        public final List<Line> lines;

        private Order() {
            this(null, null);
        }

        Order(String customer, List<Line> lines) {
            this.customer = customer;
            this.lines = lines;
        }
    }

    private static long readTemplate() {
        long sum = 0;
        for (int i = 0; i < 100_000; i++) {
            sum += TEMPLATE.customer.length();
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        Gson gson = new Gson();
        ObjectMapper jackson = JsonMapper.builder().enable(MapperFeature.ALLOW_FINAL_FIELDS_AS_MUTATORS).build();
        int hash = 0;
        for (int i = 1; i <= 20_000; i++) {
            Order order = new Order("café " + i, List.of(new Line(i, i / 3.0), new Line(-1, 0.5)));
            Order byJackson = jackson.readValue(gson.toJson(order), Order.class);
            Order byGson = gson.fromJson(jackson.writeValueAsString(byJackson), Order.class);
            hash = 31 * hash + gson.toJson(byGson).hashCode();
            if (i % 5000 == 0) {
                long before = readTemplate();
                jackson.readerForUpdating(TEMPLATE).readValue("{\"customer\": \"" + "x".repeat(i / 1000) + "\"}");
                System.out.println(hash + " " + before + " " + readTemplate());
            }
        }
    }
}
