//! `usher exceptions`: when each exception was last used, and when it expires.

use std::io::{self, Write};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::report::{Output, Report, listed};
use super::survey::{objects, served, unreachable};
use super::table::Table;
use super::terminal::{self, Palette};
use super::{Error, Exit, Result};
use crate::cluster::exception_use::{ExceptionStatus, PRECISION};
use crate::cluster::kinds::{KINDS, Role};
use crate::engine::Compiled;
use crate::kube::{Api, Discovery, key_of};
use crate::policy::Loaded;
use crate::text::ttl;
use crate::value::Value;

#[derive(clap::Args)]
pub struct Args {
    /// Only those that were not used for this long, such as 30d. Without a time, those that were never used
    #[arg(long, value_name = "TIME", num_args = 0..=1, value_parser = lifetime)]
    unused: Option<Option<SignedDuration>>,
    /// Only those in this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
    /// The kubeconfig file
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

#[derive(Serialize)]
struct Exceptions {
    exceptions: Vec<Exception>,
}

#[derive(Serialize)]
struct Exception {
    group: &'static str,
    namespace: String,
    name: String,
    policies: Vec<String>,
    #[serde(flatten)]
    status: ExceptionStatus,
    /// The expiry of one that does not compile is unknown.
    #[serde(skip)]
    is_broken: bool,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: &Args) -> Result<Exit> {
    let api = Api::connect(args.kubeconfig.as_deref(), args.context.as_deref()).await?;
    let discovery = Discovery::default().refreshed(&api).await.map_err(unreachable)?;
    let mut exceptions = Vec::new();
    for kind in KINDS.iter().filter(|kind| kind.role == Role::Exception) {
        let Some(resource) = served(kind, &discovery) else { continue };
        let collection = resource.collection().within(args.namespace.as_deref().unwrap_or_default());
        let found = objects(&api, &collection).await;
        let found = found.map_err(|error| Error::new(format_args!("cannot list {collection}: {error}")))?;
        exceptions.extend(found.iter().map(|it| Exception::read(kind.group, it.value())));
    }
    let unobserved = exceptions.iter().filter(|it| it.status.observed_since.is_none()).count();
    if unobserved > 0 {
        terminal::warning(format_args!(
            "the use of {unobserved} exception(s) is unknown: they are new, broken or outside --exception-namespace, or \
             the CRDs are not those of `usher crds`"
        ));
    }
    if let Some(time) = args.unused {
        exceptions.retain(|it| it.is_unused(time, Timestamp::now()));
    }
    exceptions.sort_by(|left, right| (&left.namespace, &left.name).cmp(&(&right.namespace, &right.name)));
    args.output.print(&Exceptions { exceptions })?;
    Ok(Exit::SUCCESS)
}

impl Exception {
    fn read(group: &'static str, object: Value<'_>) -> Self {
        let named = |list, key| {
            object.at(&["spec", list]).items().iter().map(move |it| it.field(key).text().to_owned())
        };
        let (namespace, name) = key_of(object);
        // The status has it too, but only under usher's own CRDs.
        let (expiry_time, is_broken) =
            match Loaded::from_json(object.to_json()).and_then(|it| Compiled::new(&it)) {
                Ok(Compiled::Exception(exception)) => (exception.expiry, false),
                _ => (None, true),
            };
        Self {
            group,
            namespace: namespace.into(),
            name: name.into(),
            policies: named("exceptions", "policyName").chain(named("policyRefs", "name")).collect(),
            status: ExceptionStatus { expiry_time, ..ExceptionStatus::of(object) },
            is_broken,
        }
    }

    /// One that has been observed for less than `time` may have been used before that.
    fn is_unused(&self, time: Option<SignedDuration>, now: Timestamp) -> bool {
        let ExceptionStatus { last_used_time, observed_since, .. } = self.status;
        match (time, last_used_time) {
            // A use that follows the recorded one closely is not written.
            (Some(time), Some(last)) => now.duration_since(last) - PRECISION >= time,
            (Some(time), None) => observed_since.is_some_and(|since| now.duration_since(since) >= time),
            (None, _) => last_used_time.is_none() && observed_since.is_some(),
        }
    }

    fn row(&self) -> Vec<String> {
        let minute = |time: Timestamp| time.strftime("%Y-%m-%d %H:%M UTC").to_string();
        let ExceptionStatus { last_used_time, observed_since, expiry_time } = self.status;
        let unused =
            || observed_since.map_or("unknown".into(), |since| format!("not since {}", minute(since)));
        let used = last_used_time.map_or_else(unused, minute);
        let expires = match expiry_time {
            None if self.is_broken => "unknown (broken)".into(),
            None => "never".into(),
            Some(time) if time <= Timestamp::now() => format!("{} (expired)", minute(time)),
            Some(time) => minute(time),
        };
        vec![self.namespace.clone(), self.name.clone(), listed(&self.policies), used, expires]
    }
}

impl Report for Exceptions {
    fn write_text(&self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        if self.exceptions.is_empty() {
            return writeln!(out, "There is no such exception.");
        }
        let header = vec!["NAMESPACE", "NAME", "POLICIES", "LAST USED", "EXPIRES"];
        Table { header, rows: self.exceptions.iter().map(Exception::row).collect() }.write_boxed(out, palette)
    }
}

fn lifetime(text: &str) -> Result<SignedDuration, &'static str> {
    ttl::lifetime(text).filter(|it| !it.is_negative()).ok_or("expected a time such as 12h or 30d")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Document;

    #[test]
    fn an_exception_is_not_unused_while_a_use_may_be_unwritten() {
        let status = json!({"observedSince": "2030-01-01T00:00:00Z", "lastUsedTime": "2030-01-01T12:00:00Z"});
        let exception =
            Exception::read("kyverno.io", Document::from_json(&json!({"status": status})).value());
        let is_unused =
            |now: &str| exception.is_unused(Some(SignedDuration::from_mins(30)), now.parse().unwrap());
        assert_eq!(["2030-01-01T13:29:00Z", "2030-01-01T13:30:00Z"].map(is_unused), [false, true]);
    }

    #[test]
    fn a_broken_exception_is_not_said_to_last_for_ever() {
        let broken = Document::from_json(&json!({
            "apiVersion": "policies.kyverno.io/v1",
            "kind": "PolicyException",
            "metadata": {"name": "a", "namespace": "shop"},
            "spec": {"policyRefs": [{"name": "p", "kind": "ValidatingPolicy"}], "expiresAt": "tomorrow"},
        }));
        assert_eq!(Exception::read("policies.kyverno.io", broken.value()).row()[4], "unknown (broken)");
    }
}
