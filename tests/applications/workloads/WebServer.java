package workloads;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** Spring Boot on Tomcat: it starts on a free loopback port, and answers its own requests. */
@SpringBootConfiguration
@EnableAutoConfiguration
@Import(WebServer.Calculator.class)
@RestController
public class WebServer {
    private final Calculator calculator;

    public WebServer(Calculator calculator) {
        this.calculator = calculator;
    }

    /** Spring generates a proxy class for this bean, whose static initializer sets final fields in a helper method. */
    public static class Calculator {
        private final JdbcClient database;

        public Calculator(JdbcClient database) {
            this.database = database;
        }

        @Transactional
        public long computeSquare(int number) {
            if (!TransactionSynchronizationManager.isActualTransactionActive()) {
                throw new IllegalStateException("computeSquare runs outside a transaction");
            }
            return database.sql("select cast(? as bigint) * cast(? as bigint)").params(number, number).query(Long.class).single();
        }
    }

    public record Square(int of, long is) {}

    @GetMapping("/square/{number}")
    public Square square(@PathVariable("number") int number) {
        return new Square(number, calculator.computeSquare(number));
    }

    public static void main(String[] args) throws Exception {
        String[] settings = {
            "--server.address=127.0.0.1", "--server.port=0", "--spring.main.banner-mode=off", "--logging.level.root=off"
        };
        try (ConfigurableApplicationContext context = SpringApplication.run(WebServer.class, settings);
                HttpClient client = HttpClient.newHttpClient()) {
            String base = "http://127.0.0.1:" + context.getEnvironment().getProperty("local.server.port") + "/square/";
            for (int i = 0; i <= Integer.getInteger("lastRequest", 1000); i++) {
                HttpRequest request = HttpRequest.newBuilder(URI.create(base + i)).build();
                HttpResponse<String> response = client.send(request, HttpResponse.BodyHandlers.ofString());
                if (i % 250 == 0) {
                    System.out.println(response.statusCode() + " " + response.body());
                }
            }
        }
    }
}
