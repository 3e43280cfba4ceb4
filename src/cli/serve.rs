//! `usher serve`: the admission webhook.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{Error, Exit, Result};
use crate::cluster::{self, Cluster, Mounted, Role};
use crate::controllers;
use crate::lookups::images::Images;
use crate::lookups::live::Gate;
use crate::server::{
    BundleSigner, CertificateFiles, ClientAuthorityFile, Gateway, Hooks, Log, LogFormat, Options,
    PolicyBundle, PolicyFiles, Recorder, STACK, Server, Tracer, Watcher, self_signed,
};
use crate::text::duration;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders or oci:// bundles of policies and exceptions; changes are picked up while serving
    #[arg(long, env = "USHER_POLICIES", value_name = "PATH", num_args = 1.., value_delimiter = ',')]
    #[arg(required_unless_present = "cluster", conflicts_with = "cluster")]
    policies: Vec<PathBuf>,
    /// The webhook's address
    #[arg(long, env = "USHER_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:9443", value_parser = address)]
    listen: SocketAddr,
    /// The address of /metrics and the probes, over plain HTTP
    #[arg(long, env = "USHER_METRICS_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8000")]
    #[arg(value_parser = address)]
    metrics_listen: SocketAddr,
    /// Record each mutation in the annotation policies.kyverno.io/last-applied-patches
    #[arg(long, env = "USHER_ANNOTATE_PATCHES")]
    annotate_patches: bool,
    /// How often files are checked for changes; 0 never checks
    #[arg(long, env = "USHER_RELOAD_INTERVAL", value_name = "DURATION", default_value = "2s", value_parser = duration::parse_flag)]
    reload_interval: Duration,
    /// How often a registry is asked what a bundle's tag stands for; 0 never asks
    #[arg(long, env = "USHER_PULL_INTERVAL", value_name = "DURATION", default_value = "1m", value_parser = duration::parse_flag)]
    pull_interval: Duration,
    /// How long to serve on after SIGTERM, while the Service stops sending requests
    #[arg(long, env = "USHER_DRAIN_DELAY", value_name = "DURATION", default_value = "5s", value_parser = duration::parse_flag)]
    drain_delay: Duration,
    #[command(flatten)]
    signer: BundleSigner,
    #[command(flatten)]
    tls: TlsArgs,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    telemetry: TelemetryArgs,
    #[command(flatten)]
    recording: RecordArgs,
    #[command(flatten)]
    cluster: cluster::Args,
    #[command(flatten)]
    controllers: controllers::Args,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recording")]
struct RecordArgs {
    /// Save a sample of the reviews in this folder, for `usher replay`
    #[arg(long, env = "USHER_RECORD", value_name = "DIR")]
    record: Option<PathBuf>,
    /// The share of reviews to save
    #[arg(long, env = "USHER_RECORD_RATIO", value_name = "RATIO", default_value_t = 0.1, value_parser = ratio)]
    record_ratio: f64,
    /// Mebibytes that the recordings may take; the oldest make way
    #[arg(long, env = "USHER_RECORD_MAX_MIB", value_name = "N", default_value_t = 256)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    record_max_mib: u32,
}

impl RecordArgs {
    fn start(&self) -> Result<Option<Recorder>> {
        let Some(folder) = &self.record else { return Ok(None) };
        let started = Recorder::start(folder, self.record_ratio, u64::from(self.record_max_mib) << 20);
        started
            .map(Some)
            .map_err(|error| Error::new(format_args!("cannot record in {}: {error}", folder.display())))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "TLS")]
