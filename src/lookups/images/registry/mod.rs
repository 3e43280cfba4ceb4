//! One repository of a registry, by the OCI distribution specification.

mod logins;
mod session;

use http::{Method, header};
use serde_json::{Value as Json, json};
use sigstore_verify::crypto::sha256;

pub use self::logins::Asker;
use self::logins::Logins;
pub use self::session::MAX_BODY;
use self::session::{Reply, Request, Session, header_of};
use super::docker_config::DOCKER_HUB;
use super::{Environment, Problem, refused};
use crate::engine::image_terms::Access;
use crate::text::ImageRef;

/// A list of referrers that is longer is refused, since the one that is left out could be the one that matters.
const MAX_PAGES: usize = 50;

pub struct Repository<'e>(Session<'e>);

impl<'e> Repository<'e> {
    pub async fn open(
        environment: &'e Environment,
        image: &ImageRef<'_>,
        access: &Access,
        asker: Asker<'_>,
    ) -> Result<Self, Problem> {
        // The name is completed as Docker's client does.
        let (host, path): (String, String) = match image.registry.unwrap_or(DOCKER_HUB) {
            "docker.io" | DOCKER_HUB if image.path.contains('/') => (DOCKER_HUB.into(), image.path.into()),
            "docker.io" | DOCKER_HUB => (DOCKER_HUB.into(), format!("library/{}", image.path)),
            host => (host.into(), image.path.into()),
        };
        let logins = Logins::gather(environment, &host, &path, access, asker).await?;
        Ok(Self(Session::new(environment, (host, path), logins, access.insecure)))
    }

    pub fn host(&self) -> &str {
        &self.0.host
    }

    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// The digest that `image` names, or else the one that its tag stands for.
    pub async fn digest_of(&mut self, image: &ImageRef<'_>) -> Result<String, Problem> {
        if let Some(digest) = image.digest {
            return Ok(digest.to_owned());
        }
        let tag = image.tag.unwrap_or("latest");
        let target = &format!("manifests/{tag}");
        // Registries do not count a HEAD as a pull.
        let reply = self.0.request(&Request { method: Method::HEAD, target, ..Request::default() }).await?;
        let reply = reply.ok_or_else(|| self.lacks(tag))?;
        if let Some(digest) = header_of(&reply, "docker-content-digest").filter(|digest| is_digest(digest)) {
            return Ok(digest.to_owned());
        }
        self.get(target).await?.map(|reply| digest(reply.body())).ok_or_else(|| self.lacks(tag))
    }

    pub async fn tagged(&mut self, tag: &str) -> Result<Option<Json>, Problem> {
        self.get(&format!("manifests/{tag}")).await?.map(|reply| parse(reply.body())).transpose()
    }

    pub async fn manifest(&mut self, digest: &str) -> Result<Json, Problem> {
        parse(&self.content("manifests", digest).await?)
    }

    /// The manifest of a listed referrer. A list under a tag still names those that a clean-up has deleted.
    pub async fn referrer(&mut self, listed: &Json) -> Result<Option<Json>, Problem> {
        self.content_if_kept("manifests", text(&listed["digest"])).await?.map(|it| parse(&it)).transpose()
    }

    pub async fn blob(&mut self, digest: &str) -> Result<Vec<u8>, Problem> {
        self.content("blobs", digest).await
    }

    /// The descriptors of what refers to `digest`. A registry without that API keeps them under a tag.
    pub async fn referrers(&mut self, digest: &str) -> Result<Vec<Json>, Problem> {
        let outage = match self.list_referrers(digest).await {
            Ok(Some(listed)) => return Ok(listed),
            Err(outage @ Problem::Unavailable(_)) => Some(outage),
            Ok(None) | Err(_) => None,
        };
        match self.tagged(&digest.replace(':', "-")).await? {
            Some(index) => Ok(items(&index["manifests"]).to_vec()),
            None => outage.map_or(Ok(Vec::new()), Err),
        }
    }

