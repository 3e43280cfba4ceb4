//! The flags that say which cluster, which installation in it, and how usher serves it.

use std::path::PathBuf;
use std::time::Duration;

use super::Installation;
use super::kinds::{GATEKEEPER, KINDS, Kind};
use crate::kube::{Api, ConnectError};
use crate::lookups::live::{Allowance, Gate};
use crate::policy::Operation;
use crate::policy::gatekeeper::Webhook;
use crate::text::duration;

pub const GATEKEEPER_NAMESPACE: &str = "gatekeeper-system";
pub const GATEKEEPER_OPERATIONS: &str = "CREATE,UPDATE";

/// Shared by every command that talks to an installation.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct InstallationArgs {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the Pod's service account]
    #[arg(long, env = "USHER_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context
    #[arg(long, env = "USHER_CONTEXT", value_name = "NAME")]
    pub context: Option<String>,

    /// The installation's name, with which the names of its objects start
    #[arg(long, env = "USHER_NAME", default_value = "usher", value_parser = dns_label)]
    pub name: String,

    /// The namespace of the installation's Service, ConfigMaps, Secrets and Lease
    #[arg(short, long, env = "USHER_NAMESPACE", default_value = "usher", value_parser = dns_label)]
    pub namespace: String,
}

impl InstallationArgs {
    pub async fn connect(&self) -> Result<Api, ConnectError> {
        Api::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }

    pub fn installation(&self) -> Installation {
        Installation { name: self.name.clone(), namespace: self.namespace.clone() }
    }
}

#[derive(Clone, Debug, clap::Args)]
#[group(id = "cluster-args")]
#[command(next_help_heading = "Cluster")]
pub struct Args {
    /// Take policies and settings from a cluster, and keep its webhook configurations and certificates
    #[arg(long, env = "USHER_CLUSTER")]
    pub cluster: bool,

    #[command(flatten)]
    pub installation: InstallationArgs,

    /// Which work this replica takes on. Replicas of the role background serve no reviews
    #[arg(long, env = "USHER_ROLE", value_enum, default_value_t)]
    pub role: Role,

    /// Only count and log what the policies would do, also where no Kyverno is in force
    #[arg(long, env = "USHER_SHADOW")]
    pub shadow: bool,

    /// Where the API server reaches usher, in place of the Service NAME-svc
    #[arg(long, env = "USHER_WEBHOOK_URL", value_name = "URL")]
    #[arg(value_parser = https_url, requires = "cluster")]
    pub webhook_url: Option<url::Url>,

    /// The namespace whose PolicyExceptions count, or * for all [default: none do]
    #[arg(long, env = "USHER_EXCEPTION_NAMESPACE", value_name = "NS", requires = "cluster")]
    pub exception_namespace: Option<String>,

    /// Let PolicyExceptions that are not in --exception-namespace count, each only within its own namespace
    #[arg(long, env = "USHER_TENANT_EXCEPTIONS", requires = "exception_namespace")]
    pub tenant_exceptions: bool,

    /// Let the PolicyExceptions of policies.kyverno.io count in every namespace, as in Kyverno 1.19
    #[arg(long, env = "USHER_CEL_EXCEPTIONS_ANYWHERE", requires = "exception_namespace")]
    pub cel_exceptions_anywhere: bool,

    /// Whether a policy on one version of a resource also sees requests made in its other versions
    #[arg(long, env = "USHER_MATCH_POLICY", value_enum, default_value_t, ignore_case = true)]
    pub match_policy: MatchPolicy,

    /// How long the API server waits for a webhook, where no policy says
    #[arg(long, env = "USHER_WEBHOOK_TIMEOUT", value_name = "SECONDS", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=30))]
    pub webhook_timeout: u8,

    /// The CA of --tls-cert, published as caBundle [default: caBundle is left to an injector]
    #[arg(long, env = "USHER_TLS_CA", value_name = "FILE", requires = "cluster", requires = "tls_cert")]
    pub tls_ca: Option<PathBuf>,

