//! The harness itself: if this fails, the control plane is at fault and not usher.

use serde_json::json;

use crate::support::ControlPlane;

#[test]
fn the_control_plane_stores_objects() {
    let Some(cluster) = ControlPlane::start() else { return };
    let map = json!({"metadata": {"name": "probe"}, "data": {"a": "b"}});
    assert_eq!(cluster.post("/api/v1/namespaces/default/configmaps", &map).status, 201);
    assert_eq!(cluster.kubectl(&["get", "configmap/probe", "-o", "jsonpath={.data.a}"]).success(), "b");
}
