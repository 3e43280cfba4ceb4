//! The logins in a Docker configuration, which is also what a pull Secret holds. They are matched as the kubelet does.

use std::cmp::Reverse;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value as Json;

use crate::text::wildcard;

pub const DOCKER_HUB: &str = "index.docker.io";

/// The user that goes with a refresh token of ACR.
pub const ACR_TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

pub fn basic(user: &str, password: &str) -> String {
    STANDARD.encode(format!("{user}:{password}"))
}

/// The logins for a repository, with the longest path first. Each is `user:password` in base64.
pub fn logins_in(config: &Json, host: &str, path: &str) -> Vec<String> {
    let entries = config.get("auths").unwrap_or(config).as_object().into_iter().flatten();
    let mut matching: Vec<_> = entries
        .map(|(server, entry)| (split(server), entry))
        .filter(|((pattern, prefix), _)| is_host_of(pattern, host) && is_below(prefix, path))
        .collect();
    matching.sort_by_key(|((pattern, prefix), _)| (Reverse(prefix.len()), pattern.contains('*')));
    matching.into_iter().filter_map(|(_, entry)| login_of(entry)).collect()
}

/// The same for the configuration of the user who runs usher, which may name a credential helper.
pub async fn own_logins(host: &str, path: &str) -> Result<Vec<String>, String> {
    let folder = std::env::var_os("DOCKER_CONFIG").map(PathBuf::from);
    let Some(folder) = folder.or_else(|| Some(std::env::home_dir()?.join(".docker"))) else {
        return Ok(Vec::new());
    };
    let file = folder.join("config.json");
    let Ok(text) = tokio::fs::read(&file).await else { return Ok(Vec::new()) };
    let config: Json =
        serde_json::from_slice(&text).map_err(|error| format!("{}: {error}", file.display()))?;
    let logins = logins_in(&config, host, path);
    let server = if host == DOCKER_HUB { format!("https://{host}/v1/") } else { host.to_owned() };
    let helper = config["credHelpers"][&server].as_str().or(config["credsStore"].as_str());
    let Some(helper) = helper.filter(|_| logins.is_empty()) else { return Ok(logins) };
    let program = format!("docker-credential-{helper}");
    let ask = move || ask_helper(&program, &server).map_err(|error| format!("cannot run {program}: {error}"));
    Ok(tokio::task::spawn_blocking(ask).await.map_err(|error| error.to_string())??.into_iter().collect())
}

fn ask_helper(program: &str, server: &str) -> std::io::Result<Option<String>> {
    let mut helper = Command::new(program);
    let mut helper =
        helper.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let asked = helper.stdin.take().map(|mut input| input.write_all(server.as_bytes()));
    let answer: Json = serde_json::from_slice(&helper.wait_with_output()?.stdout).unwrap_or_default();
    asked.transpose()?;
    // That name marks an identity token, which ACR takes as the password of this user.
    let user = answer["Username"].as_str().map(|it| it.replace("<token>", ACR_TOKEN_USER));
    Ok(user.zip(answer["Secret"].as_str()).map(|(user, password)| basic(&user, password)))
}

fn login_of(entry: &Json) -> Option<String> {
    let given = |key: &str| entry[key].as_str().filter(|it| !it.is_empty());
    let login = match given("auth") {
        // `echo` without `-n` leaves a newline in it.
        Some(auth) => {
            String::from_utf8(STANDARD.decode(auth.trim()).ok()?).ok()?.trim_end_matches(['\r', '\n']).into()
        }
        None => format!("{}:{}", given("username")?, given("password").unwrap_or_default()),
    };
    let (user, password) = login.split_once(':')?;
    Some(basic(user, given("identitytoken").unwrap_or(password)))
}

/// Docker writes servers as hosts or as URLs, which may end in the version of the API.
fn split(server: &str) -> (&str, &str) {
    let address = server.split_once("://").map_or(server, |(_, address)| address);
    let (host, path) = address.split_once('/').unwrap_or((address, ""));
    let path = ["v1/", "v2/"].iter().find_map(|version| path.strip_prefix(version)).unwrap_or(path);
    let path = if matches!(path, "v1" | "v2") { "" } else { path.trim_end_matches('/') };
    (if matches!(host, "docker.io" | "registry-1.docker.io") { DOCKER_HUB } else { host }, path)
}

/// A `*` stands for a part of one label, and the ports must be equal.
fn is_host_of(pattern: &str, host: &str) -> bool {
    let [pattern, host] = [pattern, host].map(str::to_ascii_lowercase);
    let [(pattern, wanted_port), (name, port)] =
        [&pattern, &host].map(|it| it.rsplit_once(':').unwrap_or((it, "")));
    wanted_port == port
        && pattern.split('.').count() == name.split('.').count()
        && pattern.split('.').zip(name.split('.')).all(|(pattern, label)| wildcard::matches(pattern, label))
}

fn is_below(prefix: &str, path: &str) -> bool {
    prefix.is_empty()
        || path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_login_goes_only_to_its_host_and_path_and_the_closest_comes_first() {
        let servers = "r.io *.r.io r.io/team-a https://r.io/v2/team-a/app/ r.io:5000 https://index.docker.io/v1/ a.r.io";
        let entries = servers.split(' ').map(|it| (it.to_owned(), json!({"username": "u", "password": it})));
        let config = json!({"auths": Json::from_iter(entries)});
        for (host, path, expected) in [
            ("r.io", "team-a/app", "https://r.io/v2/team-a/app/ r.io/team-a r.io"),
            ("r.io", "team-ab/app", "r.io"),
            ("r.io", "team-b/app", "r.io"),
            ("r.io:5000", "team-a", "r.io:5000"),
            ("A.r.io", "app", "a.r.io *.r.io"),
            ("a.b.r.io", "app", ""),
            ("a.r.io:5000", "app", ""),
            (DOCKER_HUB, "library/nginx", "https://index.docker.io/v1/"),
        ] {
            let expected: Vec<_> = expected.split_whitespace().map(|it| basic("u", it)).collect();
            assert_eq!(logins_in(&config, host, path), expected, "{host}/{path}");
        }
    }
}
