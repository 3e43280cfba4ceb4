//! JUnit's XML, which most CI systems show as test results.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::terminal::markup;
use crate::policy::Position;

pub struct Case<'c> {
    pub suite: &'c str,
    pub class: &'c str,
    pub name: &'c str,
    pub position: Option<&'c Position>,
    pub passed: bool,
    /// One line, which is shown in any case.
    pub reason: &'c str,
    /// Shown for a failure.
    pub details: &'c str,
}

pub fn write(out: &mut dyn Write, cases: &[Case<'_>]) -> io::Result<()> {
    let counts = |cases: &[&Case<'_>]| {
        format!(r#"tests="{}" failures="{}""#, cases.len(), cases.iter().filter(|it| !it.passed).count())
    };
    let mut suites = BTreeMap::<&str, Vec<&Case<'_>>>::new();
    for case in cases {
        suites.entry(case.suite).or_default().push(case);
    }
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, "<testsuites {}>", counts(&Vec::from_iter(cases)))?;
    for (suite, cases) in suites {
        writeln!(out, r#" <testsuite name="{}" {}>"#, markup(suite), counts(&cases))?;
        cases.iter().try_for_each(|case| case.write(out))?;
        writeln!(out, " </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

impl Case<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let [class, name, reason, details] = [self.class, self.name, self.reason, self.details].map(markup);
        let place = self.position.map(|it| format!(r#" file="{}" line="{}""#, markup(&it.file), it.line));
        writeln!(out, r#"  <testcase classname="{class}" name="{name}"{}>"#, place.unwrap_or_default())?;
        if self.passed {
            writeln!(out, "   <system-out>Reason: {reason}</system-out>")?;
        } else {
            writeln!(out, r#"   <failure message="{reason}">{details}</failure>"#)?;
        }
        writeln!(out, "  </testcase>")
    }
}
