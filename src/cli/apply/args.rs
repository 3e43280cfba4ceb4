//! The flags of `usher apply`, which are those of `kyverno apply`.

use std::path::PathBuf;

use clap::ArgAction;

use super::format::Format;
use crate::cli::go_flags::Logging;
use crate::cli::remote::Git;
use crate::cli::{Error, Result, annotations};
use crate::lookups::images;
use crate::lookups::live::Allowance;
use crate::policy::cel::Mode;
use crate::text::duration;

const INPUT: &str = "Input";
const OUTPUT: &str = "Output";
const EXIT: &str = "Exit code";
const CLUSTER: &str = "Cluster";

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// Policy files, folders or URLs; `-` is standard input
    #[arg(required = true, value_name = "POLICY")]
    pub policies: Vec<PathBuf>,

    /// Resource files or folders; `-` is standard input
    #[arg(short, long, visible_alias = "resources", value_delimiter = ',', value_name = "PATH", help_heading = INPUT)]
    pub resource: Vec<PathBuf>,
    /// PolicyException files or folders
    #[arg(short, long, visible_alias = "exceptions", value_delimiter = ',', value_name = "PATH", help_heading = INPUT)]
    pub exception: Vec<PathBuf>,
    /// Also take exceptions from among the resources
    #[arg(long, alias = "exceptions-with-resources", help_heading = INPUT)]
    pub exceptions_within_resources: bool,
    /// No effect: exceptions among the policies always count
    #[arg(long, help_heading = INPUT)]
    exceptions_within_policies: bool,
    /// CustomResourceDefinitions, which give the scope, plural and schema of custom kinds
    #[arg(long, alias = "crd-path", value_delimiter = ',', value_name = "PATH", help_heading = INPUT)]
    pub crd_paths: Vec<PathBuf>,
    /// A Values file, which stands in for variables, namespace labels and subresources
    #[arg(short = 'f', long, value_name = "FILE", help_heading = INPUT)]
    pub values_file: Option<PathBuf>,
    /// Variables for every policy and resource
    #[arg(short, long, value_delimiter = ',', value_name = "NAME=VALUE", value_parser = assignment, help_heading = INPUT)]
    pub set: Vec<(String, String)>,
    /// A UserInfo file: who makes the request, with which roles
    #[arg(short, long, value_name = "FILE", help_heading = INPUT)]
    pub userinfo: Option<PathBuf>,
    /// A Context file: objects and images that policies may look up
    #[arg(long, value_name = "FILE", help_heading = INPUT)]
    pub context_file: Option<PathBuf>,
    /// The parameters of admission policies
    #[arg(long, value_delimiter = ',', value_name = "PATH", help_heading = INPUT)]
    pub parameter_resource: Vec<PathBuf>,
    /// Existing objects for rules with `targets` to mutate
    #[arg(long, visible_alias = "target-resources", value_delimiter = ',', value_name = "PATH", help_heading = INPUT)]
    pub target_resource: Vec<PathBuf>,
    /// JSON payloads, for policies in JSON mode
    #[arg(long, value_delimiter = ',', value_name = "FILE", help_heading = INPUT)]
    pub json: Vec<PathBuf>,
    /// CheckRequests, for policies in HTTP mode
    #[arg(long, value_delimiter = ',', value_name = "FILE", help_heading = INPUT)]
    pub http_payload: Vec<PathBuf>,
    /// CheckRequests, for policies in Envoy mode
    #[arg(long, value_delimiter = ',', value_name = "FILE", help_heading = INPUT)]
    pub envoy_payload: Vec<PathBuf>,
    /// Look images up in their registries, with the local Docker credentials
    #[arg(long, help_heading = INPUT)]
    pub registry: bool,
    /// Go on past a resource file that cannot be read. The exit code is 1 all the same
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_value_t = true,
        default_missing_value = "true", value_name = "BOOL", help_heading = INPUT)]
    pub continue_on_error: bool,
    /// No effect: a resource that cannot be evaluated gets an `error` result, and the run goes on
    #[arg(long, help_heading = INPUT)]
    continue_on_fail: bool,
    #[command(flatten)]
    pub git: Git,

    /// Print a policy report, alone on standard output
    #[arg(short, long, help_heading = OUTPUT)]
    pub policy_report: bool,
    /// Print a PolicyException for each violation, alone on standard output
    #[arg(long, help_heading = OUTPUT)]
    pub generate_exceptions: bool,
    /// How long generated exceptions last; 0 is for ever
    #[arg(long, default_value = "720h", value_name = "DURATION", value_parser = nanoseconds, help_heading = OUTPUT)]
    pub generated_exception_ttl: i64,
    /// yaml or json for reports and generated exceptions. The others print each violation with its file and line
    #[arg(long, value_enum, default_value_t = OutputFormat::Yaml, value_name = "FORMAT", help_heading = OUTPUT)]
    output_format: OutputFormat,
    /// Print results as a table
    #[arg(short, long, help_heading = OUTPUT)]
    pub table: bool,
    /// Add messages to the table
    #[arg(long, help_heading = OUTPUT)]
    pub detailed_results: bool,
    /// Write mutated resources into this .yaml file or folder
    #[arg(short, long, value_name = "PATH", help_heading = OUTPUT)]
    pub output: Option<PathBuf>,
    /// Print mutated resources alone on standard output, to pipe into kubectl
    #[arg(short = 'i', long, help_heading = OUTPUT)]
    pub stdin: bool,
    /// Print no colour, even on a terminal
    #[arg(long, help_heading = OUTPUT)]
    pub remove_color: bool,
    /// Print how long loading and evaluation took
    #[arg(long, help_heading = OUTPUT)]
    pub show_performance: bool,

    /// Count violations of Audit rules as warnings
    #[arg(long, help_heading = EXIT)]
    pub audit_warn: bool,
    /// The exit code if there are warnings but no failures or errors
    #[arg(long, default_value_t = 0, value_name = "CODE", help_heading = EXIT)]
    pub warn_exit_code: u8,
    /// Also exit with --warn-exit-code if nothing passed
    #[arg(long, help_heading = EXIT)]
    pub warn_no_pass: bool,
    /// Succeed although the files hold no resource
    #[arg(long, help_heading = EXIT)]
    pub allow_empty: bool,

    /// Look things up in the cluster and, without --resource, take the resources from it
    #[arg(short, long, help_heading = CLUSTER)]
    pub cluster: bool,
    /// With --cluster: take only cluster-wide resources
    #[arg(long, help_heading = CLUSTER)]
    pub cluster_wide_resources: bool,
    /// With --cluster: take resources from this namespace only
    #[arg(short, long, help_heading = CLUSTER)]
    pub namespace: Option<String>,
    /// With --cluster: the kubeconfig file
    #[arg(long, value_name = "FILE", help_heading = CLUSTER)]
    pub kubeconfig: Option<PathBuf>,
    /// With --cluster: the kubeconfig context
    #[arg(long, value_name = "NAME", help_heading = CLUSTER)]
    pub context: Option<String>,
    /// With --cluster: objects in one page of a list
    #[arg(long, default_value_t = 100, value_name = "N", help_heading = CLUSTER)]
    pub batch_size: u32,
    /// With --cluster: lists fetched at once
    #[arg(long, default_value_t = 1, value_name = "N", help_heading = CLUSTER)]
    pub concurrent: usize,
    /// Let policies call this host, address or range although it is local or cloud metadata
    #[arg(long, value_name = "HOST|CIDR", value_delimiter = ',', help_heading = CLUSTER)]
    pub allow_egress: Vec<Allowance>,

    #[command(flatten)]
    pub images: images::Args,
    #[command(flatten)]
    logging: Logging,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum OutputFormat {
    Yaml,
    Json,
    Sarif,
    Junit,
    Github,
}

