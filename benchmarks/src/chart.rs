//! The results as an SVG chart: a group of bars for each benchmark, as speeds relative to the first column.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::results::{Results, geometric_mean};

const WIDTH: u32 = 860;
const BAR_HEIGHT: u32 = 10;
/// Pixels for the margins and the axis.
const FRAME_HEIGHT: u32 = 70;
const LEGEND_HEIGHT: u32 = 30;
const FONT: &str = "sans-serif";

/// The colors of the last columns, so that the subject always has the strongest.
const COLORS: [RGBColor; 5] = [
    RGBColor(0xc4, 0xc9, 0xcf),
    RGBColor(0x86, 0x8f, 0x99),
    RGBColor(0x56, 0xa0, 0xd3),
    RGBColor(0xf3, 0xc0, 0x8b),
    RGBColor(0xd5, 0x5e, 0x00),
];

/// A speed, and the range that the processes gave.
struct Bar {
    speed: f64,
    range: [f64; 2],
}

fn groups(results: &Results) -> Vec<(&str, Vec<Bar>)> {
    let mut groups: Vec<(_, Vec<_>)> = Vec::new();
    for row in &results.benchmarks {
        let base = row.cells[0].median;
        let bars = row.cells.iter().map(|it| Bar { speed: base / it.median, range: [base / it.most, base / it.least] });
        groups.push((row.name.as_str(), bars.collect()));
    }
    if groups.len() > 1 {
        let means = (0..results.columns.len()).map(|at| geometric_mean(groups.iter().map(|(_, bars)| bars[at].speed)));
        groups.insert(0, ("Geometric mean", means.map(|speed| Bar { speed, range: [speed; 2] }).collect()));
    }
    groups
}

pub fn draw(results: &Results) -> Result<String> {
    let groups = groups(results);
    // One unit of the vertical axis is a bar, and a gap of one and a half follows each group.
    let pitch = results.columns.len() as f64 + 1.5;
    let height = pitch * groups.len() as f64;
    let fastest = groups.iter().flat_map(|(_, bars)| bars).map(|bar| bar.range[1]).fold(1.0, f64::max);
    let longest_name = groups.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0) as u32;
    let text = |size, side| TextStyle::from((FONT, size).into_font()).pos(Pos::new(side, VPos::Center));

    let mut svg = String::new();
    {
        let size = (WIDTH, LEGEND_HEIGHT + height as u32 * BAR_HEIGHT + FRAME_HEIGHT);
        let canvas = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        canvas.fill(&WHITE)?;
        let (legend, plot) = canvas.split_vertically(LEGEND_HEIGHT);
        let mut legend_end = 20;
        let mut chart = ChartBuilder::on(&plot)
            .margin(12)
            .margin_left((8 * longest_name + 20).min(WIDTH / 2))
            .x_label_area_size(45)
            .build_cartesian_2d(0.0..fastest * 1.08, height..0.0)?;
        chart
            .configure_mesh()
            .disable_y_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style((FONT, 15))
            .x_label_formatter(&|speed| format!("{speed}x"))
            .x_desc(format!("Speed relative to {}. Longer is faster.", results.columns[0]))
            .draw()?;

        for (index, (name, _)) in groups.iter().enumerate() {
            let middle = index as f64 * pitch + results.columns.len() as f64 / 2.0;
            let label = Text::new(name.to_string(), (-8, 0), text(16, HPos::Right));
            chart.draw_series([EmptyElement::at((0.0, middle)) + label])?;
        }
        let colors = &COLORS[COLORS.len() - results.columns.len()..];
        for (column, (title, &color)) in results.columns.iter().zip(colors).enumerate() {
            let top = |index| index as f64 * pitch + column as f64;
            let bars = || groups.iter().enumerate().map(|(index, (_, bars))| (top(index), &bars[column]));
            chart
                .draw_series(bars().map(|(y, bar)| Rectangle::new([(0.0, y), (bar.speed, y + 0.9)], color.filled())))?;
            let swatch = EmptyElement::at((legend_end, 18)) + Rectangle::new([(0, -5), (18, 5)], color.filled());
            legend.draw(&(swatch + Text::new(*title, (24, 0), text(15, HPos::Left))))?;
            legend_end += 40 + 7 * title.len() as i32;
            chart.draw_series(bars().map(|(y, bar)| PathElement::new(bar.range.map(|x| (x, y + 0.45)), BLACK)))?;
            chart.draw_series(bars().map(|(y, bar)| {
                EmptyElement::at((bar.range[1], y + 0.45))
                    + Text::new(format!("{:.1}", bar.speed), (4, 0), text(12, HPos::Left))
            }))?;
        }
        canvas.present()?;
    }
    Ok(svg)
}