    /// Let policies call this host, address or range although it is loopback, link-local or cloud metadata
    #[arg(long, env = "USHER_ALLOW_EGRESS", value_name = "HOST|CIDR", value_delimiter = ',')]
    pub allow_egress: Vec<Allowance>,

    /// Let namespaced policies call services, which reaches whatever usher's Pods can reach
    #[arg(long, env = "USHER_ALLOW_NAMESPACED_HTTP", alias = "allowHTTPInNamespacedPolicies")]
    pub allow_namespaced_http: bool,

    /// Let no policy call this host, address or range, whatever the other flags allow
    #[arg(
        long,
        env = "USHER_HTTP_BLOCKLIST",
        alias = "httpBlocklist",
        value_name = "HOST|CIDR",
        value_delimiter = ','
    )]
    pub http_blocklist: Vec<Allowance>,

    /// Let policies call only these URLs and the paths below them [default: any]
    #[arg(
        long,
        env = "USHER_HTTP_ALLOWLIST",
        alias = "httpAllowlist",
        value_name = "URL",
        value_delimiter = ','
    )]
    #[arg(value_parser = http_url)]
    pub http_allowlist: Vec<url::Url>,

    /// How long a policy's API or service call may take, or 0s for as long as its request has time
    #[arg(long, env = "USHER_API_CALL_TIMEOUT", alias = "apiCallTimeout", value_name = "DURATION")]
    #[arg(default_value = "30s", value_parser = duration::parse_flag)]
    pub api_call_timeout: Duration,

    /// Send the token in this file with policies' calls to services, unless they set Authorization themselves
    #[arg(long, env = "USHER_API_CALL_TOKEN", value_name = "FILE")]
    pub api_call_token: Option<PathBuf>,

    /// Treat every policy as if it had failurePolicy: Ignore
    #[arg(
        long,
        env = "USHER_FORCE_FAILURE_POLICY_IGNORE",
        alias = "forceFailurePolicyIgnore",
        requires = "cluster"
    )]
    pub force_failure_policy_ignore: bool,

    /// Record no Events with these reasons
    #[arg(long, env = "USHER_OMIT_EVENTS", alias = "omitEvents", value_name = "LIST", value_delimiter = ',')]
    #[arg(value_parser = ["PolicyViolation", "PolicyError", "PolicyApplied", "PolicySkipped"])]
    pub omit_events: Vec<String>,

    /// Only this many GlobalContextEntries get their data, the oldest first, or 0 for all
    #[arg(long, env = "USHER_MAX_GLOBAL_CONTEXT_ENTRIES", alias = "maxGlobalContextEntries")]
    #[arg(value_name = "N", default_value_t = 0)]
    pub max_global_context_entries: usize,

    /// Keep Nodes and CertificateSigningRequests from webhooks that fail closed, so that nodes can join without usher
    #[arg(long, env = "USHER_EXCLUDE_BOOTSTRAP_RESOURCES", alias = "excludeBootstrapResources")]
    pub exclude_bootstrap_resources: bool,

    /// The longest answer that a policy's API or service call may get
    #[arg(long, env = "USHER_MAX_API_CALL_RESPONSE_LENGTH", value_name = "BYTES", default_value_t = 16 << 20)]
    pub max_api_call_response_length: usize,

    /// Also run Gatekeeper's templates, constraints and mutators, and create their CRDs
    #[arg(long, env = "USHER_GATEKEEPER", requires = "cluster")]
    pub gatekeeper: bool,
    /// The namespace whose Gatekeeper Config counts
    #[arg(long, env = "USHER_GATEKEEPER_NAMESPACE", value_name = "NS", default_value = GATEKEEPER_NAMESPACE)]
    #[arg(value_parser = dns_label)]
    pub gatekeeper_namespace: String,
    /// The requests that constraints judge
    #[arg(long, env = "USHER_GATEKEEPER_OPERATIONS", value_name = "LIST", value_delimiter = ',')]
    #[arg(default_value = GATEKEEPER_OPERATIONS, value_parser = operation)]
    pub gatekeeper_operations: Vec<Operation>,
    /// The namespaces that may exempt themselves with the label admission.gatekeeper.sh/ignore. A name may hold *
    #[arg(long, env = "USHER_GATEKEEPER_EXEMPT_NAMESPACES", value_name = "LIST", value_delimiter = ',')]
    #[arg(default_value = GATEKEEPER_NAMESPACE)]
    pub gatekeeper_exempt_namespaces: Vec<String>,
    /// How long after the leader falls silent another replica takes over
    #[arg(long, env = "USHER_LEASE_DURATION", value_name = "SECONDS", default_value_t = 15)]
    #[arg(value_parser = clap::value_parser!(u16).range(2..))]
    pub lease_duration: u16,

    #[command(flatten)]
    pub images: crate::lookups::images::Args,
}

