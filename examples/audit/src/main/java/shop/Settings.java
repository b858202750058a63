package shop;

import com.google.gson.Gson;

/** Settings with defaults. Gson runs the constructor, and then overwrites the final field. */
public final class Settings {
    private final int maxItems;

    private Settings() {
        maxItems = 10;
    }

    public static Settings parse(String json) {
        return new Gson().fromJson(json, Settings.class);
    }

    public int maxItems() {
        return maxItems;
    }
}
