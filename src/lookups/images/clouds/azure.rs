//! ACR and Key Vault, with workload identity, a client secret or a managed identity.
//!
//! Each of those is one request. Azure's SDK has no chain of them, and would add 18 crates.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value as Json;
use x509_cert::der::Encode;
use x509_cert::der::asn1::{Any, BitString, ObjectIdentifier, UintRef};
use x509_cert::der::oid::db::rfc5912::{
    ID_EC_PUBLIC_KEY, RSA_ENCRYPTION, SECP_256_R_1, SECP_384_R_1, SECP_521_R_1,
};
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};

use super::super::docker_config::{ACR_TOKEN_USER, basic};
use super::super::renewed::{Fetched, Renewed};
use super::super::{Problem, refused};
use super::transport::{Transport, as_pem, get, json_of, post_form, read, text_at, variable};

const REGISTRIES: [&str; 3] = [".azurecr.io", ".azurecr.cn", ".azurecr.us"];

/// Each is also the resource that a token for such a vault is asked for.
const VAULTS: [&str; 4] =
    ["vault.azure.net", "managedhsm.azure.net", "vault.azure.cn", "vault.usgovcloudapi.net"];

/// A registry's refresh token lasts for three hours.
const LOGIN_LIFETIME: Duration = Duration::from_secs(3 * 3600);

#[derive(Default)]
pub struct Azure {
    /// By the resource that they are for.
    tokens: Renewed<String>,
    /// By registry.
    logins: Renewed<String>,
}

pub fn is_registry(host: &str) -> bool {
    REGISTRIES.iter().any(|domain| host.ends_with(domain))
}

impl Azure {
    pub async fn login(&self, host: &str, transport: &Transport) -> Result<String, Problem> {
        let fetch = async {
            let token = self.token("https://containerregistry.azure.net", transport).await?;
            let fields = [("grant_type", "access_token"), ("service", host), ("access_token", &token)];
            let answer =
                transport.json(host, &post_form(format!("https://{host}/oauth2/exchange"), &fields)).await?;
            let refresh_token = text_at(&answer, "/refresh_token")?;
            Ok((basic(ACR_TOKEN_USER, &refresh_token), time_left(&refresh_token).unwrap_or(LOGIN_LIFETIME)))
        };
        self.logins.get(host, fetch).await
    }

    /// `name` is `VAULT_HOST/KEY[/VERSION]`.
    pub async fn public_key(&self, name: &str, transport: &Transport) -> Result<String, Problem> {
        let (host, key) = name.split_once('/').unwrap_or_default();
        let domain = host.split_once('.').map(|(_, domain)| domain).filter(|it| VAULTS.contains(it));
        let domain =
            domain.ok_or_else(|| refused("expected azurekms://VAULT.vault.azure.net/KEY[/VERSION]"))?;
        let token = self.token(&format!("https://{domain}"), transport).await?;
        let call = get(
            format!("https://{host}/keys/{key}?api-version=7.4"),
            "authorization",
            format!("Bearer {token}"),
        );
        let answer = transport.json("Key Vault", &call).await?;
        if answer["attributes"]["enabled"] == false {
            return Err(refused("it is disabled"));
        }
        from_jwk(&answer["key"])
            .map(as_pem)
            .ok_or_else(|| refused("it is neither an RSA key nor on a NIST curve"))
    }

    async fn token(&self, resource: &str, transport: &Transport) -> Result<String, Problem> {
        self.tokens.get(resource, token(resource, transport)).await
    }
}

async fn token(resource: &str, transport: &Transport) -> Fetched<String> {
    let (client, scope) = (variable("AZURE_CLIENT_ID"), format!("{resource}/.default"));
    let proof = match (variable("AZURE_FEDERATED_TOKEN_FILE"), variable("AZURE_CLIENT_SECRET")) {
        (Some(path), _) => Some(("client_assertion", read(&path).await?)),
        (None, secret) => secret.map(|secret| ("client_secret", secret)),
    };
    let answer = if let Some((field, proof)) = proof {
        let missing = || refused("AZURE_TENANT_ID and AZURE_CLIENT_ID must both be set");
        let (tenant, client) = variable("AZURE_TENANT_ID").zip(client).ok_or_else(missing)?;
        let authority =
            variable("AZURE_AUTHORITY_HOST").unwrap_or_else(|| "https://login.microsoftonline.com".into());
        let mut fields = vec![
            ("grant_type", "client_credentials"),
            ("client_id", &client),
            ("scope", &scope),
            (field, &proof),
        ];
        if field == "client_assertion" {
            fields.push(("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"));
        }
        let url = format!("{}/{tenant}/oauth2/v2.0/token", authority.trim_end_matches('/'));
        transport.json("Microsoft Entra", &post_form(url, &fields)).await?
    } else {
        let node =
            variable("AZURE_POD_IDENTITY_AUTHORITY_HOST").unwrap_or_else(|| "http://169.254.169.254".into());
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("api-version", "2018-02-01"), ("resource", resource)])
            .extend_pairs(client.map(|client| ("client_id", client)))
            .finish();
        let call = get(format!("{node}/metadata/identity/oauth2/token?{query}"), "metadata", "true".into());
        json_of("Azure's metadata service", &transport.to_metadata(&call).await?)?
    };
    // The metadata service writes the number as text.
    let seconds = answer["expires_in"].as_u64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
    Ok((text_at(&answer, "/access_token")?, Duration::from_secs(seconds.unwrap_or_default())))
}

fn time_left(jwt: &str) -> Option<Duration> {
    let claims: Json = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1)?).ok()?).ok()?;
    let left = claims["exp"].as_i64()?.saturating_sub(jiff::Timestamp::now().as_second());
    Some(Duration::from_secs(left.try_into().unwrap_or_default()))
}

fn from_jwk(key: &Json) -> Option<Vec<u8>> {
    let number = |name: &str| URL_SAFE_NO_PAD.decode(key[name].as_str()?.trim_end_matches('=')).ok();
    let on_curve = |curve: ObjectIdentifier, length: usize| {
        let padded = |name| number(name).map(|it| [vec![0; length.saturating_sub(it.len())], it].concat());
        Some((ID_EC_PUBLIC_KEY, Any::from(curve), [vec![4], padded("x")?, padded("y")?].concat()))
    };
    let (oid, parameters, bits) = match key["crv"].as_str() {
        Some("P-256") => on_curve(SECP_256_R_1, 32)?,
        Some("P-384") => on_curve(SECP_384_R_1, 48)?,
        Some("P-521") => on_curve(SECP_521_R_1, 66)?,
        _ => {
            let (modulus, exponent) = (number("n")?, number("e")?);
            let numbers = [UintRef::new(&modulus).ok()?, UintRef::new(&exponent).ok()?];
            (RSA_ENCRYPTION, Any::null(), numbers.to_der().ok()?)
        }
    };
    let algorithm = AlgorithmIdentifierOwned { oid, parameters: Some(parameters) };
    SubjectPublicKeyInfoOwned { algorithm, subject_public_key: BitString::from_bytes(&bits).ok()? }
        .to_der()
        .ok()
}
