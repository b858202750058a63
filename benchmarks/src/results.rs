//! What was measured, as JSON and as a Markdown table.

use std::fmt;

use anyhow::{Result, ensure};
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

use crate::measure::Timing;

#[derive(Serialize)]
pub struct Results {
    timing: Timing,
    pub columns: Vec<&'static str>,
    pub benchmarks: Vec<Row>,
    /// Of the last column, over each of the others.
    speed_ups: Vec<SpeedUp>,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub cells: Vec<Cell>,
}

/// One benchmark in one column, in milliseconds.
#[derive(Serialize)]
pub struct Cell {
    pub median: f64,
    pub least: f64,
    pub most: f64,
    /// One for each process, in the order in which they ran.
    samples: Vec<f64>,
    /// Whether every process gave the right result.
    agrees: bool,
}

#[derive(Serialize)]
struct SpeedUp {
    over: &'static str,
    geometric_mean: f64,
    worst: f64,
}

pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

impl Cell {
    pub fn new(samples: Vec<f64>, agrees: bool) -> Self {
        let mut sorted = samples.clone();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        let median = sorted[last / 2].midpoint(sorted[last.div_ceil(2)]);
        Self { median, least: sorted[0], most: sorted[last], samples, agrees }
    }
}

impl Results {
    pub fn new(timing: Timing, columns: Vec<&'static str>, benchmarks: Vec<Row>) -> Self {
        let subject = columns.len() - 1;
        let speed_up = |peer: usize| {
            let ratios = benchmarks.iter().map(|row| row.cells[peer].median / row.cells[subject].median);
            let worst = ratios.clone().fold(f64::INFINITY, f64::min);
            SpeedUp { over: columns[peer], geometric_mean: geometric_mean(ratios), worst }
        };
        Self { timing, speed_ups: (0..subject).map(speed_up).collect(), columns, benchmarks }
    }

    /// Fails if any process gave another result than the first.
    pub fn check_agreement(&self) -> Result<()> {
        let mut faults = Vec::new();
        for row in &self.benchmarks {
            let wrong = self.columns.iter().zip(&row.cells).filter(|(_, cell)| !cell.agrees);
            faults.extend(wrong.map(|(column, _)| format!("\n  {} on {column}", row.name)));
        }
        ensure!(faults.is_empty(), "these gave another result than the first run on HotSpot:{}", faults.concat());
        Ok(())
    }
}

impl fmt::Display for Cell {
    /// The median to three digits, and half of the range as a share of it.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.*}", (2.0 - self.median.log10().floor()).clamp(0.0, 6.0) as usize, self.median)?;
        if self.samples.len() > 1 {
            write!(f, " ±{:.0}%", 50.0 * (self.most - self.least) / self.median)?;
        }
        f.write_str(if self.agrees { "" } else { " (wrong)" })
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut table = Table::new();
        table.load_style(presets::ASCII_MARKDOWN).set_header(["Milliseconds"].iter().chain(&self.columns));
        for row in &self.benchmarks {
            table.add_row([row.name.replace('|', "\\|")].into_iter().chain(row.cells.iter().map(Cell::to_string)));
        }
        table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        writeln!(f, "{table}\n")?;
        let subject = self.columns[self.speed_ups.len()];
        self.speed_ups.iter().try_for_each(|SpeedUp { over, geometric_mean, worst }| {
            writeln!(f, "- {subject} over {over}: {geometric_mean:.2}x geometric mean, {worst:.2}x at worst")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_shows_its_median_and_spread() {
        assert_eq!(Cell::new(vec![2.2, 1.8, 2.0], true).to_string(), "2.00 ±10%");
        assert_eq!(Cell::new(vec![0.01, 0.03], true).to_string(), "0.0200 ±50%");
        assert_eq!(Cell::new(vec![1234.4], false).to_string(), "1234 (wrong)");
    }
}