struct TlsArgs {
    /// The certificate chain, in PEM [default: a self-signed one]
    #[arg(long, env = "USHER_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's key, in PEM
    #[arg(long, env = "USHER_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Take reviews only from clients with a certificate of this authority
    #[arg(long, env = "USHER_CLIENT_CA", value_name = "FILE")]
    client_ca: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// Threads that serve connections [default: the CPU limit]
    #[arg(long, env = "USHER_WORKERS", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    workers: Option<u16>,
    /// Open connections; further ones wait
    #[arg(long, env = "USHER_MAX_CONNECTIONS", value_name = "N", default_value = "4096")]
    max_connections: NonZeroUsize,
    /// Requests in flight; further ones get 429
    #[arg(long, env = "USHER_MAX_REQUESTS", value_name = "N", default_value = "2048")]
    max_requests: NonZeroUsize,
    /// Mebibytes of request bodies in flight; further ones get 429
    #[arg(long, env = "USHER_MAX_MIB_IN_FLIGHT", value_name = "N", default_value = "128")]
    max_mib_in_flight: NonZeroUsize,
    /// When an unused connection is closed; keep it above the API server's 100s
    #[arg(long, env = "USHER_IDLE_TIMEOUT", value_name = "DURATION", default_value = "120s", value_parser = duration::parse_flag)]
    idle_timeout: Duration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logs, metrics and traces")]
struct TelemetryArgs {
    /// The form of the log, which goes to standard error
    #[arg(long, env = "USHER_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// error, warn, info or debug
    #[arg(long, env = "USHER_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
    /// Log lines a second that requests may cause
    #[arg(long, env = "USHER_LOG_RATE", value_name = "N", default_value_t = 100)]
    log_rate: u32,
    /// Series that each of Kyverno's metrics may have
    #[arg(long, env = "USHER_MAX_SERIES", value_name = "N", default_value_t = 10_000)]
    max_series: usize,
    /// Send traces to this OpenTelemetry collector, as in http://collector:4318
    #[arg(long, env = "USHER_OTLP_ENDPOINT", value_name = "URL")]
    otlp_endpoint: Option<url::Url>,
    /// The share of reviews to trace, besides those that the API server traces
    #[arg(long, env = "USHER_TRACE_RATIO", value_name = "RATIO", default_value_t = 0.01, value_parser = ratio)]
    trace_ratio: f64,
}

pub fn run(args: Args) -> Result<Exit> {
    if args.cluster.shadow && !args.cluster.cluster {
        return Err(Error::new(
            "--shadow or USHER_SHADOW needs --cluster: from files it would admit everything",
        ));
    }
    if args.cluster.cluster && args.signer.is_given() {
        return Err(Error::new(
            "with --cluster, policies come from the cluster, and no signature of theirs is checked",
        ));
    }
    let _log = Log::start(args.telemetry.log_format, args.telemetry.log_level)?;
    // The server has threads of its own. These two run the watches and the lookups.
    let runtime = if args.cluster.cluster {
        Builder::new_multi_thread().worker_threads(2).thread_stack_size(STACK).enable_all().build()?
    } else {
        Builder::new_current_thread().enable_all().build()?
    };
    let served = runtime.block_on(serve(args));
    runtime.shutdown_background();
    served.map(|()| Exit::SUCCESS)
}

async fn serve(args: Args) -> Result<()> {
    let mut signals = Signals::new()?;
    let cluster = args.connect().await?;
    let hooks = cluster
        .as_ref()
        .map_or_else(|| args.hooks(), |cluster| Ok(controllers::hooks(cluster, &args.controllers)?))?;
    let gateway = Gateway::new(args.options()?, hooks)?;
    let background = args.controllers.clone();
    let mut cluster = cluster
        .map(|it| it.start(Arc::clone(&gateway), move |cluster| controllers::start(cluster, &background)));
    if cluster.is_none() {
        args.load_policies(&gateway)?;
    }
    args.load_certificates(&gateway)?;
    let server = Server::start(gateway, args.listen, args.metrics_listen)?;
    let (webhook, metrics) = (server.webhook_address, server.metrics_address);
    tracing::info!(
        webhook = format!("https://{webhook}"),
        metrics = format!("http://{metrics}/metrics"),
        "serving"
    );

    // Whoever presses Ctrl-C is not waiting for a Service.
    let delay =
        if signals.next().await == SignalKind::terminate() { args.drain_delay } else { Duration::ZERO };
    tracing::info!(delay = ?delay, "draining");
    let resign = async {
        if let Some(cluster) = &mut cluster {
            cluster.resign().await;
        }
    };
    tokio::select! {
        _ = async { tokio::join!(server.drain(delay), resign) } => tracing::info!("stopped"),
        _ = signals.next() => tracing::warn!("stopped by a second signal, without waiting for requests"),
    }
    Ok(())
}

impl Args {
    fn options(&self) -> Result<Options> {
        let Self { limits, telemetry, .. } = self;
        let tracer = telemetry.otlp_endpoint.as_ref().map(|url| Tracer::start(url, telemetry.trace_ratio));
        Ok(Options {
            // The standard library follows the container's CPU limit.
            workers: limits
                .workers
                .map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from),
            max_connections: limits.max_connections.get(),
            max_requests: limits.max_requests.get(),
            max_bytes: limits.max_mib_in_flight.get().saturating_mul(1 << 20),
            max_series: telemetry.max_series,
            idle_timeout: limits.idle_timeout,
            log_rate: telemetry.log_rate,
            annotate_patches: self.annotate_patches,
            client_certificates: self.tls.client_ca.is_some(),
            tracer: tracer.transpose().map_err(Error::new)?,
            recorder: self.recording.start()?,
            shadow: self.cluster.shadow,
        })
    }