impl Args {
    /// Of reports and generated exceptions.
    pub fn format(&self) -> Format {
        if self.output_format == OutputFormat::Json { Format::Json } else { Format::Yaml }
    }

    pub fn annotation_format(&self) -> Option<annotations::Format> {
        match self.output_format {
            OutputFormat::Yaml | OutputFormat::Json => None,
            OutputFormat::Sarif => Some(annotations::Format::Sarif),
            OutputFormat::Junit => Some(annotations::Format::Junit),
            OutputFormat::Github => Some(annotations::Format::Github),
        }
    }

    pub fn payloads(&self) -> impl Iterator<Item = (&PathBuf, Mode)> {
        let lists =
            [(&self.json, Mode::Json), (&self.http_payload, Mode::Http), (&self.envoy_payload, Mode::Envoy)];
        lists.into_iter().flat_map(|(files, mode)| files.iter().map(move |file| (file, mode)))
    }

    pub fn check(&self) -> Result<()> {
        if !self.cluster && self.resource.is_empty() && self.payloads().next().is_none() {
            return Err(Error::new("resource file(s) or cluster required: name some with --resource"));
        }
        let prints_more = self.policy_report || self.generate_exceptions || self.table || self.stdin;
        if self.annotation_format().is_some() && (prints_more || self.output.is_some()) {
            return Err(Error::new(
                "this --output-format does not go with --policy-report, --generate-exceptions, --table, --stdin or \
                 --output; redirect standard output to save it",
            ));
        }
        let inputs = self.policies.iter().chain(&self.resource).chain(&self.exception);
        if inputs.filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(Error::new("standard input (`-`) can be read only once"));
        }
        Ok(())
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn nanoseconds(text: &str) -> Result<i64, &'static str> {
    duration::parse(text).ok_or("expected a duration such as 720h or 90m")
}
