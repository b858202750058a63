package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class SettingsTest {
    @Test
    void aGivenValueReplacesTheDefault() {
        assertEquals(25, Settings.parse("{\"maxItems\": 25}").maxItems());
    }
}