    /// Without a cluster, only registries can be asked.
    fn hooks(&self) -> Result<Hooks> {
        let gate = Gate::allowing(self.cluster.allow_egress.clone());
        let images = Images::new(&self.cluster.images, gate, None, true).map_err(Error::new)?;
        Ok(Hooks { lookup: Arc::new(images), ..Hooks::default() })
    }

    async fn connect(&self) -> Result<Option<Cluster>> {
        if !self.cluster.cluster {
            return Ok(None);
        }
        let files = self.tls.tls_cert.clone().zip(self.tls.tls_key.clone());
        let mounted =
            files.map(|(certificate, key)| Mounted { certificate, key, ca: self.cluster.tls_ca.clone() });
        Ok(Some(
            Cluster::connect(self.cluster.clone(), mounted, self.controllers.reports.background_scan).await?,
        ))
    }

    fn load_policies(&self, gateway: &Arc<Gateway>) -> Result<()> {
        let is_bundle = |path: &PathBuf| path.to_str().is_some_and(|it| it.starts_with(PolicyBundle::SCHEME));
        let (bundles, paths): (Vec<_>, Vec<_>) = self.policies.iter().cloned().partition(is_bundle);
        if bundles.is_empty() && self.signer.is_given() {
            return Err(Error::new("only policies at oci:// have a signature that usher can check"));
        }
        let bundles = bundles.iter().map(|path| {
            PolicyBundle::new(&path.to_string_lossy(), &self.signer, &self.cluster.images)?
                .followed_every(self.pull_interval)
        });
        let bundles = bundles.collect::<std::result::Result<_, String>>().map_err(Error::new)?;
        // Standard input and pipes can be read only once.
        let can_be_read_again = paths.iter().all(|path| path.is_file() || path.is_dir());
        let watcher = Watcher::load(PolicyFiles::new(paths).with_bundles(bundles), gateway)?;
        if can_be_read_again {
            watcher.poll_every(self.reload_interval)?;
        }
        Ok(())
    }

    fn load_certificates(&self, gateway: &Arc<Gateway>) -> Result<()> {
        if let Some(authority) = self.tls.client_ca.clone() {
            Watcher::load(ClientAuthorityFile(authority), gateway)
                .map_err(Error::new)?
                .poll_every(self.reload_interval)?;
        }
        // In a cluster a certificate is served only once the API server trusts it.
        if self.cluster.cluster && self.cluster.role != Role::Background {
            return Ok(());
        }
        if let Some((certificate, key)) = self.tls.tls_cert.clone().zip(self.tls.tls_key.clone()) {
            let watcher =
                Watcher::load(CertificateFiles { certificate, key }, gateway).map_err(Error::new)?;
            return Ok(watcher.poll_every(self.reload_interval)?);
        }
        // In the role background, the port answers only probes.
        if !self.cluster.cluster {
            tracing::warn!(
                "no --tls-cert was given, so the certificate is self-signed: fine for `curl -k`, not for a cluster"
            );
        }
        let (certificate, key) = self_signed()?;
        Ok(gateway.set_certificate(certificate.as_bytes(), key.as_bytes())?)
    }
}

struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    fn new() -> Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    async fn next(&mut self) -> SignalKind {
        tokio::select! {
            _ = self.terminate.recv() => SignalKind::terminate(),
            _ = self.interrupt.recv() => SignalKind::interrupt(),
        }
    }
}

/// Also takes `localhost:9443`, and Go's `:9443` for every interface.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let spelt_out = match text.split_once(':') {
        Some(("", port)) => format!("0.0.0.0:{port}"),
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        _ => text.to_owned(),
    };
    spelt_out
        .parse()
        .map_err(|_| "expected an IP address and a port, as in 127.0.0.1:9443, [::]:9443 or :9443")
}

fn ratio(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio)).ok_or("expected a number from 0 to 1")
}
