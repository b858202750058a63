//! Seeded multi-threaded programs that write the final fields of an object graph, and check every read of it.
//!
//! A program runs in rounds. In each, one or two threads write places that do not overlap, while the others read. The
//! end of a round is a volatile write, so a reader that has seen it must read at least what that round left. The
//! generator works out those values from its own model of the graph, and no other JVM is needed to judge a run.

pub mod driver;
mod graph;
mod routes;

use std::fmt::Write;

use self::graph::{Graph, Place};
use crate::random::Random;

/// The ways in which a reader passes the time between two reads. `AFTER` stands for the second.
const WAITS: &[&str] = &[
    "r.arrive(n);\n        for (int turn = 0; r.spins(n, turn) || turn == 0; turn++) { AFTER }\n        AFTER",
    "r.waitOnMonitor(n);\n        AFTER",
    "r.park(n);\n        AFTER",
    "r.sleepInNativeCode(n);\n        AFTER",
    "try { r.waitAndThrow(n); } catch (Rounds.Unwind unwind) { AFTER }",
    "int[] held = {n};\n        synchronized (held) { r.park(held[0]); AFTER }",
];

/// The name of the main class of a seed's program.
pub fn class_name(seed: u64) -> String {
    format!("Mutation{seed}")
}

/// The source of a seed's program.
pub fn source(seed: u64) -> String {
    let random = Random::new(seed);
    let graph = Graph::new(&random);
    let mut program = Program { random: &random, graph: &graph, methods: String::new(), probes: Vec::new() };
    let mut actors = vec![String::new(); 2 + random.below(3)];
    let rounds: Vec<_> = (0..3 + random.below(4)).map(|_| targets(&random, &graph, actors.len())).collect();
    let written = rounds.concat();
    let readers: Vec<_> = (0..2 + random.below(2)).map(|index| program.reader(index, &written)).collect();
    for (round, places) in (1..).zip(&rounds) {
        let (first, count) = (random.below(actors.len()), actors.len());
        // Writers wait until each reader is in the middle of its method, or else race with the readers' compilations.
        let is_race = random.one_in(3);
        for turn in 0..count {
            let (id, begin) = (format!("{round}_{turn}"), format!("r.begin({round})"));
            let reader = &readers[random.below(readers.len())];
            let cue = match is_race {
                true => format!("r.race(n, {});", 50 << random.below(6)),
                false => format!("r.meet(n, {});", count - places.len()),
            };
            let call = match places.get(turn) {
                Some(place) => format!("{}(r, {begin})", program.writer(&id, place, &cue, places.len())),
                None if is_race => format!("{reader}(r, r.race({begin}, 0))"),
                None => format!("{reader}(r, {begin})"),
            };
            _ = write!(actors[(first + turn) % count], " {call};");
        }
    }

    let name = class_name(seed);
    let classes: String = graph.classes.iter().enumerate().map(|(index, class)| class.source(index)).collect();
    let sums: Vec<_> = program.probes.iter().map(|place| history(&graph, place, &rounds)).collect();
    let threads: String = actors.iter().map(|_| if random.one_in(4) { 'v' } else { 'p' }).collect();
    let cases: String =
        actors.iter().enumerate().map(|(index, calls)| format!("            case {index}:{calls} break;\n")).collect();
    format!(
        "import java.lang.invoke.*;\nimport java.lang.reflect.Field;\nimport java.util.*;\n\n\
         public class {name} extends Rounds {{\n{classes}\n{}    \
         public {name}() {{ super(\"{threads}\", {}); }}\n\n    \
         protected void act(int thread, Rounds r) throws Throwable {{\n        \
         switch (thread) {{\n{cases}        }}\n    }}\n}}\n",
        program.methods,
        sums.join(", "),
    )
}

/// The places that one round writes. It leaves a thread to read.
fn targets<'g>(random: &Random, graph: &'g Graph, threads: usize) -> Vec<&'g Place> {
    // Places are listed from the leaves up, and most are leaves: the larger of two draws is more often in the middle.
    let any = || &graph.places[random.below(graph.places.len())];
    let first = if random.one_in(2) { any() } else { std::cmp::max_by_key(any(), any(), |place| place.values.len()) };
    let second = Some(any()).filter(|second| threads > 2 && !overlap(first, second));
    std::iter::once(first).chain(second).collect()
}