    async fn list_referrers(&mut self, digest: &str) -> Result<Option<Vec<Json>>, Problem> {
        let (mut target, mut listed) = (format!("referrers/{digest}"), Vec::new());
        for _ in 0..MAX_PAGES {
            let Some(reply) = self.get(&target).await? else { return Ok(None) };
            listed.extend_from_slice(items(&parse(reply.body())?["manifests"]));
            match next_page(&reply) {
                Some(query) if query.starts_with('?') => target = format!("referrers/{digest}{query}"),
                Some(next) => target = next.to_owned(),
                None => return Ok(Some(listed)),
            }
        }
        Err(Problem::Unavailable(format!("{digest} has more than {MAX_PAGES} pages of referrers")))
    }

    /// Gives the blob's descriptor.
    pub async fn push_blob(&mut self, media_type: &str, content: Vec<u8>) -> Result<Json, Problem> {
        self.0.actions = "pull,push";
        let (digest, size) = (digest(&content), content.len());
        let begun = self
            .0
            .request(&Request { method: Method::POST, target: "blobs/uploads/", ..Request::default() })
            .await?;
        let location = begun.as_ref().and_then(|reply| header_of(reply, header::LOCATION));
        let location = location.ok_or_else(|| self.lacks("place for an upload"))?;
        let target = &format!("{location}{}digest={digest}", if location.contains('?') { '&' } else { '?' });
        self.put(target, "application/octet-stream", content).await?;
        Ok(json!({"mediaType": media_type, "size": size, "digest": digest}))
    }

    /// Gives the manifest's digest.
    pub async fn push_manifest(&mut self, tag: &str, manifest: &Json) -> Result<String, Problem> {
        let content = manifest.to_string().into_bytes();
        let digest = digest(&content);
        self.put(&format!("manifests/{tag}"), text(&manifest["mediaType"]), content).await?;
        Ok(digest)
    }

    async fn put(&mut self, target: &str, content_type: &str, content: Vec<u8>) -> Result<(), Problem> {
        let reply = self
            .0
            .request(&Request { method: Method::PUT, target, content_type, body: content.into() })
            .await?;
        reply.map(drop).ok_or_else(|| self.lacks("place for an upload"))
    }

    async fn get(&mut self, target: &str) -> Result<Option<Reply>, Problem> {
        self.0.request(&Request { target, ..Request::default() }).await
    }

    async fn content(&mut self, kind: &str, wanted: &str) -> Result<Vec<u8>, Problem> {
        self.content_if_kept(kind, wanted).await?.ok_or_else(|| self.lacks(wanted))
    }

    async fn content_if_kept(&mut self, kind: &str, wanted: &str) -> Result<Option<Vec<u8>>, Problem> {
        if !is_digest(wanted) {
            return Err(refused(format_args!("{wanted:?} is no sha256 digest")));
        }
        let Some(body) = self.get(&format!("{kind}/{wanted}")).await?.map(Reply::into_body) else {
            return Ok(None);
        };
        if digest(&body) != wanted {
            return Err(refused(format_args!("what {} gave for {wanted} has another digest", self.host())));
        }
        Ok(Some(body))
    }

    fn lacks(&self, name: &str) -> Problem {
        refused(format_args!("{}/{} has no {name}", self.host(), self.path()))
    }
}

fn next_page(reply: &Reply) -> Option<&str> {
    let headers = reply.headers().get_all(header::LINK).into_iter().filter_map(|it| it.to_str().ok());
    let mut links = headers.flat_map(|it| it.split('<')).filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.replace('"', "").contains("rel=next")).map(|(target, _)| target)
}

pub fn parse(body: &[u8]) -> Result<Json, Problem> {
    serde_json::from_slice(body)
        .map_err(|error| refused(format_args!("invalid JSON in the registry: {error}")))
}

pub fn parse_reference(reference: &str) -> Result<ImageRef<'_>, Problem> {
    ImageRef::parse(reference).map_err(|error| refused(format_args!("invalid image {reference:?}: {error}")))
}

pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

fn digest(content: &[u8]) -> String {
    format!("sha256:{}", sha256(content).to_hex())
}

fn is_digest(text: &str) -> bool {
    let hex = text.strip_prefix("sha256:").unwrap_or_default();
    hex.len() == 64 && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
