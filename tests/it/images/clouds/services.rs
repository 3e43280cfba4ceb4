//! The clouds' registries, token services and key stores, each as its documentation describes it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;

use crate::support::{Call, Response};

pub const ECR: &str = "123456789012.dkr.ecr.eu-west-1.amazonaws.com";
pub const GAR: &str = "europe-docker.pkg.dev";
pub const ACR: &str = "shop.azurecr.io";
pub const GHCR: &str = "ghcr.io";
/// An ACR that names a token service on another host.
pub const DIVERTING: &str = "diverting.azurecr.io";
/// Holds every registry's blobs, and is no cloud's.
pub const ELSEWHERE: &str = "elsewhere.example";
pub const VAULT: &str = "shop.vault.azure.net";
const STS: &str = "sts.eu-west-1.amazonaws.com";
const ECR_API: &str = "api.ecr.eu-west-1.amazonaws.com";
const CLOUD_KMS: &str = "cloudkms.googleapis.com";
const ENTRA: &str = "login.microsoftonline.com";

pub const HOSTS: [&str; 12] =
    [ECR, GAR, ACR, GHCR, DIVERTING, ELSEWHERE, VAULT, STS, "sts.amazonaws.com", ECR_API, CLOUD_KMS, ENTRA];

/// Every secret starts so.
pub const SECRET: &str = "s3cr3t";
/// What the kubelet projects into usher's Pod, and what `GITHUB_TOKEN` holds.
pub const OWN_TOKEN: &str = "s3cr3t-own";
pub const GOOGLE_KEY: &str = "projects/shop/locations/global/keyRings/ci/cryptoKeys/images";

/// AWS's signer refuses credentials with less than ten seconds left, so half of this must be more.
const LIFETIME: Duration = Duration::from_secs(26);

pub struct Services {
    registry: Box<dyn Fn(&str) -> Response + Send + Sync>,
    /// What the key stores hold, in PEM.
    key: String,
    issued: Mutex<HashMap<String, (&'static str, Instant)>>,
    pub calls: Mutex<Vec<Call>>,
    /// The kinds of the tokens that were shown after their expiry.
    pub stale: Mutex<Vec<&'static str>>,
}

/// `user:password`, if the call has a login.
pub fn login_of(call: &Call) -> String {
    let login = call.header("authorization").strip_prefix("Basic ").unwrap_or_default();
    String::from_utf8(STANDARD.decode(login).unwrap()).unwrap()
}

impl Services {
    pub fn new(registry: impl Fn(&str) -> Response + Send + Sync + 'static, key: String) -> Self {
        Self {
            registry: Box::new(registry),
            key,
            issued: Mutex::default(),
            calls: Mutex::default(),
            stale: Mutex::default(),
        }
    }

    pub fn issued(&self, kind: &str) -> usize {
        self.issued.lock().unwrap().values().filter(|(of, _)| *of == kind).count()
    }

    /// A token that has the form of a JWT.
    fn issue(&self, kind: &'static str) -> String {
        let claims = URL_SAFE_NO_PAD.encode(json!({"exp": expiry().as_second()}).to_string());
        let token = format!("{SECRET}-{kind}.{claims}.{}", fastrand::u64(..));
        self.issued.lock().unwrap().insert(token.clone(), (kind, Instant::now() + LIFETIME));
        token
    }

    fn accepts(&self, kind: &'static str, token: Option<&str>) -> Option<()> {
        let (_, expiry) = *self.issued.lock().unwrap().get(token?).filter(|(of, _)| *of == kind)?;
        if expiry < Instant::now() {
            self.stale.lock().unwrap().push(kind);
            return None;
        }
        Some(())
    }

