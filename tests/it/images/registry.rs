//! A real registry on loopback, the real `cosign`, and a stand-in for what fronts public registries.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::support::{
    Authority, Client, Daemon, Files, Finished, Response, free_port, program, run, wait_until,
};

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const OFFLINE: &str = "--use-signing-config=false --tlog-upload=false -y";
/// `reader:secret`, which the front takes.
pub const LOGIN: &str = "cmVhZGVyOnNlY3JldA==";

pub fn sha256(content: impl AsRef<[u8]>) -> Vec<u8> {
    aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, content.as_ref()).as_ref().to_vec()
}

pub fn digest(content: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", hex::encode(sha256(content)))
}

pub struct Registry {
    pub process: Daemon,
    pub files: Files,
    port: u16,
    /// See [`front`].
    pub front_port: u16,
    /// The environment of the tools.
    pub variables: Vec<(&'static str, String)>,
    cosign: PathBuf,
}

impl Registry {
    pub fn start() -> Option<Self> {
        let (cosign, files) = (program("cosign")?, Files::new(&[]));
        let (process, port) = serve(&files, "plain", &json!({}))?;
        Some(Self { process, files, port, front_port: front(port), variables: Vec::new(), cosign })
    }

    /// The same content over TLS. Its authority is in the file `ca.pem`.
    pub fn with_tls(&self) -> (Daemon, u16) {
        let authority = Authority::generate();
        self.files.write("ca.pem", authority.pem());
        let (certificate, key) = authority.issue().write(&self.files.path("tls"));
        serve(&self.files, "tls", &json!({"tls": {"certificate": certificate, "key": key}})).unwrap()
    }

    pub fn name(&self, image: &str) -> String {
        format!("127.0.0.1:{}/{image}", self.port)
    }

    /// Runs cosign, with any call beyond loopback ending at the front.
    pub fn cosign(&self, arguments: &str) -> Finished {
        self.tool(&self.cosign, arguments)
    }

    /// The same for any program.
    pub fn tool(&self, program: &Path, arguments: &str) -> Finished {
        let (mut command, folder) = (Command::new(program), self.files.path(""));
        command.args(arguments.split_whitespace()).current_dir(&folder).env_clear().env("HOME", &folder);
        let front = format!("http://127.0.0.1:{}", self.front_port);
        command.envs([("COSIGN_PASSWORD", ""), ("HTTPS_PROXY", &front), ("HTTP_PROXY", &front)]);
        run(command.envs(self.variables.iter().cloned()), "")
    }

    /// Makes `NAME.key` and `NAME.pub`, and gives the latter.
    pub fn key_pair(&self, name: &str) -> String {
        self.cosign(&format!("generate-key-pair --output-key-prefix {name}")).success();
        self.files.read(&format!("{name}.pub"))
    }

    pub fn sign(&self, key: &str, image: &str, flags: &str) {
        self.cosign(&format!("sign --key {key} {OFFLINE} {flags} {}", self.name(image))).success();
    }

    pub fn attest(&self, key: &str, image: &str, flags: &str) {
        self.cosign(&format!("attest --key {key} {OFFLINE} {flags} {}", self.name(image))).success();
    }

    /// Gets a path from the registry, for a mock that stands in front of it.
    pub fn relay(&self) -> impl Fn(&str) -> Response + Send + Sync + use<> {
        let client = Client::http(self.port);
        move |target| {
            let (mut connection, accept) = (client.connect().unwrap(), format!("{MANIFEST}, {INDEX}"));
            connection
                .send(
                    format!("GET {target} HTTP/1.1\r\nHost: localhost\r\nAccept: {accept}\r\n\r\n")
                        .as_bytes(),
                )
                .unwrap();
            let mut reply = connection.receive().unwrap();
            reply
                .headers
                .retain(|(name, _)| matches!(name.as_str(), "content-type" | "docker-content-digest"));
            reply
        }
    }

    /// Gives the blob's descriptor.
    pub fn push_blob(&self, repository: &str, media_type: &str, content: &[u8]) -> Value {
        let client = Client::http(self.port);
        let upload = client.post(&format!("/v2/{repository}/blobs/uploads/"), "");
        let path = upload.header("location").unwrap().split_once("/v2/").unwrap().1;
        let path = format!("/v2/{path}&digest={}", digest(content));
        assert_eq!(client.request("PUT", &path, "application/octet-stream", content).status, 201);
        json!({"mediaType": media_type, "digest": digest(content), "size": content.len()})
    }

    /// Gives the manifest's descriptor. Without a tag it is pushed by its digest.
    pub fn push_manifest(&self, repository: &str, tag: Option<&str>, manifest: &Value) -> Value {
        let (text, media_type) = (manifest.to_string(), manifest["mediaType"].as_str().unwrap());
        let path = format!("/v2/{repository}/manifests/{}", tag.unwrap_or(&digest(&text)));
        let reply = Client::http(self.port).request("PUT", &path, media_type, text.as_bytes());
        assert_eq!(reply.status, 201, "{}", reply.text());
        json!({"mediaType": media_type, "digest": digest(&text), "size": text.len()})
    }

