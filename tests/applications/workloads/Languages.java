package workloads;

import clojure.java.api.Clojure;
import groovy.util.Eval;
import javax.script.ScriptEngineManager;
import javax.script.ScriptException;

/** Groovy, Clojure and JavaScript: generated classes, and call sites that are relinked while they are hot. */
public final class Languages {
    private Languages() {}

    public static void main(String[] args) throws ScriptException {
        System.out.println(Eval.me("""
                class Series { def at(n) { n < 2 ? n : at(n - 1) + at(n - 2) } }
                def before = new Series().at(24)
                Series.metaClass.at = { n -> -n }
                [before, new Series().at(24), (1..1000).collect { it * it }.findAll { it % 3 == 0 }.sum()]
                """));
        System.out.println(Clojure.var("clojure.core", "load-string").invoke("""
                (let [sum (reduce + (pmap #(* % %) (range 20000)))
                      counts @(future (into (sorted-map) (frequencies "hello")))]
                  (shutdown-agents)
                  (pr-str sum counts))
                """));
        System.out.println(new ScriptEngineManager().getEngineByName("nashorn").eval("""
                function at(n) { return n < 2 ? n : at(n - 1) + at(n - 2); }
                var table = {};
                for (var i = 0; i < 20000; i++) table['key' + i % 50] = i * 1.5;
                JSON.stringify([at(24), table.key3, 'abc'.replace(/b/, 'x')]);
                """));
    }
}
