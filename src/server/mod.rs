//! The webhook server: TLS, routes, limits, metrics and shutdown around the engine.
//!
//! A [`Gateway`] holds what is served. Files or a cluster feed it; a [`Server`] puts it on the network.

mod batch;
mod body;
mod connection;
mod decision_log;
mod gateway;
mod hooks;
mod limits;
mod listener;
mod log;
mod metrics;
mod monitor;
mod own_routes;
mod policy_bundle;
mod policy_files;
mod pool;
mod read_ahead;
mod recorder;
mod reply;
mod review;
mod route;
mod routing;
mod shadow;
mod timing;
mod tls;
mod trace;
mod watch;
mod webhook;

pub use gateway::{Gateway, Options};
pub use hooks::{Courier, Delivery, Hooks, Observer, Outbox, PolicyCheck};
pub use listener::{Server, StartError};
pub use log::{Log, LogFormat};
pub use metrics::{MetricsSettings, SettingsError, count_background_results};
pub use own_routes::MARK;
pub use policy_bundle::{BundleSigner, PolicyBundle};
pub use policy_files::PolicyFiles;
pub use recorder::Recorder;
pub use route::{MARK_ROUTE, SHADOW_PREFIX};
pub use routing::PublishedRoutes;
pub use tls::{TlsError, self_signed};
pub use trace::Tracer;
pub use watch::{CertificateFiles, ClientAuthorityFile, Watcher};

/// The stack size of every thread that evaluates. It equals the main thread's usual size, so a policy that works on
/// the command line also works in the server.
pub const STACK: usize = 8 << 20;
