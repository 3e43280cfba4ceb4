//! Questions about images: their digests, their data, and who signed them.

mod args;
mod bundles;
mod cache;
mod certificates;
mod clouds;
mod cosign;
mod data;
mod docker_config;
mod findings;
mod manifests;
mod notary;
mod pem_blocks;
mod referrers;
mod registry;
mod renewed;
mod resolver;
mod secrets;
mod signatures;
mod time_stamp;
mod trust;
mod tuf;

use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{Response, StatusCode};

pub use self::args::Args;
pub use self::bundles::Bundle;
use self::cache::{Cache, Key};
use self::clouds::Clouds;
use super::{Gate, HttpCall, HttpClient};
use crate::engine::image_terms::Tuf;
use crate::expr::{Halt, Lookup, LookupError, NoLookup, Query, Question, Wait};
use crate::kube::{Api, ApiError, read_limited};
use crate::policy::classic::CredentialProvider;
use crate::value::Document;

type Answer = Result<Arc<Document>, LookupError>;

/// Why a question has no positive answer. The failure policy applies only when the registry is unavailable.
#[derive(Clone, Debug, thiserror::Error)]
enum Problem {
    /// The answer is no.
    #[error("{0}")]
    Refused(String),
    /// The answer is no, but another login could change that.
    #[error("{0}")]
    Unauthorized(String),
    #[error("{0}")]
    Unavailable(String),
}

impl Problem {
    fn of_status(status: StatusCode, reason: String) -> Self {
        let is_passing = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT);
        if is_passing || status.is_server_error() { Self::Unavailable(reason) } else { Self::Refused(reason) }
    }

    fn about(mut self, subject: impl std::fmt::Display) -> Self {
        let (Self::Refused(why) | Self::Unauthorized(why) | Self::Unavailable(why)) = &mut self;
        *why = format!("{subject}: {why}");
        self
    }
}

fn refused(reason: impl ToString) -> Problem {
    Problem::Refused(reason.to_string())
}

fn decode(base64: &serde_json::Value) -> Option<Vec<u8>> {
    STANDARD.decode(base64.as_str()?).ok()
}

/// Answers [`Query::Image`], from its cache if it can.
pub struct Images {
    cache: Arc<Cache>,
    environment: Arc<Environment>,
}

/// The client and the settings that all questions share.
struct Environment {
    http: HttpClient,
    /// PEM certificates that are trusted besides the system's.
    authorities: String,
    trusted_root: Arc<str>,
    /// Where the trusted root comes from instead.
    tuf: Option<Tuf>,
    roots: tuf::Roots,
    allows_http: bool,
    providers: Vec<CredentialProvider>,
    clouds: Clouds,
    pull_secrets: Vec<String>,
    /// Where Secrets are read, and the namespace of the installation's own.
    cluster: Option<(Api, String)>,
    lifetime: Duration,
}

impl Environment {
    /// Trusts the private CAs too.
    async fn send(&self, call: HttpCall, limit: usize) -> Result<Response<Vec<u8>>, ApiError> {
        let mut by_private = None;
        if !self.authorities.is_empty() && call.url.starts_with("https:") {
            by_private =
                self.http.open(&HttpCall { ca_bundle: self.authorities.clone(), ..call.clone() }).await.ok();
        }
        let (head, body) = match by_private {
            Some(reply) => reply.into_parts(),
            None => self.http.open(&call).await.map_err(ApiError::Transport)?.into_parts(),
        };
        Ok(Response::from_parts(head, read_limited(body, limit).await?))
    }
}

impl Images {
    /// Reads the files that `args` name. Without `uses_own_logins`, only Secrets and what a policy names log in.
    pub fn new(
        args: &Args,
        gate: Gate,
        cluster: Option<(Api, String)>,
        uses_own_logins: bool,
    ) -> Result<Self, String> {
        if cluster.is_some() {
            // The runtime is started here, because threads that a scan started would inherit the scan's low
            // priority.
            std::sync::LazyLock::force(&cache::RUNTIME);
        }
        let environment = Environment {
            http: HttpClient::new(gate),
            authorities: args.authorities()?,
            trusted_root: args.trusted_root()?.into(),
            tuf: args.tuf(),
            roots: tuf::Roots::default(),
            allows_http: args.allow_insecure_registry,
            providers: if uses_own_logins { args.registry_credential_helpers.clone() } else { Vec::new() },
            clouds: Clouds::default(),
            pull_secrets: args.image_pull_secrets.clone(),
            cluster,
            lifetime: Duration::from_secs(args.image_cache_ttl.into()),
        };
        let cache = Cache::new(usize::from(args.image_cache_mib) << 20);
        Ok(Self { cache: Arc::new(cache), environment: Arc::new(environment) })
    }

    /// A Pod's own logins are tried only if the shared ones fail, so that most answers serve every namespace.
    fn answer(&self, key: Key<'_>, deadline: Option<Instant>) -> Answer {
        if key.pull_secrets.is_empty() || self.environment.cluster.is_none() {
            return self.answer_to(Key { pull_secrets: "", ..key }, deadline);
        }
        self.cache.get(&key).unwrap_or_else(|| {
            match self.answer_to(Key { pull_secrets: "", ..key }, deadline) {
                Ok(shared) if shared.value().get("needsLogin").is_none() => Ok(shared),
                _ => self.answer_to(key, deadline),
            }
        })
    }

    fn answer_to(&self, key: Key<'_>, deadline: Option<Instant>) -> Answer {
        if let Some(answer) = self.cache.get(&key) {
            return answer;
        }
        let deadline = deadline.ok_or(Halt::Miss)?;
        let job = || resolver::run(Arc::clone(&self.environment), key.owned());
        self.cache.fetch(&key, deadline, job).unwrap_or_else(|| {
            let subject = if key.question == Question::Blob { "the manifest" } else { key.reference };
            Err(LookupError::Failed(format!("no answer about {subject} before the request's deadline")))
        })
    }
}

impl Lookup for Images {
    fn fetch(&self, query: &Query<'_>, wait: Option<Wait<'_>>) -> Answer {
        let Query::Image { question, reference, detail, terms, policy_namespace, pull_secrets } = *query
        else {
            return NoLookup.fetch(query, wait);
        };
        let deadline = wait.map(|wait| wait.deadline);
        let key = Key { question, reference, detail, terms, policy_namespace, pull_secrets };
        if !question.is_for_data() || reference.contains('@') {
            return self.answer(key, deadline);
        }
        // A tag may move, but what is known of a digest stays true.
        let resolved = self.answer(Key { question: Question::Digest, ..key }, deadline)?;
        match resolved.value().field("digest").as_str() {
            Some(digest) => self.answer(Key { detail: digest, ..key }, deadline),
            None => Err(LookupError::NotFound(resolved.value().field("refusal").text().to_owned())),
        }
    }
}
