//! The objects of some kinds, read from the API server a page at a time.

use crate::expr::{Kinds, LookupError};
use crate::sources::kubernetes::{Api, ApiError, Discovery, Resource, key_of, list};
use crate::value::{Document, Value};

/// The most that one search may hold.
const LIMIT: usize = 128 << 20;

/// Answers [`Query::Objects`](crate::expr::Query::Objects).
pub async fn find_objects(
    api: &Api,
    discovery: &Discovery,
    kinds: &Kinds,
    [namespace, name, selector]: [&str; 3],
) -> Result<Document, LookupError> {
    let resources: Vec<_> = discovery.preferred(kinds).collect();
    if resources.is_empty() {
        return Err(LookupError::Failed(format!("the cluster serves no {kinds}")));
    }
    let mut found = Vec::new();
    // Such a name would lead to another path.
    for resource in
        resources.into_iter().filter(|_| ![namespace, name].iter().any(|it| matches!(*it, "." | "..")))
    {
        let namespace = if resource.namespaced { namespace } else { "" };
        let of_resource = find(api, resource, &kinds.subresource, [namespace, name, selector]).await;
        found.extend(
            of_resource.map_err(|error| LookupError::Failed(format!("failed to read {kinds}: {error}")))?,
        );
    }
    Ok(Document::copy_of(Value::Array(&found.iter().map(Document::value).collect::<Vec<_>>())))
}

async fn find(
    api: &Api,
    resource: &Resource,
    subresource: &str,
    [namespace, name, selector]: [&str; 3],
) -> Result<Vec<Document>, ApiError> {
    let (collection, mut found, mut size) = (resource.collection().within(namespace), Vec::new(), 0);
    if !name.is_empty() && (!namespace.is_empty() || !resource.namespaced) {
        found.extend(api.get_if_exists(&collection.object(name)).await?);
    } else {
        let collection = if name.is_empty() { collection } else { collection.named(name) };
        list(api, &collection.labelled(selector), &mut |object| {
            size += object.footprint();
            found.extend((size <= LIMIT).then(|| Document::copy_of(object)));
        })
        .await?;
    }
    if size > LIMIT {
        return Err(ApiError::TooLarge(LIMIT));
    }
    if subresource.is_empty() {
        return Ok(found);
    }
    let mut parts = Vec::new();
    for object in found.iter().filter(|_| resource.subresources.iter().any(|it| it == subresource)) {
        let (namespace, name) = key_of(object.value());
        let path = format!("{}/{subresource}", resource.collection().within(namespace).object(name));
        parts.extend(api.get_if_exists(&path).await?);
    }
    Ok(parts)
}
