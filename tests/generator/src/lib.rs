//! Seeded Java programs whose output must not depend on the JVM, or on which of their methods it has compiled.
//!
//! A program has methods of random arithmetic, loops, array accesses, allocations, handlers and locks. It makes each one
//! hot, then calls it with extreme arguments, and prints checksums of the results and of the heap.
//!
//! The programs of [`mutation`] write final fields instead.

pub mod compare;
mod expression;
pub mod mutation;
mod random;
mod statement;
mod sweep;

const METHODS: usize = 6;
const SWEEPS: usize = 8;

/// The name of the main class of a seed's program.
pub fn class_name(seed: u64) -> String {
    format!("Generated{seed}")
}

/// The source of a seed's program.
pub fn source(seed: u64) -> String {
    let random = random::Random::new(seed);
    let name = class_name(seed);
    let mut methods: Vec<String> = (0..METHODS).map(|index| statement::method(&random, index)).collect();
    let mut calls: String =
        (0..METHODS).map(|index| format!("        drive(\"m{index}\", {name}::m{index});\n")).collect();
    for index in 0..SWEEPS {
        let (method, written) = sweep::method(&random, index);
        methods.push(method);
        calls += &format!("        sweep(\"s{index}\", {name}::s{index}, {written});\n");
    }
    include_str!("template.java")
        .replace("NAME", &name)
        .replace("METHODS", &methods.join("\n"))
        .replace("CALLS", &calls)
}

#[cfg(test)]
mod tests {
    use super::source;

    #[test]
    fn a_seed_determines_its_program() {
        assert_eq!(source(7), source(7));
        assert_ne!(source(7).replace("Generated7", ""), source(8).replace("Generated8", ""));
    }
}
