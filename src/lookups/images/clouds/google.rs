//! Artifact Registry and Cloud KMS, with Google's application default credentials.

use reqsign_core::ProvideCredential;
use reqsign_google::{
    Credential, EnvCredentialProvider, ServiceAccountTokenCredentialProvider, VmMetadataCredentialProvider,
    WellKnownCredentialProvider,
};

use super::super::docker_config::basic;
use super::super::renewed::{Fetched, Renewed};
use super::super::{Problem, refused};
use super::signing::{Provider, context, first_credential, problem, time_until};
use super::transport::{Transport, get, text_at};

const KMS: &str = "https://cloudkms.googleapis.com/v1";

#[derive(Default)]
pub struct Google {
    token: Renewed<String>,
}

pub fn is_registry(host: &str) -> bool {
    host == "gcr.io" || host.ends_with(".gcr.io") || host.ends_with(".pkg.dev")
}

impl Google {
    pub async fn login(&self, transport: &Transport) -> Result<String, Problem> {
        Ok(basic("oauth2accesstoken", &self.token.get("", token(transport)).await?))
    }

    /// Without a version, the newest that is enabled counts, as for Cosign.
    pub async fn public_key(&self, name: &str, transport: &Transport) -> Result<String, Problem> {
        let (key, version) = match name.split('/').collect::<Vec<_>>().as_slice() {
            [key @ .., "versions" | "cryptoKeyVersions", version] if key.len() == 8 => {
                (key.join("/"), Some(*version))
            }
            ["projects", _, "locations", _, "keyRings", _, "cryptoKeys", _] => (name.to_owned(), None),
            _ => {
                return Err(refused(
                    "expected gcpkms://projects/P/locations/L/keyRings/R/cryptoKeys/K[/versions/V]",
                ));
            }
        };
        let token = self.token.get("", token(transport)).await?;
        let call = |rest: String| {
            get(format!("{KMS}/{key}/cryptoKeyVersions{rest}"), "authorization", format!("Bearer {token}"))
        };
        let version = match version {
            Some(version) => version.to_owned(),
            None => {
                let enabled = call("?filter=state%3DENABLED&orderBy=name%20desc&pageSize=1".into());
                let newest =
                    text_at(&transport.json("Cloud KMS", &enabled).await?, "/cryptoKeyVersions/0/name");
                let newest = newest.map_err(|_| refused("no version of it is enabled"))?;
                newest.rsplit('/').next().unwrap_or_default().to_owned()
            }
        };
        text_at(&transport.json("Cloud KMS", &call(format!("/{version}/publicKey"))).await?, "/pem")
    }
}

async fn token(transport: &Transport) -> Fetched<String> {
    let providers: Vec<Provider<Credential>> = vec![
        Box::new(EnvCredentialProvider::new()),
        Box::new(WellKnownCredentialProvider::new()),
        Box::new(VmMetadataCredentialProvider::new()),
    ];
    let token = match first_credential(providers, transport).await? {
        Credential { token: None, service_account: Some(account), .. } => {
            let exchange = ServiceAccountTokenCredentialProvider::new(account);
            exchange.provide_credential(&context(transport)).await.map_err(problem)?.and_then(|it| it.token)
        }
        credential => credential.token,
    };
    let token = token.ok_or_else(|| refused("the credentials give no token"))?;
    Ok((token.access_token, time_until(token.expires_at)))
}
