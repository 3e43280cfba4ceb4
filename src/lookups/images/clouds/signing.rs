//! Connects `reqsign`, which has Amazon's and Google's credential chains, to usher's HTTP client and cryptography.

use std::time::{Duration, SystemTime};

use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use aws_lc_rs::{digest, hmac};
use bytes::Bytes;
use http::request::Parts;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, Error, FileRead, HttpSend, OsEnv, ProvideCredentialDyn, Result};

use super::super::{Problem, refused};
use super::transport::Transport;
use crate::lookups::HttpCall;

pub type Provider<C> = Box<dyn ProvideCredentialDyn<Credential = C>>;

#[derive(Debug)]
struct Local;

pub fn context(transport: &Transport) -> Context {
    Context::new().with_env(OsEnv).with_file_read(Local).with_crypto(Local).with_http_send(transport.clone())
}

/// The credential of the first provider that is set up. If that one fails, the crate's own chain would hide the cause
/// and go on to the identity of the node.
pub async fn first_credential<C: Send + Sync + Unpin + 'static>(
    providers: Vec<Provider<C>>,
    transport: &Transport,
) -> std::result::Result<C, Problem> {
    let context = context(transport);
    for provider in providers {
        if let Some(credential) = provider.provide_credential_dyn(&context).await.map_err(problem)? {
            return Ok(credential);
        }
    }
    Err(refused("usher has no identity in this cloud"))
}

pub fn problem(error: Error) -> Problem {
    if error.is_retryable() { Problem::Unavailable(error.to_string()) } else { refused(error) }
}

/// Credentials that do not expire are read again within the hour, since their file may be replaced.
pub fn time_until(expiry: Option<Timestamp>) -> Duration {
    let left = |it: Timestamp| it.as_system_time().duration_since(SystemTime::now()).unwrap_or_default();
    expiry.map_or(Duration::from_secs(3600), left)
}

pub fn as_call(head: Parts, body: Bytes) -> HttpCall {
    let headers =
        head.headers.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
    HttpCall {
        url: head.uri.to_string(),
        headers: headers.collect(),
        method: head.method,
        body,
        ..HttpCall::default()
    }
}

impl HttpSend for Transport {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let (head, body) = request.into_parts();
        let call = as_call(head, body);
        // Of the services that give credentials, only those on the node speak plain HTTP.
        let is_local = call.url.starts_with("http:");
        let reply = if is_local { self.to_metadata(&call).await } else { self.to_service(&call).await };
        reply
            .map(|it| it.map(Bytes::from))
            .map_err(|why| Error::unexpected(why.to_string()).set_retryable(!is_local))
    }
}

impl FileRead for Local {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        tokio::fs::read(path)
            .await
            .map_err(|error| Error::config_invalid(format!("cannot read {path}: {error}")))
    }
}

fn array<const N: usize>(bytes: impl AsRef<[u8]>) -> Result<[u8; N]> {
    bytes.as_ref().try_into().map_err(|_| Error::unexpected("a hash has the wrong length"))
}

impl CryptoProvider for Local {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        array(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        array(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }

    fn rsa_pkcs1v15_sha256_sign(&self, private_key_pem: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        let invalid = || Error::credential_invalid("the private key is not an RSA key in PKCS #8");
        let block = pem::parse(private_key_pem).map_err(|_| invalid())?;
        let key = RsaKeyPair::from_pkcs8(block.contents()).map_err(|_| invalid())?;
        let (mut signature, random) =
            (vec![0; key.public_modulus_len()], aws_lc_rs::rand::SystemRandom::new());
        key.sign(&RSA_PKCS1_SHA256, &random, message, &mut signature).map_err(|_| invalid())?;
        Ok(signature)
    }
}
