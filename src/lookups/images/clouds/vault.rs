//! The transit engine of Vault or OpenBao, with the variables that Cosign reads.

use super::super::{Problem, decode, refused};
use super::transport::{Transport, as_pem, get, read, text_at, variable};

/// What comes before the 32 bytes of an Ed25519 key in a SubjectPublicKeyInfo.
const ED25519: [u8; 12] = [0x30, 0x2a, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 3, 0x21, 0];

fn setting(name: &str) -> Option<String> {
    variable(&format!("VAULT_{name}")).or_else(|| variable(&format!("BAO_{name}")))
}

/// Gives the key's latest version.
pub async fn public_key(name: &str, transport: &Transport) -> Result<String, Problem> {
    if name.contains('/') {
        return Err(refused("expected hashivault://KEY, with the engine in TRANSIT_SECRET_ENGINE_PATH"));
    }
    let address = setting("ADDR").ok_or_else(|| refused("VAULT_ADDR is not set"))?;
    let token = match (setting("TOKEN"), variable("HOME")) {
        (Some(token), _) => Some(token),
        (None, home) => read(&format!("{}/.vault-token", home.unwrap_or_default())).await.ok(),
    };
    let token = token.ok_or_else(|| refused("VAULT_TOKEN is not set, and there is no ~/.vault-token"))?;
    let engine = variable("TRANSIT_SECRET_ENGINE_PATH").unwrap_or_else(|| "transit".into());
    let url = format!("{}/v1/{}/keys/{name}", address.trim_end_matches('/'), engine.trim_matches('/'));
    let mut call = get(url, "x-vault-token", token);
    call.headers.extend(setting("NAMESPACE").map(|namespace| ("x-vault-namespace".into(), namespace)));
    if let Some(path) = setting("CACERT") {
        call.ca_bundle = read(&path).await?;
    }
    let answer = transport.json("Vault", &call).await?;
    let key = text_at(&answer, &format!("/data/keys/{}/public_key", answer["data"]["latest_version"]))?;
    if answer["data"]["type"] != "ed25519" {
        return Ok(key);
    }
    let bytes = decode(&key.into()).ok_or_else(|| refused("the key is not in base64"))?;
    Ok(as_pem([&ED25519[..], &bytes].concat()))
}
