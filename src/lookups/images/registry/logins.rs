//! The logins that are tried with a repository, one after the other.

use std::collections::VecDeque;

use super::super::{Environment, Problem, clouds, docker_config, secrets};
use crate::engine::image_terms::{Access, LOGIN_ADVICE};
use crate::policy::classic::CredentialProvider;

/// A Pod can name any number of Secrets, and each costs a call to the API server and one to the registry.
const MAX_PULL_SECRETS: usize = 16;

/// Who asks, and so whose Secrets may be used.
#[derive(Clone, Copy, Default)]
pub struct Asker<'a> {
    pub policy_namespace: &'a str,
    /// Those of the Pod, as `NAMESPACE/NAME` with commas between.
    pub pull_secrets: &'a str,
}

pub enum Login {
    /// `user:password` in base64.
    Basic(String),
    Anonymous,
    /// It comes last, so that a public image never waits for a metadata service.
    Cloud,
}

pub struct Logins {
    pub untried: VecDeque<Login>,
    /// Why the logins that were meant to exist do not.
    pub hindrances: Vec<String>,
    /// Whether a Secret that a policy or the operator has named may not be read. That is an error of the set-up.
    pub is_forbidden: bool,
}

impl Logins {
    pub async fn gather(
        environment: &Environment,
        host: &str,
        path: &str,
        access: &Access,
        asker: Asker<'_>,
    ) -> Result<Self, Problem> {
        let mut logins = Self { untried: VecDeque::new(), hindrances: Vec::new(), is_forbidden: false };
        if let Some((_, own)) = &environment.cluster {
            let of_pod = asker.pull_secrets.split(',').filter(|it| !it.is_empty()).take(MAX_PULL_SECRETS);
            let of_policy = access.secrets.iter().map(|name| (name.as_str(), asker.policy_namespace, true));
            let of_installation = environment.pull_secrets.iter().map(|name| (name.as_str(), "", true));
            let all: Vec<_> =
                of_pod.map(|name| (name, "", false)).chain(of_policy).chain(of_installation).collect();
            for (written, policy_namespace, is_set_up) in all {
                let secret = secrets::locate(written, own, policy_namespace)?;
                match environment.logins_in_secret(secret, host, path).await {
                    Ok(found) => logins.untried.extend(found.into_iter().map(Login::Basic)),
                    Err(outage @ Problem::Unavailable(_)) => return Err(outage),
                    Err(problem) => {
                        logins.is_forbidden |= is_set_up && matches!(problem, Problem::Unauthorized(_));
                        logins.hindrances.push(problem.to_string());
                    }
                }
            }
        }
        // A tenant's policy cannot switch on what the operator has switched off.
        let is_on = |provider: CredentialProvider| {
            environment.providers.contains(&provider)
                || asker.policy_namespace.is_empty() && access.providers.contains(&provider)
        };
        if is_on(CredentialProvider::Default) {
            match docker_config::own_logins(host, path).await {
                Ok(found) => logins.untried.extend(found.into_iter().map(Login::Basic)),
                Err(why) => logins.hindrances.push(why),
            }
        }
        logins.untried.push_back(Login::Anonymous);
        match clouds::provider_of(host) {
            Some(provider) if is_on(provider) => logins.untried.push_back(Login::Cloud),
            Some(provider) => logins.hindrances.push(format!("the login `{provider}` is switched off")),
            None => {}
        }
        Ok(logins)
    }

    /// What to tell the user once all have been refused.
    pub fn advice(&self, environment: &Environment, host: &str) -> String {
        let way = match environment.cluster {
            Some(_) => {
                "name a pull Secret in the Pod's imagePullSecrets, the policy's credentials or --image-pull-secrets"
            }
            None if environment.providers.is_empty() => "run `docker login`, and give --registry",
            None => "run `docker login`",
        };
        let identity = if clouds::provider_of(host).is_some() {
            ", or let usher's own identity read the registry"
        } else {
            ""
        };
        let hindrances: String = self.hindrances.iter().map(|why| format!("{why}; ")).collect();
        format!("{hindrances}{LOGIN_ADVICE} {host}, {way}{identity}")
    }
}
