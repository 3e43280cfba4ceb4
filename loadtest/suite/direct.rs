//! The measures in which the generator calls the webhook itself.

use std::time::Duration;

use super::servers::{Lab, Measured, Placement, Server};
use super::{Measure, Plan, take_turns};
use crate::Result;
use crate::generator::{Load, Pace};
use crate::plot::{Curve, Point};
use crate::report::{Bar, Report, Row, median};

/// The most requests that kube-apiserver has in flight by default.
const API_SERVER_CONCURRENCY: usize = 600;

pub fn measure(plan: &Plan, lab: &Lab, wanted: &dyn Fn(Measure) -> bool, report: &mut Report) -> Result {
    let Some((first, others)) = plan.policies.split_first() else { return Ok(()) };
    if ![Measure::Cpu, Measure::Latency, Measure::Overload].into_iter().any(wanted) {
        return Ok(());
    }
    let (floor, usher) = (lab.floor(Placement::Pinned)?, lab.usher(&first.path, Placement::Pinned)?);
    let pair = Pair { plan, name: first.name, usher: &usher, floor: &floor };
    pair.warm_up()?;
    let top_rate = pair.cpu(Some(Bar::AtMost(2.2)), report)?;
    if wanted(Measure::Cpu) {
        pair.other_loads(report)?;
        for other in others {
            match lab.usher(&other.path, Placement::Pinned) {
                Ok(usher) => {
                    let pair = Pair { name: other.name, usher: &usher, ..pair };
                    pair.warm_up().and_then(|()| pair.cpu(None, report))?;
                }
                Err(error) => report.skip(format!("{}, since {error}", other.name)),
            }
        }
    }
    if wanted(Measure::Latency) {
        pair.latency(top_rate, report)?;
    }
    if wanted(Measure::Overload) {
        pair.overload(top_rate, report)?;
    }
    Ok(())
}

struct Pair<'a> {
    plan: &'a Plan,
    name: &'a str,
    usher: &'a Server<'a>,
    floor: &'a Server<'a>,
}

type Rounds = Vec<(Measured, Measured)>;

impl Pair<'_> {
    fn compare(&self, load: &Load, rounds: usize) -> Result<Rounds> {
        let route = &self.plan.route;
        take_turns(rounds, || self.usher.put_under(load, route), || self.floor.put_under(load, route))
    }

    fn row(&self, measure: &str, unit: &'static str, rounds: &Rounds, figure: fn(&Measured) -> f64) -> Row {
        let rounds = rounds.iter().map(|(usher, baseline)| (figure(usher), figure(baseline)));
        Row::ratio(format!("{}: {measure}", self.name), unit, rounds.collect())
    }

    fn bar(&self, bar: Option<Bar>) -> Option<Bar> {
        bar.filter(|_| self.plan.standard)
    }

    fn warm_up(&self) -> Result {
        self.compare(&self.plan.load(Pace::Closed), 1)?;
        self.plan.check_verdicts(self.name, self.usher)
    }

    /// Returns usher's top rate.
    fn cpu(&self, bar: Option<Bar>, report: &mut Report) -> Result<f64> {
        let rounds = self.compare(&self.plan.load(Pace::Closed), self.plan.rounds)?;
        report.add(self.row("CPU a review ÷ floor", "µs", &rounds, |it| it.cpu_us).with_bar(self.bar(bar)));
        report.add(self.row("top rate on one core ÷ floor", "/s", &rounds, |it| it.summary.good_per_second));
        Ok(median(rounds.iter().map(|(usher, _)| usher.summary.good_per_second)))
    }

    fn other_loads(&self, report: &mut Report) -> Result {
        let closed = || self.plan.load(Pace::Closed);
        let loads = [
            ("HTTP/2", Load { http2: true, ..closed() }),
            ("mixed reviews", Load { reviews: &self.plan.mix, ..closed() }),
            ("bursts with handshakes", Load { connections: 100, ..self.plan.load(Pace::Bursts) }),
        ];
        for (name, load) in loads.iter().filter(|(_, load)| !load.reviews.is_empty()) {
            let rounds = self.compare(load, self.plan.rounds.div_ceil(2))?;
            report.add(self.row(&format!("CPU a review ÷ floor, {name}"), "µs", &rounds, |it| it.cpu_us));
        }
        Ok(())
    }

    fn latency(&self, top_rate: f64, report: &mut Report) -> Result {
        let mut curves =
            [self.usher, self.floor].map(|server| Curve { server: server.name, points: Vec::new() });
        for percent in [10, 30, 50, 70, 90] {
            let rate = top_rate * f64::from(percent) / 100.0;
            let load = self.plan.load(Pace::Open { rate, patience: Duration::MAX });
            let count = if percent == 50 { 2 * self.plan.rounds - 1 } else { self.plan.rounds.div_ceil(2) };
            let rounds = self.compare(&load, count)?;
            if percent == 50 {
                let row = |name, figure| {
                    self.row(&format!("{name} ÷ floor, at half the top rate"), "µs", &rounds, figure)
                };
                report.add(row("p50", |it| it.summary.p50_us));
                report.add(row("p99", |it| it.summary.p99_us).with_bar(self.bar(Some(Bar::AtMost(2.5)))));
            }
            let (usher, floor): (Vec<_>, Vec<_>) = rounds.into_iter().unzip();
            for (curve, rounds) in curves.iter_mut().zip([usher, floor]) {
                let p50_us = median(rounds.iter().map(|it| it.summary.p50_us));
                curve.points.push(Point {
                    rate,
                    p50_us,
                    p99_us: median(rounds.iter().map(|it| it.summary.p99_us)),
                });
            }
        }
        report.curves = curves.into();
        Ok(())
    }

    /// Like the API server, the generator has a bounded number of calls in flight and turns the rest away.
    fn overload(&self, capacity: f64, report: &mut Report) -> Result {
        let offer = |times: f64| {
            let pace = Pace::Open { rate: times * capacity, patience: Duration::from_millis(100) };
            self.usher.put_under(
                &Load { connections: API_SERVER_CONCURRENCY, ..self.plan.load(pace) },
                &self.plan.route,
            )
        };
        let rounds = take_turns(self.plan.rounds, || offer(3.0), || offer(1.0))?;
        let row = self.row("good answers at 3 × capacity ÷ at capacity", "/s", &rounds, |it| {
            it.summary.good_per_second
        });
        report.add(row.with_bar(self.bar(Some(Bar::AtLeast(0.8)))));
        Ok(())
    }
}