    pub fn manifest_of(&self, repository: &str, label: &str, layers: &[Value]) -> Value {
        let config = json!({"os": "linux", "config": {"Labels": {"name": label}}}).to_string();
        let config =
            self.push_blob(repository, "application/vnd.oci.image.config.v1+json", config.as_bytes());
        json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers})
    }

    /// Gives the digest of a new image, which differs from others by its `label`.
    pub fn push_image(&self, repository: &str, tag: &str, label: &str) -> String {
        let pushed = self.push_manifest(repository, Some(tag), &self.manifest_of(repository, label, &[]));
        pushed["digest"].as_str().unwrap().to_owned()
    }

    /// Attaches to image `to` all that is attached to `from`. A forgery also rewrites what was signed to name `to`.
    pub fn copy_signatures(&self, repository: &str, from: &str, to: &str, forges: bool) {
        for suffix in ["", ".sig", ".att"] {
            let tag = |digest: &str| digest.replace(':', "-") + suffix;
            let link =
                self.stored(&format!("repositories/{repository}/_manifests/tags/{}/current/link", tag(from)));
            if let Ok(link) = std::fs::read_to_string(link) {
                let copy = self.copy_manifest(repository, &link, [&from[7..], &to[7..]], forges);
                self.push_manifest(repository, Some(&tag(to)), &copy);
            }
        }
    }

    fn copy_manifest(&self, repository: &str, digest: &str, [from, to]: [&str; 2], forges: bool) -> Value {
        let manifest = String::from_utf8(self.read(digest)).unwrap();
        let mut manifest: Value = serde_json::from_str(&manifest.replace(from, to)).unwrap();
        let replace = |old: &mut Value, new: Value| {
            (old["digest"], old["size"]) = (new["digest"].clone(), new["size"].clone())
        };
        for listed in manifest.get_mut("manifests").and_then(Value::as_array_mut).into_iter().flatten() {
            let copy = self.copy_manifest(repository, listed["digest"].as_str().unwrap(), [from, to], forges);
            replace(listed, self.push_manifest(repository, None, &copy));
        }
        for layer in
            manifest.get_mut("layers").and_then(Value::as_array_mut).filter(|_| forges).into_iter().flatten()
        {
            let content = self.read(layer["digest"].as_str().unwrap());
            let mut blob =
                regex::bytes::Regex::new(from).unwrap().replace_all(&content, to.as_bytes()).into_owned();
            let json: Value = serde_json::from_slice(&blob).unwrap_or_default();
            if let Some(payload) = json.get("dsseEnvelope").unwrap_or(&json)["payload"].as_str() {
                let engine = if json.get("protected").is_some() { URL_SAFE_NO_PAD } else { STANDARD };
                let statement = String::from_utf8(engine.decode(payload).unwrap()).unwrap();
                blob = json.to_string().replace(payload, &engine.encode(statement.replace(from, to))).into();
            }
            replace(layer, self.push_blob(repository, "", &blob));
        }
        manifest
    }

    fn stored(&self, path: &str) -> PathBuf {
        self.files.path("storage/docker/registry/v2").join(path)
    }

    fn read(&self, digest: &str) -> Vec<u8> {
        std::fs::read(self.stored(&format!("blobs/sha256/{}/{}/data", &digest[7..9], &digest[7..]))).unwrap()
    }
}

fn serve(files: &Files, name: &str, http: &Value) -> Option<(Daemon, u16)> {
    let (port, file) = (free_port(), format!("{name}.yaml"));
    let storage = json!({"filesystem": {"rootdirectory": files.path("storage")}});
    let mut config = json!({"version": "0.1", "log": {"level": "error"}, "storage": storage, "http": http});
    config["http"]["addr"] = format!("127.0.0.1:{port}").into();
    files.write(&file, config.to_string());
    let mut command = Command::new(program("docker-registry")?);
    let log = files.path("").join(Path::new(name).with_extension("log"));
    let process = Daemon::spawn(command.arg("serve").arg(files.path(&file)), &log);
    wait_until("the registry", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    Some((process, port))
}

/// Demands a token, then redirects to the registry. The repository `busy` is rate-limited, and `slow` never answers.
fn front(registry_port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let answer = move |mut stream: TcpStream| -> Option<()> {
        let mut first = [0];
        stream.peek(&mut first).ok().filter(|_| first[0].is_ascii_uppercase())?;
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let (path, has) =
            (head.first()?.split(' ').nth(1)?, |value| head.iter().any(|line| line.ends_with(value)));
        let (status, body) = match path.split(['/', '?']).nth(2).unwrap_or_default() {
            "busy" => ("429 Too Many Requests".to_owned(), ""),
            "slow" => return std::io::copy(&mut &stream, &mut std::io::sink()).ok().map(drop),
            _ if path.starts_with("/token") && has(LOGIN) => ("200 OK".to_owned(), r#"{"token": "granted"}"#),
            _ if has("Bearer granted") => {
                (format!("307 Moved\r\nLocation: http://127.0.0.1:{registry_port}{path}"), "")
            }
            _ => (
                format!(
                    "401 No\r\nWWW-Authenticate: Bearer realm=\"http://127.0.0.1:{port}/token\",service=\"s\""
                ),
                "",
            ),
        };
        write!(
            stream,
            "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .ok()
    };
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|it| drop(std::thread::spawn(move || answer(it))))
    });
    port
}
