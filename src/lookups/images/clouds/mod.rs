//! What usher gets with the identity of its own Pod: logins to the clouds' registries, and public keys from a KMS.
//!
//! An image or a policy only ever chooses among a cloud's own hosts, so no token goes anywhere else.

mod amazon;
mod azure;
mod google;
mod signing;
mod transport;
mod vault;

use std::time::Duration;

use self::amazon::Amazon;
use self::azure::Azure;
use self::google::Google;
use self::transport::{Transport, variable};
use super::docker_config::basic;
use super::renewed::Renewed;
use super::{Problem, refused};
use crate::policy::classic::CredentialProvider;

/// A key is read again after half of this, and serves for the other half while its KMS is down.
pub const KEY_LIFETIME: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Clouds {
    transport: Transport,
    amazon: Amazon,
    azure: Azure,
    google: Google,
    keys: Renewed<String>,
}

/// The provider that can log in to `host`.
pub fn provider_of(host: &str) -> Option<CredentialProvider> {
    match host {
        "ghcr.io" => Some(CredentialProvider::Github),
        _ if amazon::is_registry(host) => Some(CredentialProvider::Amazon),
        _ if azure::is_registry(host) => Some(CredentialProvider::Azure),
        _ if google::is_registry(host) => Some(CredentialProvider::Google),
        _ => None,
    }
}

impl Clouds {
    /// Gives `user:password` in base64.
    pub async fn login(&self, host: &str) -> Result<String, Problem> {
        match provider_of(host) {
            Some(CredentialProvider::Amazon) => self.amazon.login(host, &self.transport).await,
            Some(CredentialProvider::Azure) => self.azure.login(host, &self.transport).await,
            Some(CredentialProvider::Google) => self.google.login(&self.transport).await,
            Some(CredentialProvider::Github) => {
                let token = variable("GITHUB_TOKEN").ok_or_else(|| refused("GITHUB_TOKEN is not set"))?;
                Ok(basic(&variable("GITHUB_ACTOR").unwrap_or_else(|| "unset".into()), &token))
            }
            _ => Err(refused("the registry is no cloud's")),
        }
    }

    /// Gives PEM.
    pub async fn public_key(&self, address: &str) -> Result<String, Problem> {
        let fetch = async { Ok((self.fetch_key(address).await?, KEY_LIFETIME)) };
        self.keys.get(address, fetch).await.map_err(|problem| problem.about(format_args!("key {address}")))
    }

    async fn fetch_key(&self, address: &str) -> Result<String, Problem> {
        let (scheme, name) = address.split_once("://").unwrap_or_default();
        // The name becomes part of a URL.
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/".contains(&byte));
        if name.is_empty() || !is_plain || name.contains("..") {
            return Err(refused("the name may hold only letters, digits and -_.:/"));
        }
        match scheme {
            "awskms" => self.amazon.public_key(name, &self.transport).await,
            "azurekms" => self.azure.public_key(name, &self.transport).await,
            "gcpkms" => self.google.public_key(name, &self.transport).await,
            "hashivault" => vault::public_key(name, &self.transport).await,
            _ => Err(refused("usher knows no such KMS")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clouds_own_registries_get_its_login() {
        for (hosts, provider) in [
            (
                "123456789012.dkr.ecr.eu-west-1.amazonaws.com 123456789012.dkr.ecr-fips.us-gov-west-1.amazonaws.com \
                 123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn 123456789012.dkr-ecr.eu-west-1.on.aws",
                Some(CredentialProvider::Amazon),
            ),
            ("gcr.io eu.gcr.io europe-docker.pkg.dev", Some(CredentialProvider::Google)),
            ("shop.azurecr.io shop.azurecr.cn", Some(CredentialProvider::Azure)),
            (
                "123456789012.dkr.ecr.s3.amazonaws.com 123456789012.dkr.ecr.eu-west-1.amazonaws.com.example \
                 notgcr.io gcr.io.example gcr.io:8443 shopazurecr.io shop.azurecr.io.example ghcr.io.example",
                None,
            ),
        ] {
            hosts.split_whitespace().for_each(|host| assert_eq!(provider_of(host), provider, "{host}"));
        }
    }
}
