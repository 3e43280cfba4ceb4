//! What the integration tests share: a real control plane and node, a running usher, clients and certificates.

mod authority;
pub mod background;
mod cel;
mod client;
mod control_plane;
mod files;
mod installation;
mod isolation;
mod mock;
mod node;
mod pod_stream;
mod process;
mod proxy;
mod relay;
pub mod service;
mod usher;
mod wait;

use std::path::{Path, PathBuf};

pub use self::authority::{Authority, Identity};
pub use self::cel::{cel_addition, cel_policy, cel_policy_on_creation};
pub use self::client::{Client, Connection, Response};
pub use self::control_plane::{ADMIN_TOKEN, ControlPlane, ControlPlaneOptions};
pub use self::files::{Files, assert_contains};
pub use self::installation::{Installation, POLICIES, cluster_policy, is_denial, require_label};
pub use self::isolation::is_isolated;
pub use self::mock::{Call, mock, mock_on};
pub use self::node::{NODE_ADDRESS, Node};
pub use self::pod_stream::{Expect, PodStream, STREAM_POLICIES, StreamPods};
pub use self::process::{Daemon, Finished, free_port, program, run, skip};
pub use self::proxy::Proxy;
pub use self::relay::Relay;
pub use self::usher::{Usher, usher};
pub use self::wait::{wait_for, wait_until};

/// The elements of a JSON array. What is absent has none.
pub fn items(list: &serde_json::Value) -> impl Iterator<Item = &serde_json::Value> {
    list.as_array().into_iter().flatten()
}

/// A path within the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path within the reference material beside the repository. Says that the test is skipped if it is absent.
pub fn shared(path: &str) -> Option<PathBuf> {
    let path = repository("../shared").join(path);
    if !path.exists() {
        skip(&format!("{} is absent", path.display()));
        return None;
    }
    Some(path)
}
