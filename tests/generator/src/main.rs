//! The generator's command line.

use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use rjvm_generator::mutation::{self, driver::Batch};
use rjvm_generator::{compare::Programs, source};

const USAGE: &str = "usage: rjvm-generator SEED                            print a program
       rjvm-generator FIRST COUNT JDK JVM [OPTION...]   compare a JVM's results with those of the JDK's own
       rjvm-generator FIRST COUNT JDK                   only compute the JDK's results, which are kept
       rjvm-generator mutation SEED                   print a program that writes final fields
       rjvm-generator mutation FIRST AMOUNT JDK JVM [OPTION...]
                                                      run a count of those, or for a time such as 10min";

/// How many mutation programs share one javac, when a count is given and when a time is.
const BATCH_FOR_COUNT: u64 = 500;
const BATCH_FOR_TIME: u64 = 100;

/// How many of the other programs share one javac and one VM.
const BATCH: u64 = 250;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn number(text: &str) -> Result<u64, String> {
    text.parse::<u32>().map(u64::from).map_err(|_| format!("`{text}` is not a number\n{USAGE}"))
}

fn mutate(first: u64, amount: &str, jdk: &str, jvm: &str, options: &[&str]) -> Result<(), Box<dyn Error>> {
    let (end, size, time) = match (number(amount), humantime::parse_duration(amount)) {
        (Ok(count), _) => (first + count, BATCH_FOR_COUNT, Duration::MAX),
        (_, Ok(time)) => (u64::MAX, BATCH_FOR_TIME, time),
        _ => return Err(format!("`{amount}` is neither a count nor a time\n{USAGE}").into()),
    };
    let (start, mut next, mut failures) = (Instant::now(), first, 0);
    while next < end && start.elapsed() < time {
        let (seeds, folder) = (next..end.min(next + size), tempfile::tempdir()?);
        next = seeds.end;
        for failure in Batch::build(jdk.as_ref(), folder.path(), seeds)?.run(&|| Command::new(jvm), options)? {
            let file = failure.save("target/generated/failures".as_ref())?;
            println!("seed {} ({}): {}", failure.seed, file.display(), failure.reason);
            failures += 1;
        }
        println!("{} programs, {failures} failed, {} s", next - first, start.elapsed().as_secs());
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} of {} programs failed", next - first).into()) }
}

fn compare(first: u64, count: u64, jdk: &str, subject: Option<(&str, &[&str])>) -> Result<(), Box<dyn Error>> {
    let (start, end, mut failures) = (Instant::now(), first + count, 0);
    for seeds in (first..end).step_by(BATCH as usize).map(|next| next..end.min(next + BATCH)) {
        let programs = Programs::prepare(jdk.as_ref(), Path::new("target/generated"), seeds.clone())?;
        for (seed, reason) in subject.map_or(Ok(Vec::new()), |(jvm, options)| programs.compare(jvm, options))? {
            println!("seed {seed} (in {}): {reason}", programs.folder.display());
            failures += 1;
        }
        println!("{} programs, {failures} failed, {} s", seeds.end - first, start.elapsed().as_secs());
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} of {count} programs differ").into()) }
}

fn run(arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    match arguments {
        ["mutation", seed] => print!("{}", mutation::source(number(seed)?)),
        ["mutation", first, amount, jdk, jvm, options @ ..] => mutate(number(first)?, amount, jdk, jvm, options)?,
        [seed] => print!("{}", source(number(seed)?)),
        [first, count, jdk] => compare(number(first)?, number(count)?, jdk, None)?,
        [first, count, jdk, jvm, options @ ..] => compare(number(first)?, number(count)?, jdk, Some((jvm, options)))?,
        _ => return Err(USAGE.into()),
    }
    Ok(())
}