impl Args {
    /// For the calls that policies spell out. Registries are not subject to its lists.
    pub fn gate_for_calls(&self) -> Gate {
        let timeout = Some(self.api_call_timeout).filter(|timeout| !timeout.is_zero());
        Gate::allowing(self.allow_egress.clone())
            .limited(self.http_blocklist.clone(), self.http_allowlist.clone(), timeout)
            .with_token(self.api_call_token.clone())
    }

    pub fn watched_kinds(&self) -> impl Iterator<Item = &'static Kind> + use<> {
        KINDS.iter().chain(if self.gatekeeper { GATEKEEPER } else { &[] }).filter(|kind| kind.watched)
    }

    pub fn gatekeeper_webhook(&self) -> Webhook {
        Webhook {
            operations: self.gatekeeper_operations.clone(),
            exempt_namespaces: self.gatekeeper_exempt_namespaces.clone(),
            ignores_failures: self.force_failure_policy_ignore,
        }
    }

    /// The namespace whose exceptions are read, or `*`.
    pub fn watched_exceptions(&self, is_cel: bool) -> Option<&str> {
        let is_anywhere = self.tenant_exceptions || is_cel && self.cel_exceptions_anywhere;
        if is_anywhere { Some("*") } else { self.exception_namespace.as_deref() }
    }

    /// See [`Settings::trusted_exceptions`](crate::engine::Settings::trusted_exceptions).
    pub fn trusted_exceptions(&self) -> Option<String> {
        self.exception_namespace.clone().filter(|_| self.tenant_exceptions)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Role {
    /// Both of the others
    #[default]
    All,
    /// Reviews, webhook configurations, certificates and the status of policies
    Admission,
    /// Scans, generation, mutation of existing objects and cleanup
    Background,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[value(rename_all = "PascalCase")]
pub enum MatchPolicy {
    #[default]
    Equivalent,
    Exact,
}

pub fn dns_label(text: &str) -> Result<String, &'static str> {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    let valid = (1..=63).contains(&text.len()) && text.bytes().all(allowed) && text.trim_matches('-') == text;
    if valid {
        Ok(text.into())
    } else {
        Err("expected at most 63 lowercase letters, digits and inner hyphens")
    }
}

fn operation(text: &str) -> Result<Operation, &'static str> {
    Operation::parse(text).ok_or("expected CREATE, UPDATE, DELETE or CONNECT")
}

fn https_url(text: &str) -> Result<url::Url, String> {
    let url = url::Url::parse(text).map_err(|error| error.to_string())?;
    let plain = url.query().is_none() && url.fragment().is_none() && url.username().is_empty();
    if url.scheme() == "https" && plain { Ok(url) } else { Err("expected https://HOST[:PORT][/PATH]".into()) }
}

fn http_url(text: &str) -> Result<url::Url, &'static str> {
    let url = url::Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none());
    url.ok_or("expected http[s]://HOST[:PORT][/PATH]")
}
