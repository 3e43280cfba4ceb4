//! Sigstore's trusted root, from a TUF repository.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::StatusCode;
use serde_json::json;
use sigstore_tuf::transport::FetchFuture;
use sigstore_tuf::{Error, MemoryStore, Repository, Updater};
use sigstore_verify::trust_root::SigstoreInstance;

use super::renewed::{Fetched, Renewed};
use super::trust::{authorities_of, logs_of};
use super::{Environment, Problem, refused};
use crate::engine::image_terms::Tuf;
use crate::lookups::HttpCall;

/// The repository is read again after half of this, and the rest bridges an outage.
const LIFETIME: Duration = Duration::from_secs(2 * 3600);

const MAX_FILE: usize = 4 << 20;

#[derive(Default)]
pub struct Roots {
    trusted: Renewed<Arc<str>>,
    /// The metadata that has been seen, so that a mirror cannot go back to an older one.
    seen: Renewed<Arc<MemoryStore>>,
}

struct Mirror {
    environment: Arc<Environment>,
    url: String,
}

impl Roots {
    pub async fn get(&self, tuf: &Tuf, environment: &Arc<Environment>) -> Result<Arc<str>, Problem> {
        let key = json!(tuf).to_string();
        let store = self.seen.get(&key, async { Ok((Arc::default(), Duration::MAX)) }).await?;
        let fetched = self.trusted.get(&key, fetch(tuf, store, environment)).await;
        fetched.map_err(|problem| problem.about("the TUF repository"))
    }
}

async fn fetch(tuf: &Tuf, store: Arc<MemoryStore>, environment: &Arc<Environment>) -> Fetched<Arc<str>> {
    let public = SigstoreInstance::PublicGood;
    let root = match (tuf.root_path.as_str(), tuf.root_data.as_str()) {
        ("", "") => public.tuf_root().to_vec(),
        ("", data) => {
            let data: String = data.split_whitespace().collect();
            STANDARD.decode(data).map_err(|_| refused("its root is not in base64"))?
        }
        (path, _) => {
            let root = read(path, environment).await.map_err(Problem::Unavailable)?;
            root.ok_or_else(|| refused(format_args!("there is no {path}")))?
        }
    };
    let url = if tuf.mirror.is_empty() { public.tuf_url() } else { tuf.mirror.trim_end_matches('/') };
    let mirror = Mirror { environment: Arc::clone(environment), url: url.into() };
    let (mut updater, now) =
        (Updater::new(mirror, &root).map_err(problem)?.with_store(store), jiff1::Timestamp::now());
    updater.refresh(now).await.map_err(problem)?;
    let mut target = async |name: &str| match updater.get_target(name, now).await {
        Err(Error::TargetNotFound(_)) => Ok(None),
        read => Ok(Some(String::from_utf8(read.map_err(problem)?).map_err(refused)?)),
    };
    if let Some(root) = target("trusted_root.json").await? {
        return Ok((root.into(), LIFETIME));
    }
    // Sigstore's older scaffolding publishes each part by itself.
    let (fulcio, rekor, ctfe) =
        (target("fulcio_v1.crt.pem").await?, target("rekor.pub").await?, target("ctfe.pub").await?);
    if fulcio.is_none() && rekor.is_none() {
        return Err(refused("it has no trusted_root.json"));
    }
    let logs = |keys: Option<String>| {
        keys.map_or(Ok(json!([])), |keys| logs_of("", &keys)).map_err(Problem::Refused)
    };
    let fulcio = fulcio
        .map(|pem| super::pem_blocks::pem_blocks(&pem, "CERTIFICATE"))
        .transpose()
        .map_err(Problem::Refused)?;
    let root = json!({
        "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
        "certificateAuthorities": fulcio.map_or(json!([]), |chain| authorities_of(&chain)),
        "tlogs": logs(rekor)?,
        "ctlogs": logs(ctfe)?,
    });
    Ok((root.to_string().into(), LIFETIME))
}

fn problem(error: Error) -> Problem {
    let why = crate::kube::causes(&error);
    if matches!(error, Error::Transport { .. }) { Problem::Unavailable(why) } else { Problem::Refused(why) }
}

/// `place` is a URL or a file. Gives `None` for what does not exist.
async fn read(place: &str, environment: &Environment) -> Result<Option<Vec<u8>>, String> {
    if !Tuf::is_url(place) {
        let path = place.trim_start_matches("file://");
        return match tokio::fs::metadata(path).await {
            Ok(file) if file.is_file() && file.len() <= MAX_FILE as u64 => {
                tokio::fs::read(path).await.map(Some).map_err(|error| format!("cannot read {path}: {error}"))
            }
            _ => Ok(None),
        };
    }
    let reply = environment
        .send(HttpCall { url: place.into(), ..HttpCall::default() }, MAX_FILE)
        .await
        .map_err(|error| error.to_string())?;
    match reply.status() {
        // Buckets answer with 403 for what they do not have.
        StatusCode::NOT_FOUND | StatusCode::FORBIDDEN => Ok(None),
        status if status.is_success() => Ok(Some(reply.into_body())),
        status => Err(format!("it answered {status}")),
    }
}

impl Mirror {
    fn fetch(&self, place: String, max_length: u64) -> FetchFuture<'_> {
        Box::pin(async move {
            match read(&place, &self.environment).await.map_err(Error::transport)? {
                Some(file) if file.len() as u64 > max_length => {
                    Err(Error::Malformed("a file is too long".into()))
                }
                file => Ok(file),
            }
        })
    }
}

impl Repository for Mirror {
    fn fetch_metadata<'a>(&'a self, name: &'a str, max_length: u64) -> FetchFuture<'a> {
        self.fetch(format!("{}/{name}", self.url), max_length)
    }

    fn fetch_target<'a>(&'a self, path: &'a str, max_length: u64) -> FetchFuture<'a> {
        self.fetch(format!("{}/targets/{path}", self.url), max_length)
    }
}
