//! Shorthands for the requests that the steps have in common.

use http::Method;
use serde_json::Value as Json;

use crate::cli::survey::objects;
use crate::cli::{Error, Result};
use crate::kube::{Api, ApiError, Call, Collection, key_of};
use crate::text::plural;
use crate::value::{Document, Value, yaml};

pub const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The API server takes it from the user agent.
const FIELD_MANAGER: &str = "usher";

/// Empty if the cluster does not serve the resource.
pub async fn all(api: &Api, collection: &Collection) -> Result<Vec<Document>> {
    objects(api, collection)
        .await
        .map_err(|error| Error::new(format_args!("cannot list {collection}: {error}")))
}

/// Holds for the built-in kinds that the move is about.
pub fn path_of(object: Value<'_>) -> String {
    let (namespace, name) = key_of(object);
    let collection = Collection::new(object.field("apiVersion").text(), &plural(object.field("kind").text()));
    collection.within(namespace).object(name)
}

pub fn label<'a>(object: Value<'a>, key: &str) -> Option<&'a str> {
    object.at(&["metadata", "labels"]).field(key).as_str()
}

pub fn take_annotation(object: &mut Json, key: &str) -> Option<Json> {
    object.pointer_mut("/metadata/annotations")?.as_object_mut()?.shift_remove(key)
}

/// Gives up the fields that were changed and changed back. Helm 4 and others who apply on the server's side would
/// otherwise find them in conflict.
pub async fn disown(api: &Api, path: &str) -> Result<()> {
    let without_usher = |object: &mut Json| {
        if let Some(Json::Array(managers)) = object.pointer_mut("/metadata/managedFields") {
            managers.retain(|it| it["manager"] != FIELD_MANAGER);
        }
    };
    api.edit(path, without_usher).await?;
    Ok(())
}

pub async fn apply(api: &Api, path: &str, object: &Json, is_dry_run: bool) -> Result<Document, ApiError> {
    let dry_run = if is_dry_run { "&dryRun=All" } else { "" };
    let path = format!("{path}?fieldManager={FIELD_MANAGER}&force=true{dry_run}");
    let call = Call::new(Method::PATCH, &path).with_body(object);
    api.call(Call { content_type: "application/apply-patch+yaml", ..call }).await
}

pub async fn delete(api: &Api, path: &str) -> Result<()> {
    // A Job would by default leave its Pods.
    match api.call(Call::new(Method::DELETE, &format!("{path}?propagationPolicy=Background"))).await {
        Err(error) if !error.is_not_found() => Err(Error::new(format_args!("cannot delete {path}: {error}"))),
        _ => Ok(()),
    }
}

pub async fn delete_all(api: &Api, collection: Collection) -> Result<()> {
    for object in all(api, &collection).await? {
        let (namespace, name) = key_of(object.value());
        delete(api, &collection.clone().within(namespace).object(name)).await?;
    }
    Ok(())
}

/// Whether every Pod of a Deployment is up to date and available. It is an error if none can be created.
pub async fn is_rolled_out(api: &Api, path: &str) -> Result<bool> {
    let Some(deployment) = api.get_if_exists(path).await? else { return Ok(false) };
    let (deployment, status) = (deployment.value(), deployment.value().field("status"));
    let count = |key| status.field(key).as_i64().unwrap_or(0);
    let wanted = deployment.at(&["spec", "replicas"]).as_i64().unwrap_or(1);
    let mut conditions = status.field("conditions").items().iter();
    let failure = conditions.find(|it| it.field("type").text() == "ReplicaFailure");
    // Other failures, such as that of a ServiceAccount which is still to be made, pass by themselves.
    if let Some(why) =
        failure.map(|it| it.field("message").text()).filter(|it| it.contains("admission webhook"))
    {
        return Err(Error::new(format_args!("the Pods of {} are refused: {why}", key_of(deployment).1)));
    }
    Ok(status.field("observedGeneration") == deployment.at(&["metadata", "generation"])
        && ["replicas", "updatedReplicas", "availableReplicas"].map(count) == [wanted; 3])
}

pub fn as_yaml(objects: impl IntoIterator<Item = Json>) -> String {
    objects.into_iter().map(|it| format!("---\n{}", yaml::to_string(&it))).collect()
}
