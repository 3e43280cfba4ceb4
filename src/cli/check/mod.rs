//! `usher check`: finds what loads but cannot be meant, without any resource.

mod classic_fields;
mod exceptions;
mod fields;
mod findings;
mod kinds;
mod matching;
mod permissions;
mod resources;

use std::io::Write;
use std::path::PathBuf;

use serde_json::Value as Json;

use self::findings::{Code, Findings, Format, Notes};
use self::kinds::KnownApis;
pub(super) use self::kinds::{BUILT_IN, OBJECT_META};
use super::offline::read_definitions;
use super::survey::{objects, served, unreachable};
use super::{Error, Exit, Result, terminal};
use crate::cluster::kinds::{KINDS, Role};
use crate::engine::Compiled;
use crate::kube::{Api, Discovery};
use crate::lookups::offline::is_definition;
use crate::policy::{Diagnostic, Invalid, Loaded, PolicySet, admission, files};
use crate::value::yaml;

const CLUSTER: &str = "Cluster";

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders of policies and exceptions; `-` is standard input
    #[arg(required = true, value_name = "POLICY")]
    policies: Vec<PathBuf>,
    /// CustomResourceDefinitions, besides those among the policies
    #[arg(long, value_delimiter = ',', value_name = "PATH")]
    crd_paths: Vec<PathBuf>,
    #[arg(short, long, visible_alias = "output-format", value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Print only the ClusterRoles that grant what the policies need beyond a default installation
    #[arg(long, conflicts_with = "output")]
    roles: bool,

    /// Take the kinds and their fields from the cluster, and let exceptions name its policies
    #[arg(short, long, help_heading = CLUSTER)]
    cluster: bool,
    /// The kubeconfig file
    #[arg(long, value_name = "FILE", requires = "cluster", help_heading = CLUSTER)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME", requires = "cluster", help_heading = CLUSTER)]
    context: Option<String>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut findings = Findings::default();
    let needed = check(args, &mut findings).unwrap_or_else(|error| {
        findings.add_error(error);
        Vec::new()
    });
    if args.roles {
        findings.print_errors();
        let mut out = terminal::stdout();
        needed.iter().try_for_each(|role| write!(out, "---\n{}", yaml::to_string(role)))?;
        out.flush()?;
    } else {
        findings.print(args.output)?;
    }
    Ok(Exit::failure_if(findings.is_failure(args.strict)))
}

/// Returns the ClusterRoles that the policies need.
fn check(args: &Args, findings: &mut Findings) -> Result<Vec<Json>> {
    let (set, errors) = PolicySet::gather(&files::read(&args.policies)?);
    if set.items.is_empty() && errors.is_empty() {
        return Err(Diagnostic::error("the files hold no policy").into());
    }
    // An exception's policy may be among those that did not load.
    let is_whole = errors.is_empty();
    errors.into_iter().for_each(|error| findings.add_error(error.into()));
    let (mut apis, stored) =
        if args.cluster { from_cluster(args)? } else { (KnownApis::built_in()?, Vec::new()) };
    let beside_policies = set.others.iter().map(|it| &it.json).filter(|it| is_definition(it));
    read_definitions(&args.crd_paths)?.iter().chain(beside_policies).for_each(|crd| apis.define(crd));

    let (policies, mut needed) = (Vec::from_iter(set.items.iter().chain(&stored)), Vec::new());
    for item in &set.items {
        let mut notes = Notes::on(item);
        match Compiled::compile(item) {
            Ok(Compiled::Exception(exception)) => exceptions::expiry(&exception, &mut notes),
            Ok(Compiled::Policy(_)) => needed.extend(permissions::check(item, &apis, &mut notes)),
            Ok(Compiled::Part(_)) => {}
            Err(invalid) => notes.error(Code::Invalid, invalid),
        }
        if let Err(refusal) = admission::review(&item.json, None) {
            notes.error(Code::Invalid, Invalid::new(format_args!("a cluster refuses it: {refusal}")));
        }
        resources::check(item, &apis, &mut notes);
        matching::check(item, &apis, &mut notes);
        fields::check(item, &apis, &mut notes);
        if is_whole {
            exceptions::check(item, &policies, &mut notes);
        }
        findings.add(notes);
    }
    Ok(permissions::roles(&needed))
}

/// The cluster's kinds, and its policies.
#[tokio::main(flavor = "current_thread")]
async fn from_cluster(args: &Args) -> Result<(KnownApis, Vec<Loaded>)> {
    let api = Api::connect(args.kubeconfig.as_deref(), args.context.as_deref()).await?;
    let discovery = Discovery::default().refreshed(&api).await.map_err(unreachable)?;
    let mut stored = Vec::new();
    let of_policies = KINDS.iter().filter(|kind| kind.role == Role::Policy);
    for collection in of_policies.filter_map(|kind| Some(served(kind, &discovery)?.collection())) {
        match objects(&api, &collection).await {
            Ok(found) => {
                stored.extend(found.iter().filter_map(|it| Loaded::from_json(it.value().to_json()).ok()))
            }
            Err(error) if error.is_forbidden() => {
                terminal::warning(format_args!("you may not list {collection}"))
            }
            Err(error) => return Err(Error::new(format_args!("cannot list {collection}: {error}"))),
        }
    }
    let apis = KnownApis::of_cluster(&api, discovery).await;
    Ok((
        apis.map_err(|error| Error::new(format_args!("cannot read the cluster's schemas: {error}")))?,
        stored,
    ))
}
