//! Logins and keys from Secrets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;

use super::docker_config::logins_in;
use super::{Environment, Problem, refused};
use crate::kube::{ApiError, Call, Collection};

/// A policy's Secret is `NAME` or `NAMESPACE/NAME`. A namespaced policy may name only those of its own namespace.
pub fn locate<'s>(
    written: &'s str,
    default: &'s str,
    policy_namespace: &'s str,
) -> Result<(&'s str, &'s str), Problem> {
    match (written.split_once('/'), policy_namespace) {
        (None, "") => Ok((default, written)),
        (None, own) => Ok((own, written)),
        (Some((namespace, name)), own) if own.is_empty() || own == namespace => Ok((namespace, name)),
        _ => Err(refused(format_args!(
            "a policy in namespace {policy_namespace} may not read Secret {written}"
        ))),
    }
}

impl Environment {
    /// The logins for a repository in one pull Secret. A Secret that cannot be used is refused with the reason.
    pub(super) async fn logins_in_secret(
        &self,
        (namespace, name): (&str, &str),
        host: &str,
        path: &str,
    ) -> Result<Vec<String>, Problem> {
        let config = self.secret(namespace, name, &[".dockerconfigjson", ".dockercfg"]).await?;
        let config = serde_json::from_str(&config)
            .map_err(|_| refused(format_args!("Secret {namespace}/{name} holds no JSON")))?;
        Ok(logins_in(&config, host, path))
    }

    /// The public key in the Secret `NAMESPACE/NAME`.
    pub(super) async fn key_in_secret(
        &self,
        address: &str,
        policy_namespace: &str,
    ) -> Result<String, Problem> {
        let (namespace, name) = locate(address, "", policy_namespace)?;
        self.secret(namespace, name, &["cosign.pub"]).await.map_err(|problem| match problem {
            Problem::Unauthorized(why) => Problem::Unavailable(why),
            other => other,
        })
    }

    /// The first of `keys` that the Secret has.
    async fn secret(&self, namespace: &str, name: &str, keys: &[&str]) -> Result<String, Problem> {
        let absent = || {
            refused(format_args!(
                "there is no Secret {namespace}/{name} with a {}",
                keys.first().unwrap_or(&"")
            ))
        };
        let Some((api, _)) = &self.cluster else {
            return Err(Problem::Unavailable(format!(
                "Secret {namespace}/{name}: there is no cluster to ask"
            )));
        };
        if [namespace, name].iter().any(|part| matches!(*part, "" | "." | "..")) {
            return Err(absent());
        }
        let path = Collection::new("v1", "secrets").within(namespace).object(name);
        let secret =
            api.call(Call::new(Method::GET, &path)).await.map_err(|error: ApiError| match error {
                _ if error.is_not_found() => absent(),
                _ if error.is_forbidden() => {
                    Problem::Unauthorized(format!("usher may not get Secret {namespace}/{name}"))
                }
                _ => Problem::Unavailable(format!("Secret {namespace}/{name}: {error}")),
            })?;
        let encoded = keys.iter().find_map(|key| secret.value().field("data").field(key).as_str());
        encoded.and_then(|encoded| String::from_utf8(STANDARD.decode(encoded).ok()?).ok()).ok_or_else(absent)
    }
}
