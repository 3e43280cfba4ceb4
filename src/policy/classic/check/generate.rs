//! Checks of `generate`. Those that need to know a kind's scope are the policy webhook's.

use super::{Checked, context, count, each, refuse, refuse_here, walk};
use crate::policy::Locate;
use crate::policy::classic::{Blueprint, Generation, Policy};
use crate::text::anchor::Anchor;

pub(super) fn check(generate: &Generation, policy: &Policy) -> Checked {
    let own = generate.blueprint();
    let sources = count(&[
        own.data.is_some(),
        own.clone.is_some(),
        own.clone_list.is_some(),
        !generate.foreach.is_empty(),
    ]);
    refuse_here(
        sources > 1,
        "only one of generate patterns(data, clone, cloneList and foreach) can be specified",
    )?;
    if generate.foreach.is_empty() {
        return blueprint(own, policy);
    }
    each("foreach", &generate.foreach, |block| {
        context::entries(&block.context)?;
        blueprint(block.blueprint(), policy)
    })
}

fn blueprint(blueprint: Blueprint<'_>, policy: &Policy) -> Checked {
    let identity =
        [("apiVersion", blueprint.api_version), ("kind", blueprint.kind), ("name", blueprint.name)];
    for (field, value) in identity.into_iter().filter(|_| blueprint.clone_list.is_none()) {
        refuse(value.is_empty(), field, format_args!("Forbidden: {field} can not be empty"))?;
    }
    if let Some(data) = blueprint.data {
        let message = "anchors not supported on generate resources";
        walk(data, &mut |key, _| refuse_here(Anchor::parse(key).is_some(), message)).within("data")?;
    }
    if policy.is_namespaced() { stays_in(&policy.metadata.namespace, blueprint) } else { Ok(()) }
}

fn stays_in(own: &str, blueprint: Blueprint<'_>) -> Checked {
    let check = |namespace: &str, deed: &str| {
        let message = format_args!(
            "a namespaced policy cannot {deed} other namespaces, expected: {own}, received: {namespace}"
        );
        refuse(namespace != own, "namespace", message)
    };
    check(blueprint.namespace, "generate resources in")?;
    blueprint.clone.map_or(Ok(()), |it| check(&it.namespace, "clone resources from")).within("clone")?;
    blueprint.clone_list.map_or(Ok(()), |it| check(&it.namespace, "clone resources from")).within("cloneList")
}
