import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import java.util.regex.Pattern;

/** Indexes articles and ranks them for queries. Stresses splitting, case mapping, string keys and sorting. */
public final class TextSearch implements LongSupplier {
    private static final Pattern SEPARATORS = Pattern.compile("[\\s,.]+");
    private static final String[] SYLLABLES = {"ka", "Lo", "mi", "ne", "Su", "tor", "va", "ze", "ré", "ing", "s"};

    record Posting(int article, int count) {}

    private final List<String> articles = new ArrayList<>();
    private final List<String> queries = new ArrayList<>();

    public TextSearch() {
        Random random = new Random(72);
        for (int i = 0; i < 150 * Integer.getInteger("scale", 1); i++) {
            articles.add(words(random, 40 + random.nextInt(80)));
        }
        for (int i = 0; i < 40; i++) {
            queries.add(words(random, 3));
        }
    }

    private static String words(Random random, int count) {
        StringJoiner text = new StringJoiner(" ");
        for (int i = 0; i < count; i++) {
            StringBuilder word = new StringBuilder();
            random.ints(1 + random.nextInt(3), 0, SYLLABLES.length).forEach(syllable -> word.append(SYLLABLES[syllable]));
            text.add(random.nextInt(9) == 0 ? word.append(',') : word);
        }
        return text.toString();
    }

    @Override
    public long getAsLong() {
        Map<String, List<Posting>> index = new TreeMap<>();
        for (int article = 0; article < articles.size(); article++) {
            for (Map.Entry<String, Integer> term : terms(articles.get(article)).entrySet()) {
                index.computeIfAbsent(term.getKey(), key -> new ArrayList<>()).add(new Posting(article, term.getValue()));
            }
        }
        long checksum = index.size();
        for (String query : queries) {
            checksum = checksum * 31 + search(index, query).hashCode();
        }
        return checksum;
    }

    private static Map<String, Integer> terms(String text) {
        Map<String, Integer> counts = new HashMap<>();
        for (String word : SEPARATORS.split(text.toLowerCase(Locale.ROOT))) {
            boolean inflected = word.length() > 4 && word.endsWith("ing");
            counts.merge(inflected ? word.substring(0, word.length() - 3) : word.replace('é', 'e'), 1, Integer::sum);
        }
        return counts;
    }

    private List<Integer> search(Map<String, List<Posting>> index, String query) {
        Map<Integer, Double> scores = new HashMap<>();
        for (String term : terms(query).keySet()) {
            List<Posting> postings = index.getOrDefault(term, List.of());
            double rarity = Math.sqrt(articles.size() / (postings.size() + 0.5));
            postings.forEach(posting -> scores.merge(posting.article(), rarity * posting.count() / (posting.count() + 1.2), Double::sum));
        }
        return scores.entrySet().stream()
                .sorted(Map.Entry.<Integer, Double>comparingByValue().reversed().thenComparing(Map.Entry.comparingByKey()))
                .limit(10)
                .map(Map.Entry::getKey)
                .toList();
    }
}
