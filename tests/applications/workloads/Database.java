package workloads;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/** H2: four threads move money between accounts in transactions, and roll some of them back. */
public final class Database {
    private static final String URL = "jdbc:h2:mem:bank;LOCK_TIMEOUT=60000";
    private static final int TELLERS = 4;

    private Database() {}

    public static void main(String[] args) throws Exception {
        try (Connection connection = DriverManager.getConnection(URL);
                Statement statement = connection.createStatement();
                ExecutorService pool = Executors.newFixedThreadPool(TELLERS)) {
            statement.execute("create table account(id int primary key, balance decimal(12, 2))");
            statement.execute("insert into account select x, 100 from system_range(0, 99)");
            for (Future<Integer> done : pool.invokeAll(IntStream.range(0, TELLERS).mapToObj(Database::teller).toList())) {
                System.out.println("committed " + done.get());
            }
            ResultSet rows = statement.executeQuery("select id / 20 g, sum(balance) from account group by g order by g");
            while (rows.next()) {
                System.out.println(rows.getInt(1) + " " + rows.getBigDecimal(2));
            }
        }
    }

    private static Callable<Integer> teller(int seed) {
        return () -> {
            Random random = new Random(seed);
            int committed = 0;
            try (Connection connection = DriverManager.getConnection(URL);
                    PreparedStatement update =
                            connection.prepareStatement("update account set balance = balance + ? where id = ?")) {
                connection.setAutoCommit(false);
                for (int i = 0; i < 3000; i++) {
                    // Every transaction locks the lower account first, so none can deadlock.
                    add(update, random.nextInt(50), -1);
                    add(update, random.nextInt(50, 100), 1);
                    if (random.nextInt(7) == 0) {
                        connection.rollback();
                    } else {
                        connection.commit();
                        committed++;
                    }
                }
            }
            return committed;
        };
    }

    private static void add(PreparedStatement update, int account, int amount) throws SQLException {
        update.setInt(1, amount);
        update.setInt(2, account);
        update.executeUpdate();
    }
}
