// build-time: RegisteredWithJdk$Driver
// build-fails: The initializer of RegisteredWithJdk$Driver registers an instance of RegisteredWithJdk$Driver in java.sql.DriverManager.registeredDrivers
// build-fails: --initialize-at-run-time=RegisteredWithJdk$Driver
import java.sql.*;
import java.util.Properties;
import java.util.logging.Logger;

public class RegisteredWithJdk {
    static class Driver implements java.sql.Driver {
        static {
            try {
                DriverManager.registerDriver(new Driver());
            } catch (SQLException exception) {
                throw new AssertionError(exception);
            }
        }

        public Connection connect(String url, Properties properties) { return null; }
        public boolean acceptsURL(String url) { return false; }
        public DriverPropertyInfo[] getPropertyInfo(String url, Properties properties) { return null; }
        public int getMajorVersion() { return 1; }
        public int getMinorVersion() { return 0; }
        public boolean jdbcCompliant() { return false; }
        public Logger getParentLogger() { return null; }
    }

    public static void main(String[] args) {
        System.out.println(new Driver().getMajorVersion());
    }
}
