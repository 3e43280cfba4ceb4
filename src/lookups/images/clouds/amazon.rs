//! ECR and AWS KMS, with the credentials of IRSA, EKS Pod Identity, the environment or the node.

use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider, Credential, ECSCredentialProvider, EnvCredentialProvider,
    IMDSv2CredentialProvider, ProfileCredentialProvider, RequestSigner, SSOCredentialProvider,
};
use reqsign_core::SignRequest;
use serde_json::{Value as Json, json};
use sigstore_verify::crypto::sha256;

use super::super::renewed::Renewed;
use super::super::{Problem, decode, refused};
use super::signing::{Provider, as_call, context, first_credential, problem, time_until};
use super::transport::{Transport, as_pem, text_at, variable};

/// Customers can name hosts below `amazonaws.com`, such as buckets, but none whose name ends like these.
const REGION: &str = r"(?<region>[a-z]{2}(-[a-z]+)+-[0-9]+)";

static REGISTRY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern =
        format!(r"^[0-9]{{12}}\.dkr[.-]ecr(?<fips>-fips)?\.{REGION}\.(amazonaws\.com(\.cn)?|on\.aws)$");
    Regex::new(&pattern).ok()
});

static KMS_ENDPOINT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let domain = r"(vpce\.)?(amazonaws\.com(\.cn)?|api\.aws)";
    Regex::new(&format!(r"^(vpce-[a-z0-9-]+\.)?kms(-fips)?\.{REGION}\.{domain}$")).ok()
});

#[derive(Default)]
pub struct Amazon {
    credential: Renewed<Credential>,
    /// By the URL of ECR's API. One login serves every registry of a region.
    logins: Renewed<String>,
}

/// A call in AWS's JSON protocol.
struct Action<'a> {
    service: &'a str,
    region: &'a str,
    url: &'a str,
    target: &'a str,
    body: Json,
}

fn registry(host: &str) -> Option<Captures<'_>> {
    REGISTRY.as_ref()?.captures(host)
}

pub fn is_registry(host: &str) -> bool {
    // The first test spares most processes the pattern.
    host.contains(".dkr") && registry(host).is_some()
}

impl Amazon {
    pub async fn login(&self, host: &str, transport: &Transport) -> Result<String, Problem> {
        let parts = registry(host).ok_or_else(|| refused("the registry is not ECR"))?;
        let (region, prefix) =
            (&parts["region"], if parts.name("fips").is_some() { "ecr-fips" } else { "api.ecr" });
        let url = configured_url("ECR").unwrap_or_else(|| regional_url(prefix, region));
        let fetch = async {
            let target = "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken";
            let action = Action { service: "ecr", region, url: &url, target, body: json!({}) };
            let answer = self.call(action, transport).await?;
            let expiry = answer["authorizationData"][0]["expiresAt"].as_f64().unwrap_or_default();
            let left =
                Duration::try_from_secs_f64(expiry - jiff::Timestamp::now().as_duration().as_secs_f64());
            Ok((text_at(&answer, "/authorizationData/0/authorizationToken")?, left.unwrap_or_default()))
        };
        self.logins.get(&format!("{region} {url}"), fetch).await
    }

    /// `name` is `[ENDPOINT]/KEY`, where the key is an id, an alias or an ARN.
    pub async fn public_key(&self, name: &str, transport: &Transport) -> Result<String, Problem> {
        let (endpoint, key) =
            name.split_once('/').ok_or_else(|| refused("expected awskms://[ENDPOINT]/KEY"))?;
        let own_endpoint = KMS_ENDPOINT.as_ref().and_then(|pattern| pattern.captures(endpoint));
        let of_arn = key.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2));
        let region = of_arn.or(own_endpoint.as_ref().map(|parts| &parts["region"])).map(String::from);
        let region = region.or_else(|| variable("AWS_REGION")).or_else(|| variable("AWS_DEFAULT_REGION"));
        let region = region.ok_or_else(|| refused("name the key by its ARN, or set AWS_REGION"))?;
        if !KMS_ENDPOINT.as_ref().is_some_and(|it| it.is_match(&format!("kms.{region}.amazonaws.com"))) {
            return Err(refused(format_args!("{region:?} is no region")));
        }
        let url = match configured_url("KMS") {
            _ if own_endpoint.is_some() => format!("https://{endpoint}/"),
            Some(url) => url,
            None if endpoint.is_empty() => regional_url("kms", &region),
            None => return Err(refused("the endpoint is not one of AWS's: name it in AWS_ENDPOINT_URL_KMS")),
        };
        let (target, body) = ("TrentService.GetPublicKey", json!({"KeyId": key}));
        let answer =
            self.call(Action { service: "kms", region: &region, url: &url, target, body }, transport).await?;
        decode(&answer["PublicKey"]).map(as_pem).ok_or_else(|| refused("the answer has no public key"))
    }

    async fn call(&self, action: Action<'_>, transport: &Transport) -> Result<Json, Problem> {
        let (credential, body) = (self.credential(transport).await?, action.body.to_string());
        let request = http::Request::post(action.url)
            .header("content-type", "application/x-amz-json-1.1")
            .header("x-amz-target", action.target)
            .header("x-amz-content-sha256", sha256(body.as_bytes()).to_hex());
        let (mut head, ()) = request.body(()).map_err(refused)?.into_parts();
        let (signer, context) = (RequestSigner::new(action.service, action.region), context(transport));
        signer.sign_request(&context, &mut head, Some(&credential), None).await.map_err(problem)?;
        transport.json(&format!("AWS {}", action.service.to_uppercase()), &as_call(head, body.into())).await
    }

    async fn credential(&self, transport: &Transport) -> Result<Credential, Problem> {
        let fetch = async {
            let providers: Vec<Provider<Credential>> = vec![
                Box::new(EnvCredentialProvider::new()),
                Box::new(AssumeRoleWithWebIdentityCredentialProvider::new()),
                Box::new(ProfileCredentialProvider::new()),
                Box::new(SSOCredentialProvider::new()),
                Box::new(ECSCredentialProvider::new()),
                Box::new(IMDSv2CredentialProvider::new()),
            ];
            let credential = first_credential(providers, transport).await?;
            let lifetime = time_until(credential.expires_in);
            Ok((credential, lifetime))
        };
        self.credential.get("", fetch).await
    }
}

fn configured_url(service: &str) -> Option<String> {
    variable(&format!("AWS_ENDPOINT_URL_{service}")).or_else(|| variable("AWS_ENDPOINT_URL"))
}

fn regional_url(prefix: &str, region: &str) -> String {
    format!("https://{prefix}.{region}.amazonaws.com{}/", if region.starts_with("cn-") { ".cn" } else { "" })
}
