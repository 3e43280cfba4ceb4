//! Latency against rate, as SVG.

use std::fmt::{self, Write};

use serde::Serialize;

const LEFT: f64 = 80.0;
const RIGHT: f64 = 620.0;
const TOP: f64 = 40.0;
const BOTTOM: f64 = 340.0;
const COLOURS: [&str; 2] = ["#0b6bcb", "#777777"];

#[derive(Serialize)]
pub struct Curve {
    pub server: &'static str,
    pub points: Vec<Point>,
}

#[derive(Serialize)]
pub struct Point {
    pub rate: f64,
    pub p50_us: f64,
    pub p99_us: f64,
}

/// The rate runs from zero; the latency is logarithmic, in whole powers of ten microseconds.
struct Axes {
    top_rate: f64,
    lowest_power: i32,
    highest_power: i32,
}

impl Axes {
    fn around(curves: &[Curve]) -> Self {
        let points = || curves.iter().flat_map(|curve| &curve.points);
        let lowest = points().map(|point| point.p50_us).fold(f64::MAX, f64::min).max(1.0);
        let highest = points().map(|point| point.p99_us).fold(lowest, f64::max);
        Self {
            top_rate: (points().map(|point| point.rate).fold(1.0, f64::max) / 500.0).ceil() * 500.0,
            lowest_power: lowest.log10().floor() as i32,
            highest_power: highest.log10().floor() as i32 + 1,
        }
    }

    fn x(&self, rate: f64) -> f64 {
        LEFT + (RIGHT - LEFT) * rate / self.top_rate
    }

    fn y(&self, microseconds: f64) -> f64 {
        let above = microseconds.max(1.0).log10() - f64::from(self.lowest_power);
        BOTTOM - (BOTTOM - TOP) * above / f64::from(self.highest_power - self.lowest_power)
    }

    fn draw(&self, svg: &mut String) -> fmt::Result {
        for power in self.lowest_power..=self.highest_power {
            let (y, value) = (self.y(10f64.powi(power)), 10f64.powi(power));
            let label = if power < 3 { format!("{value} µs") } else { format!("{} ms", value / 1e3) };
            writeln!(svg, r##"<path d="M{LEFT} {y:.1}H{RIGHT}" stroke="#dddddd"/>"##)?;
            text(svg, (LEFT - 8.0, y + 4.0), "end", &label)?;
        }
        for rate in (0..=5).map(|step| self.top_rate * f64::from(step) / 5.0) {
            text(svg, (self.x(rate), BOTTOM + 20.0), "middle", &format!("{rate:.0}"))?;
        }
        text(svg, ((LEFT + RIGHT) / 2.0, BOTTOM + 44.0), "middle", "reviews a second")?;
        text(svg, (LEFT, TOP - 18.0), "start", "Latency over HTTPS at a fixed rate, one core")
    }
}

pub fn draw(curves: &[Curve]) -> Result<String, fmt::Error> {
    let mut svg = String::from(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 400" font-family="sans-serif" font-size="13">"#,
    );
    svg.push_str("\n<rect width=\"780\" height=\"400\" fill=\"white\"/>\n");
    let axes = Axes::around(curves);
    axes.draw(&mut svg)?;
    let mut legend = TOP;
    for (curve, colour) in curves.iter().zip(COLOURS) {
        for (name, dashes, median) in [("p99", "none", false), ("p50", "5 4", true)] {
            let style =
                format!(r#"fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}""#);
            let places = curve.points.iter().map(|point| {
                let latency = if median { point.p50_us } else { point.p99_us };
                format!("{:.1},{:.1}", axes.x(point.rate), axes.y(latency))
            });
            writeln!(svg, r#"<polyline points="{}" {style}/>"#, places.collect::<Vec<_>>().join(" "))?;
            writeln!(svg, r#"<path d="M{} {legend}h28" {style}/>"#, RIGHT + 20.0)?;
            text(&mut svg, (RIGHT + 56.0, legend + 4.0), "start", &format!("{} {name}", curve.server))?;
            legend += 22.0;
        }
    }
    Ok(svg + "</svg>\n")
}

fn text(svg: &mut String, (x, y): (f64, f64), anchor: &str, text: &str) -> fmt::Result {
    writeln!(svg, r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
}
