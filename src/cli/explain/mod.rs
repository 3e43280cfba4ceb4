//! `usher explain`: for each rule, the chain that decided what it did with a resource.
//!
//! Verdicts come from the engine, and the reasons from its matcher and the notes that it leaves.

mod chain;
mod cluster;
mod evidence;
mod misses;
mod narrate;
mod text;
mod webhook;
mod written;

use std::cell::RefCell;
use std::path::PathBuf;

use self::chain::{Explanation, Explanations};
use super::offline::{Evaluated, Inputs, Resources, Runner, Values};
use super::report::Output;
use super::{Error, Exit, Result, terminal};
use crate::cluster::dns_label;
use crate::engine::Status;
use crate::lookups::images::{self, Images};
use crate::lookups::live::{Allowance, Gate};
use crate::policy::{Definition, Operation};

const FILES: &str = "Without a cluster";
const CLUSTER: &str = "Cluster";

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders of policies and exceptions. With --cluster: resources, each a file or KIND/NAME
    #[arg(value_name = "POLICY", required_unless_present = "cluster")]
    operands: Vec<PathBuf>,
    /// Resource files or folders; `-` is standard input
    #[arg(short, long, value_delimiter = ',', value_name = "PATH", required_unless_present = "cluster")]
    resource: Vec<PathBuf>,
    /// Show only this policy
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// Show only the resources of this name
    #[arg(long, value_name = "NAME")]
    object: Option<String>,
    /// For a denied resource, also show the rules that did not deny it
    #[arg(long)]
    all: bool,
    /// CREATE, UPDATE (of the object with itself), DELETE or CONNECT [default: CREATE]
    #[arg(long, value_parser = operation)]
    operation: Option<Operation>,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,

    /// PolicyException files or folders
    #[arg(short, long, value_delimiter = ',', value_name = "PATH", conflicts_with = "cluster", help_heading = FILES)]
    exception: Vec<PathBuf>,
    /// A Values file, which stands in for variables, namespace labels and subresources
    #[arg(short = 'f', long, value_name = "FILE", conflicts_with = "cluster", help_heading = FILES)]
    values_file: Option<PathBuf>,
    /// A UserInfo file: who makes the request, with which roles
    #[arg(short, long, value_name = "FILE", conflicts_with = "cluster", help_heading = FILES)]
    userinfo: Option<PathBuf>,
    /// A Context file: objects and images that policies may look up
    #[arg(long, value_name = "FILE", conflicts_with = "cluster", help_heading = FILES)]
    context_file: Option<PathBuf>,
    /// Look images up in their registries, with the local Docker credentials
    #[arg(long, conflicts_with = "cluster", help_heading = FILES)]
    registry: bool,
    #[command(flatten)]
    images: images::Args,
    /// CustomResourceDefinitions, which give the scope, plural and schema of custom kinds
    #[arg(long, value_delimiter = ',', value_name = "PATH", conflicts_with = "cluster", help_heading = FILES)]
    crd_paths: Vec<PathBuf>,
    /// The parameters of admission policies
    #[arg(long, value_delimiter = ',', value_name = "PATH", conflicts_with = "cluster", help_heading = FILES)]
    parameter_resource: Vec<PathBuf>,

    /// Take the policies, settings and webhooks of an installation
    #[arg(short, long, help_heading = CLUSTER)]
    cluster: bool,
    /// The namespace of the resource [default: the kubeconfig's]
    #[arg(short, long, alias = "resource-namespace", value_name = "NS", requires = "cluster", help_heading = CLUSTER)]
    namespace: Option<String>,
    /// The user who makes the request [default: you]
    #[arg(long = "as", value_name = "USER", requires = "cluster", help_heading = CLUSTER)]
    user: Option<String>,
    /// That user's groups
    #[arg(long = "as-group", value_name = "GROUP", requires = "user", help_heading = CLUSTER)]
    groups: Vec<String>,
    /// As for `usher serve` [default: what the Deployment says]
    #[arg(long, value_name = "NS", requires = "cluster", help_heading = CLUSTER)]
    exception_namespace: Option<String>,
    /// As for `usher serve` [default: what the Deployment says]
    #[arg(long, requires = "cluster", help_heading = CLUSTER)]
    tenant_exceptions: bool,
    /// Let policies call this host, address or range although it is local or cloud metadata
    #[arg(long, value_name = "HOST|CIDR", value_delimiter = ',', help_heading = CLUSTER)]
    allow_egress: Vec<Allowance>,
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the Pod's service account]
    #[arg(long, env = "USHER_KUBECONFIG", value_name = "FILE", help_heading = CLUSTER)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, env = "USHER_CONTEXT", value_name = "NAME", help_heading = CLUSTER)]
    context: Option<String>,
    /// The installation's name
    #[arg(long, env = "USHER_NAME", default_value = "usher", value_parser = dns_label, help_heading = CLUSTER)]
    name: String,
    /// The installation's namespace
    #[arg(long, env = "USHER_NAMESPACE", default_value = "usher", value_name = "NS", value_parser = dns_label)]
    #[arg(help_heading = CLUSTER)]
    usher_namespace: String,
}

