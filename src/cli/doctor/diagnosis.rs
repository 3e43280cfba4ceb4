//! What `doctor` finds, check by check.

use std::io::{self, Write};

use serde::Serialize;

use crate::cli::report::{Report, one_line};
use crate::cli::terminal::Palette;
use crate::kube::ApiError;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Check {
    Version,
    Crds,
    Settings,
    Ready,
    Kinds,
    Configurations,
    Rules,
    Exact,
    Selectors,
    LockOut,
    Service,
    Endpoints,
    Secret,
    Names,
    Expiry,
    CaBundle,
    Rbac,
    Work,
    Leftovers,
    DryRun,
}

impl Check {
    /// Its name, and what it means to pass.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Version => ("version", "Kubernetes is new enough"),
            Self::Crds => ("crds", "the CRDs are installed"),
            Self::Settings => ("settings", "the ConfigMap can be read"),
            Self::Ready => ("policies-ready", "every policy is valid and ready"),
            Self::Kinds => ("policy-kinds", "the cluster serves every kind that policies name"),
            Self::Configurations => ("webhooks", "the configurations exist and are enabled"),
            Self::Rules => ("webhook-rules", "they bring what the policies match"),
            Self::Exact => ("exact-versions", "no Exact rule misses a served version"),
            Self::Selectors => ("selectors", "they hide nothing that a policy names"),
            Self::LockOut => ("lock-out", "usher and kube-system can start while usher is down"),
            Self::Service => ("service", "the Service exists, with the webhooks' port"),
            Self::Endpoints => ("endpoints", "a ready Pod is behind it"),
            Self::Secret => ("tls-secret", "the certificate's Secret is in usher's namespace"),
            Self::Names => ("tls-names", "the certificate has the name that the API server calls"),
            Self::Expiry => ("tls-expiry", "it is valid, and for more than two weeks"),
            Self::CaBundle => ("ca-bundle", "every webhook trusts it"),
            Self::Rbac => ("rbac", "the ServiceAccount may do what usher does"),
            Self::Work => ("policy-rbac", "and what the policies look up, write, delete and report on"),
            Self::Leftovers => ("leftovers", "no webhook was left behind by usher or Kyverno"),
            Self::DryRun => ("dry-run", "a request went through the API server to usher and back"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Unchecked,
    Warning,
    Fault,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Finding {
    level: Level,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
    /// YAML that the fix says to apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    manifest: Option<String>,
}

impl Finding {
    pub fn fault(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Fault, message: message.into(), fix: Some(fix.into()), manifest: None }
    }

    pub fn warning(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Warning, ..Self::fault(message, fix) }
    }

    pub fn unchecked(reason: impl Into<String>) -> Self {
        Self { level: Level::Unchecked, message: reason.into(), fix: None, manifest: None }
    }

    pub fn with_manifest(self, manifest: String) -> Self {
        Self { manifest: Some(manifest), ..self }
    }
}

#[derive(PartialEq, Serialize)]
struct Line {
    check: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

#[derive(Default, Serialize)]
pub struct Diagnosis {
    findings: Vec<Line>,
}

impl Diagnosis {
    /// With no findings the check has passed.
    pub fn add(&mut self, check: Check, mut findings: Vec<Finding>) {
        let (check, passed) = check.words();
        if findings.is_empty() {
            findings.push(Finding { level: Level::Ok, ..Finding::unchecked(passed) });
        }
        // Many webhooks tend to share one flaw.
        for line in findings.into_iter().map(|finding| Line { check, finding }) {
            if !self.findings.contains(&line) {
                self.findings.push(line);
            }
        }
    }

    /// For a check that needs more from the API server than the user may be allowed to ask.
    pub fn attempt(&mut self, check: Check, findings: Result<Vec<Finding>, ApiError>) {
        self.add(check, findings.unwrap_or_else(|error| vec![Finding::unchecked(error.to_string())]));
    }

    pub fn skip(&mut self, checks: &[Check], reason: &str) {
        checks.iter().for_each(|&check| self.add(check, vec![Finding::unchecked(reason)]));
    }

    pub fn faults(&self, check: Check) -> bool {
        self.at(Level::Fault).any(|line| line.check == check.words().0)
    }

    pub fn is_sound(&self) -> bool {
        self.at(Level::Fault).next().is_none()
    }

    fn at(&self, level: Level) -> impl Iterator<Item = &Line> {
        self.findings.iter().filter(move |line| line.finding.level == level)
    }
}

impl Report for Diagnosis {
    fn write_text(&self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        for Line { check, finding } in &self.findings {
            let level = match finding.level {
                Level::Ok => palette.green("ok       "),
                Level::Unchecked => "unchecked".to_owned(),
                Level::Warning => palette.yellow("warning  "),
                Level::Fault => palette.red("FAULT    "),
            };
            writeln!(out, "{level} {check:14} {}", one_line(&finding.message))?;
            if let Some(fix) = &finding.fix {
                writeln!(out, "{:24} fix: {}", "", one_line(fix))?;
            }
        }
        let [faults, warnings, unchecked] =
            [Level::Fault, Level::Warning, Level::Unchecked].map(|level| self.at(level).count());
        writeln!(out, "\nfaults: {faults}, warnings: {warnings}, unchecked: {unchecked}")?;
        let mut manifests = self.findings.iter().filter_map(|line| line.finding.manifest.as_ref());
        manifests.try_for_each(|manifest| write!(out, "---\n{manifest}"))
    }
}
