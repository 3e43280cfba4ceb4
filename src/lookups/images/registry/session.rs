//! Requests to one repository: the choice of the scheme, redirects and logging in.
//!
//! A ready-made client would resolve names and follow redirects by itself, out of the egress gate's sight.

use bytes::Bytes;
use http::{Method, Response, StatusCode, header};
use serde_json::Value as Json;
use url::Url;

use super::super::{Environment, Problem, refused};
use super::logins::{Login, Logins};
use crate::kube::ApiError;
use crate::lookups::HttpCall;

pub const MAX_BODY: usize = 16 << 20;
/// What one question may download in all.
const MAX_TOTAL: usize = 64 << 20;
const MAX_REDIRECTS: usize = 5;

const ACCEPT: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json, */*";

pub type Reply = Response<Vec<u8>>;

#[derive(Default)]
pub struct Request<'a> {
    pub method: Method,
    /// Relative to the repository, or a URL that the registry has given.
    pub target: &'a str,
    pub content_type: &'a str,
    pub body: Bytes,
}

pub struct Session<'e> {
    environment: &'e Environment,
    pub host: String,
    pub path: String,
    /// What a token is asked for.
    pub actions: &'static str,
    logins: Logins,
    allows_http: bool,
    /// The scheme is known after the registry's first answer.
    scheme: Option<&'static str>,
    authorization: Option<String>,
    downloaded: usize,
}

impl<'e> Session<'e> {
    pub fn new(
        environment: &'e Environment,
        (host, path): (String, String),
        logins: Logins,
        insecure: bool,
    ) -> Self {
        let name = host.rsplit_once(':').map_or(host.as_str(), |(name, _)| name);
        let is_local = matches!(name, "localhost" | "127.0.0.1" | "[::1]");
        let allows_http = insecure || environment.allows_http || is_local;
        let (scheme, authorization) = (None, None);
        Self {
            environment,
            host,
            path,
            actions: "pull",
            logins,
            allows_http,
            scheme,
            authorization,
            downloaded: 0,
        }
    }

    /// `None` for what does not exist.
    pub async fn request(&mut self, request: &Request<'_>) -> Result<Option<Reply>, Problem> {
        let mut reply = self.reach(request).await?;
        if let Some(challenge) = header_of(&reply, header::WWW_AUTHENTICATE).filter(|_| is_denial(&reply)) {
            let challenge = challenge.to_owned();
            while is_denial(&reply)
                && let Some(login) = self.logins.untried.pop_front()
            {
                if let Some(authorization) = self.authorize(&challenge, login).await? {
                    self.authorization = Some(authorization);
                    reply = self.reach(request).await?;
                }
            }
            // A later denial is about what was asked for, so it must not replace the login that works.
            self.logins.untried.clear();
        }
        self.downloaded += reply.body().len();
        match reply.status() {
            _ if self.downloaded > MAX_TOTAL => Err(refused("what is attached to the image is too large")),
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => Ok(Some(reply)),
            status if is_denial(&reply) => {
                let why = format!(
                    "{}: {}",
                    self.answered(status),
                    self.logins.advice(self.environment, &self.host)
                );
                Err(if self.logins.is_forbidden {
                    Problem::Unavailable(why)
                } else {
                    Problem::Unauthorized(why)
                })
            }
            status => Err(Problem::of_status(status, self.answered(status))),
        }
    }

    fn answered(&self, status: StatusCode) -> String {
        format!("registry {} answered {status} for {}", self.host, self.path)
    }

    fn failed(&self, error: ApiError) -> Problem {
        let why = format!("registry {}: {error}", self.host);
        // Whoever can push could otherwise make an outage of an unsigned image.
        if matches!(error, ApiError::TooLarge(_)) { Problem::Refused(why) } else { Problem::Unavailable(why) }
    }

    async fn reach(&mut self, request: &Request<'_>) -> Result<Reply, Problem> {
        let mut scheme = self.scheme.unwrap_or("https");
        let mut reply = self.reach_by(scheme, request).await;
        if reply.is_err() && self.scheme.is_none() && self.allows_http {
            // A TLS port answers plain HTTP with 400. In that case the error of the HTTPS attempt is the useful
            // one.
            let plain = self.reach_by("http", request).await;
            if plain.as_ref().is_ok_and(|plain| plain.status() != StatusCode::BAD_REQUEST) {
                (scheme, reply) = ("http", plain);
            }
        }
        self.scheme = Some(scheme);
        reply.map_err(|error| self.failed(error))
    }

    async fn reach_by(&self, scheme: &str, request: &Request<'_>) -> Result<Reply, ApiError> {
        let base = Url::parse(&format!("{scheme}://{}/v2/{}/", self.host, self.path));
        self.follow(base.map_err(unusable)?, request, self.authorization.as_deref()).await
    }

    /// Credentials go only to the origin of `base`, and only that origin may ask for them.
    async fn follow(
        &self,
        base: Url,
        request: &Request<'_>,
        authorization: Option<&str>,
    ) -> Result<Reply, ApiError> {
        let invalid = |error: url::ParseError| unusable(format_args!("it names an invalid URL: {error}"));
        let mut url = base.join(request.target).map_err(invalid)?;
        for _ in 0..=MAX_REDIRECTS {
            if url.scheme() != "https" && !self.allows_http {
                return Err(unusable("it redirects to plain HTTP"));
            }
            let is_own = url.origin() == base.origin();
            let headers = [
                ("accept", Some(ACCEPT)),
                ("authorization", authorization.filter(|_| is_own)),
                ("content-type", Some(request.content_type).filter(|it| !it.is_empty())),
                ("content-length", (request.method == Method::POST).then_some("0")),
            ];
            let headers =
                headers.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
            let (method, body) = (request.method.clone(), request.body.clone());
            let call = HttpCall { method, url: url.to_string(), headers, body, ..HttpCall::default() };
            let mut reply = self.environment.send(call, MAX_BODY).await?;
            if !is_own {
                reply.headers_mut().remove(header::WWW_AUTHENTICATE);
            }
            match header_of(&reply, header::LOCATION).filter(|_| reply.status().is_redirection()) {
                Some(location) => url = url.join(location).map_err(invalid)?,
                None => return Ok(reply),
            }
        }
        Err(unusable("too many redirects"))
    }

    /// The `Authorization` that meets a challenge, unless the login is refused.
    async fn authorize(&mut self, challenge: &str, login: Login) -> Result<Option<String>, Problem> {
        let is_clouds = matches!(login, Login::Cloud);
        let basic = match login {
            Login::Anonymous => None,
            Login::Basic(login) => Some(format!("Basic {login}")),
            Login::Cloud => match self.cloud_login().await? {
                Some(login) => Some(format!("Basic {login}")),
                None => return Ok(None),
            },
        };
        let (scheme, parameters) = challenge.split_once(' ').unwrap_or_default();
        if !scheme.eq_ignore_ascii_case("bearer") {
            return Ok(basic);
        }
        let realm = parameter(parameters, "realm").and_then(|realm| Url::parse(realm).ok());
        let realm = realm.filter(|realm| realm.scheme() == "https" || self.allows_http);
        let mut realm = realm.ok_or_else(|| self.failed(unusable("its challenge names no HTTPS realm")))?;
        // A cloud's token opens more than the registry, and each cloud's registries are their own realm.
        if is_clouds && realm.origin().ascii_serialization() != format!("https://{}", self.host) {
            self.logins.hindrances.push("usher's identity is not sent to a realm on another host".into());
            return Ok(None);
        }
        realm
            .query_pairs_mut()
            .extend_pairs(parameter(parameters, "service").map(|service| ("service", service)))
            .append_pair("scope", &format!("repository:{}:{}", self.path, self.actions));
        let reply = self.follow(realm, &Request::default(), basic.as_deref()).await;
        let reply = reply.map_err(|error| self.failed(error))?;
        match reply.status() {
            _ if is_denial(&reply) => return Ok(None),
            status if !status.is_success() => return Err(Problem::of_status(status, self.answered(status))),
            _ => {}
        }
        let granted: Json = serde_json::from_slice(reply.body()).unwrap_or_default();
        Ok(granted["token"]
            .as_str()
            .or(granted["access_token"].as_str())
            .map(|token| format!("Bearer {token}")))
    }

    async fn cloud_login(&mut self) -> Result<Option<String>, Problem> {
        let login = match self.scheme {
            Some("https") => self.environment.clouds.login(&self.host).await,
            _ => Err(refused("it is not sent over plain HTTP")),
        };
        match login.map_err(|problem| problem.about(format_args!("usher's own login to {}", self.host))) {
            Ok(login) => Ok(Some(login)),
            Err(outage @ Problem::Unavailable(_)) => Err(outage),
            Err(refusal) => {
                self.logins.hindrances.push(refusal.to_string());
                Ok(None)
            }
        }
    }
}

fn unusable(why: impl ToString) -> ApiError {
    ApiError::Transport(why.to_string())
}

fn is_denial(reply: &Reply) -> bool {
    matches!(reply.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

pub fn header_of(reply: &Reply, name: impl header::AsHeaderName) -> Option<&str> {
    reply.headers().get(name)?.to_str().ok()
}

fn parameter<'c>(parameters: &'c str, name: &str) -> Option<&'c str> {
    let mut pairs = parameters.split(',').filter_map(|pair| pair.split_once('='));
    pairs
        .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim().trim_matches('"'))
}