    pub fn answer(&self, call: &Call) -> Response {
        self.calls.lock().unwrap().push(call.clone());
        let host = call.header("host");
        self.grant(host, call).unwrap_or_else(|| {
            let realm = if host == DIVERTING { ELSEWHERE } else { host };
            let scheme = if host == ECR { "Basic" } else { "Bearer" };
            Response::of(401, "").with(
                "www-authenticate",
                format!(r#"{scheme} realm="https://{realm}/token",service="{host}""#),
            )
        })
    }

    fn grant(&self, host: &str, call: &Call) -> Option<Response> {
        let (login, bearer) = (login_of(call), call.header("authorization").strip_prefix("Bearer "));
        let (json, seconds) = (|json| Some(Response::of_json(json)), LIFETIME.as_secs());
        let for_registry = || json(json!({"token": "granted"}));
        match (host, call.path()) {
            (STS | "sts.amazonaws.com", _) => {
                (call.field("Action") == "AssumeRoleWithWebIdentity"
                    && call.field("WebIdentityToken") == OWN_TOKEN)
                    .then_some(())?;
                let fields = format!(
                    "<AccessKeyId>ASIA</AccessKeyId><SecretAccessKey>{SECRET}-never-sent</SecretAccessKey>\
                     <SessionToken>{}</SessionToken><Expiration>{}</Expiration>",
                    self.issue("aws"),
                    expiry()
                );
                let nested =
                    ["Credentials", "AssumeRoleWithWebIdentityResult", "AssumeRoleWithWebIdentityResponse"];
                Some(Response::of(
                    200,
                    nested.iter().fold(fields, |inner, tag| format!("<{tag}>{inner}</{tag}>")),
                ))
            }
            (_, "/v1/credentials") if call.header("authorization") == OWN_TOKEN => json(json!({
                "AccessKeyId": "ASIA", "SecretAccessKey": format!("{SECRET}-never-sent"),
                "Token": self.issue("aws"), "Expiration": expiry().to_string(),
            })),
            (ECR_API, "/") if call.header("authorization").contains("/eu-west-1/ecr/aws4_request") => {
                self.accepts("aws", Some(call.header("x-amz-security-token")))?;
                let login = STANDARD.encode(format!("AWS:{}", self.issue("ecr")));
                json(
                    json!({"authorizationData": [{"authorizationToken": login, "expiresAt": expiry().as_second()}]}),
                )
            }
            (_, "/computeMetadata/v1/instance/service-accounts/default/token")
                if call.header("metadata-flavor") == "Google" =>
            {
                json(
                    json!({"access_token": self.issue("google"), "expires_in": seconds, "token_type": "Bearer"}),
                )
            }
            (ENTRA, "/tenant/oauth2/v2.0/token") if call.field("client_assertion") == OWN_TOKEN => json(
                json!({"access_token": self.issue(azure_kind(&call.field("scope"))), "expires_in": seconds}),
            ),
            (_, "/metadata/identity/oauth2/token") if call.header("metadata") == "true" => json(
                json!({"access_token": self.issue(azure_kind(&call.field("resource"))), "expires_in": seconds.to_string()}),
            ),
            (ACR | DIVERTING, "/oauth2/exchange") => {
                self.accepts("entra", Some(&call.field("access_token")))?;
                json(json!({"refresh_token": self.issue("acr")}))
            }
            (ACR, "/token") => self
                .accepts("acr", login.strip_prefix("00000000-0000-0000-0000-000000000000:"))
                .and(for_registry()),
            (GAR, "/token") => {
                self.accepts("google", login.strip_prefix("oauth2accesstoken:")).and(for_registry())
            }
            (GHCR, "/token") if login.ends_with(OWN_TOKEN) => for_registry(),
            (CLOUD_KMS, path) => {
                self.accepts("google", bearer)?;
                match path.strip_prefix(&format!("/v1/{GOOGLE_KEY}/cryptoKeyVersions"))? {
                    "" => json(
                        json!({"cryptoKeyVersions": [{"name": format!("{GOOGLE_KEY}/cryptoKeyVersions/2")}]}),
                    ),
                    "/2/publicKey" => json(json!({"pem": self.key})),
                    _ => None,
                }
            }
            (VAULT, "/keys/images") => {
                self.accepts("vault", bearer)?;
                let point = pem::parse(&self.key).unwrap().into_contents().split_off(27);
                let [x, y] = [&point[..32], &point[32..]].map(|it| URL_SAFE_NO_PAD.encode(it));
                json(
                    json!({"key": {"kty": "EC", "crv": "P-256", "x": x, "y": y}, "attributes": {"enabled": true}}),
                )
            }
            (ELSEWHERE, path) if path.contains("/blobs/") => Some((self.registry)(path)),
            (ECR, path) => self.accepts("ecr", login.strip_prefix("AWS:")).map(|()| self.content(path)),
            (_, path) => (bearer? == "granted").then(|| self.content(path)),
        }
    }

    fn content(&self, path: &str) -> Response {
        if path.contains("/blobs/") {
            return Response::of(307, "").with("location", format!("https://{ELSEWHERE}{path}"));
        }
        (self.registry)(path)
    }
}

fn azure_kind(resource: &str) -> &'static str {
    if resource.starts_with("https://vault.azure.net") { "vault" } else { "entra" }
}

fn expiry() -> jiff::Timestamp {
    jiff::Timestamp::from_second(jiff::Timestamp::now().as_second()).unwrap() + LIFETIME
}
