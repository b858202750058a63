package workloads;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A suite for JUnit's console launcher. */
class UnitTests {
    @Test
    void parsingFails() {
        assertThrows(NumberFormatException.class, () -> Integer.parseInt("one"));
    }

    @ParameterizedTest
    @CsvSource({"1, a", "3, abc"})
    void lengths(int length, String text) {
        assertEquals(length, text.length());
    }

    @Nested
    class WithFiles {
        @RepeatedTest(3)
        @Timeout(60)
        void readsWhatItWrote(@TempDir Path folder) throws IOException {
            assertEquals("text", Files.readString(Files.writeString(folder.resolve("file"), "text")));
        }
    }
}