fn overlap(a: &Place, b: &Place) -> bool {
    a.values.start < b.values.end && b.values.start < a.values.end
}

/// A Java string with the sum of a place's stamps at the start, and after each round.
fn history(graph: &Graph, place: &Place, rounds: &[Vec<&Place>]) -> String {
    let stamp = |value: usize, done: usize| {
        let last = rounds[..done].iter().rposition(|round| round.iter().any(|it| it.values.contains(&value)));
        last.map_or(0, |index| index + 1).min(graph.limits[value])
    };
    let sum = |done| place.values.clone().map(|value| stamp(value, done)).sum::<usize>().to_string();
    format!("\"{}\"", (0..=rounds.len()).map(sum).collect::<Vec<_>>().join(" "))
}

struct Program<'g> {
    random: &'g Random,
    graph: &'g Graph,
    methods: String,
    /// The places whose reads are checked, by their number in the program.
    probes: Vec<&'g Place>,
}

impl<'g> Program<'g> {
    fn probe(&mut self, place: &'g Place) -> usize {
        self.probes.push(place);
        self.probes.len() - 1
    }

    /// Statements that read a place above, below or at one of those that are written, and check the result.
    fn read(&mut self, written: &[&Place]) -> String {
        let target = self.random.pick(written);
        let related: Vec<_> = self.graph.places.iter().filter(|place| overlap(place, target)).collect();
        let place = self.random.pick(&related);
        format!("r.check({}, r.done, {});", self.probe(place), place.probe)
    }

    /// Adds a reader, and gives the name of the method that makes it hot and then lets it wait for a round's end.
    fn reader(&mut self, index: usize, written: &[&Place]) -> String {
        let reads: Vec<_> = (0..2 + self.random.below(2)).map(|_| self.read(written)).collect();
        let wait = self.random.pick(WAITS).replace("AFTER", &reads.join(" "));
        _ = write!(
            self.methods,
            "    static void read{index}(Rounds r, int n) throws Throwable {{\n        {}\n        {wait}\n    }}\n    \
             static void reader{index}(Rounds r, int n) throws Throwable {{\n        \
             for (int i = 0; i < HOT; i++) read{index}(r, 0);\n        read{index}(r, n);\n    }}\n\n",
            reads[0],
        );
        format!("reader{index}")
    }

    /// Adds one of a round's `writers`, which writes after the statement `cue`, and gives the name of its method.
    fn writer(&mut self, id: &str, place: &'g Place, cue: &str, writers: usize) -> String {
        let routes::Write { declaration, parameters: [owner, value], store, rehearsal, arguments } =
            routes::choose(self.random, self.graph, place, &format!("H{id}"));
        let (number, probe) = (self.probe(place), &place.probe);
        let rehearsals = if self.random.one_in(2) { "HOT" } else { "0" };
        let collection = || self.random.pick(&["", "", "", "", "", "", "", " makeGarbage();", " makeGarbage();"]);
        let before = if self.random.one_in(30) { " System.gc();" } else { collection() };
        _ = write!(
            self.methods,
            "    {declaration}\n    \
             static int write{id}(Rounds r, boolean live, {owner} o, {value} v) throws Throwable {{\n        \
             r.check({number}, r.done, {probe});\n        {store}\n        return {probe};\n    }}\n    \
             static void writer{id}(Rounds r, int n) throws Throwable {{\n        \
             for (int i = 0; i < {rehearsals}; i++) write{id}(r, false, {});\n        \
             {cue}{before}\n        \
             r.checkOwn({number}, n, write{id}(r, true, {}));{}\n        \
             r.end(n, {writers});\n    }}\n\n",
            rehearsal.join(", "),
            arguments.join(", "),
            collection(),
        );
        format!("writer{id}")
    }
}

#[cfg(test)]
mod tests {
    use super::source;

    #[test]
    fn a_seed_determines_its_program() {
        assert_eq!(source(7), source(7));
        assert_ne!(source(7).replace("Mutation7", ""), source(8).replace("Mutation8", ""));
    }
}