pub fn run(args: Args) -> Result<Exit> {
    let (mut resources, unread) =
        if args.cluster { cluster::explain(&args)? } else { (explain_files(&args)?, Vec::new()) };
    resources.retain(|it| args.object.as_ref().is_none_or(|name| *name == it.name));
    if resources.is_empty() {
        let named = args.object.as_ref().map(|name| format!(" called {name:?}")).unwrap_or_default();
        return Err(Error::new(format_args!("there is no resource{named} to explain")));
    }
    if let Some(name) = &args.policy {
        for resource in &mut resources {
            resource.rules.retain(|it| it.policy == *name || it.policy.rsplit('/').next() == Some(name));
        }
        if resources.iter().all(|it| it.rules.is_empty()) {
            return Err(Error::new(format_args!("no policy called {name:?} is in force")));
        }
    }
    args.output.print(&Explanations { resources, unread, shows_all: args.all || args.policy.is_some() })?;
    Ok(Exit::SUCCESS)
}

/// Evaluates exactly as `apply` does.
fn explain_files(args: &Args) -> Result<Vec<Explanation>> {
    let mut resources = Resources::read(&args.resource).complete()?;
    let mut runner = Runner::load(inputs(args)?, &mut resources)?;
    let images = Images::new(&args.images, Gate::allowing(args.allow_egress.clone()), None, args.registry);
    runner.use_registries(images.map_err(Error::new)?, args.registry);
    runner.warnings().iter().for_each(terminal::diagnostic);
    let read = |json| Definition::from_json(json, &mut Vec::new()).ok();
    let definitions: Vec<_> = runner.policies().iter().map(|it| (&it.json["kind"], read(&it.json))).collect();
    let mut explanations = Vec::new();
    for resource in &resources {
        let chains = RefCell::new(Vec::new());
        let observer = |seen: &Evaluated<'_>| {
            let (kind, own) = (&seen.policy.kind, &seen.policy.metadata);
            let mut of_kind =
                definitions.iter().filter(|(it, _)| *it == kind).filter_map(|(_, it)| it.as_ref());
            let is_it = |it: &&Definition| {
                (&it.metadata().namespace, &it.metadata().name) == (&own.namespace, &own.name)
            };
            let definition = of_kind.find(is_it);
            chains.borrow_mut().extend(narrate::chains(seen, definition, &[]));
        };
        let evaluation = runner.evaluate(resource, None, Some(&observer));
        // A policy that could not be run at all has an error, and no chain.
        let mut unnamed =
            evaluation.rules().filter(|(_, it)| it.name().is_empty() && it.status == Status::Error);
        let chains = chains.into_inner();
        if let Some((response, error)) =
            unnamed.find(|(_, it)| chains.iter().all(|chain| chain.message != it.message))
        {
            return Err(Error::new(format_args!("{}: {}", response.policy.key(), error.message)));
        }
        explanations.push(Explanation::new(&resource.json, chains));
    }
    Ok(explanations)
}

fn inputs(args: &Args) -> Result<Inputs> {
    let mut values = args.values_file.as_deref().map(Values::read).transpose()?.unwrap_or_default();
    values
        .assignments
        .extend(args.operation.map(|it| ("request.operation".to_owned(), it.as_str().to_owned())));
    Ok(Inputs {
        policies: [&args.operands[..], &args.exception].concat(),
        values,
        userinfo: args.userinfo.clone(),
        contexts: args.context_file.iter().cloned().collect(),
        existing: args.parameter_resource.clone(),
        crds: args.crd_paths.clone(),
        ..Inputs::without_cluster()
    })
}

fn operation(text: &str) -> Result<Operation, &'static str> {
    Operation::parse(&text.to_uppercase()).ok_or("expected CREATE, UPDATE, DELETE or CONNECT")
}
