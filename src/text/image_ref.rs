//! Container image references, in the grammar of the distribution project.

use std::fmt;

const MAX_PATH_LENGTH: usize = 255;
const MAX_TAG_LENGTH: usize = 128;

/// `[registry/]path[:tag][@digest]` as written: no default is filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageRef<'a> {
    pub registry: Option<&'a str>,
    pub path: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

/// Why a text is not an image reference. The wording is the one that container tools print.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImageRefError {
    #[error("invalid reference format")]
    Format,
    #[error("repository name must be lowercase")]
    Uppercase,
    #[error("repository name must not be more than {MAX_PATH_LENGTH} characters")]
    TooLong,
    #[error("unsupported digest algorithm")]
    DigestAlgorithm,
    #[error("invalid checksum digest length")]
    DigestLength,
    #[error("invalid checksum digest format")]
    DigestFormat,
}

impl<'a> ImageRef<'a> {
    pub fn parse(text: &'a str) -> Result<Self, ImageRefError> {
        let (rest, digest) = split_off(text, '@');
        let (registry, rest) = match rest.split_once('/') {
            Some((first, rest)) if names_a_registry(first) => (Some(first), rest),
            _ => (None, rest),
        };
        let (path, tag) = split_off(rest, ':');
        // In this grammar, a first component that is not a valid host name, such as `a_b.test`, belongs to the
        // path.
        let may_lead = |first: &str| is_registry(first) || check_path(first).is_ok();
        if !(registry.is_none_or(may_lead) && tag.is_none_or(is_tag)) {
            return Err(ImageRefError::Format);
        }
        check_path(path)?;
        digest.map_or(Ok(()), check_digest)?;
        Ok(Self { registry, path, tag, digest })
    }

    /// The last component of the path: `nginx` in `library/nginx`.
    pub fn name(&self) -> &'a str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }
}

impl fmt::Display for ImageRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(registry) = self.registry {
            write!(f, "{registry}/")?;
        }
        f.write_str(self.path)?;
        if let Some(tag) = self.tag {
            write!(f, ":{tag}")?;
        }
        self.digest.map_or(Ok(()), |digest| write!(f, "@{digest}"))
    }
}

fn split_off(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

/// A first component is a registry only when it could not be somebody's user name.
fn names_a_registry(first: &str) -> bool {
    let telling = |byte: u8| matches!(byte, b'.' | b':' | b'A'..=b'Z');
    first == "localhost" || first.bytes().any(telling)
}

fn consists_of(text: &str, allowed: impl Fn(u8) -> bool) -> bool {
    !text.is_empty() && text.bytes().all(allowed)
}

fn is_registry(text: &str) -> bool {
    let host = match text.rsplit_once(':') {
        Some((host, port)) if consists_of(port, |byte| byte.is_ascii_digit()) => host,
        _ => text,
    };
    if let Some(address) = host.strip_prefix('[').and_then(|h| h.strip_suffix(']')) {
        return consists_of(address, |byte| byte.is_ascii_hexdigit() || byte == b':');
    }
    host.split('.').all(|label| {
        consists_of(label, |byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && !label.starts_with('-')
            && !label.ends_with('-')
    })
}

fn is_tag(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-');
    consists_of(text, allowed) && !text.starts_with(['.', '-']) && text.len() <= MAX_TAG_LENGTH
}

/// Letters and digits, separated by `/`, `.`, `_`, `__` or a run of `-`.
fn check_path(path: &str) -> Result<(), ImageRefError> {
    let bytes = path.as_bytes();
    let bounded = [bytes.first(), bytes.last()].iter().all(|end| end.is_some_and(u8::is_ascii_alphanumeric));
    let mut previous = [b'a'; 2];
    let separated = bytes.iter().all(|&byte| {
        let [earlier, last] = previous;
        previous = [last, byte];
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'A'..=b'Z' => true,
            b'/' | b'.' => last.is_ascii_alphanumeric(),
            b'-' => last.is_ascii_alphanumeric() || last == b'-',
            b'_' => last.is_ascii_alphanumeric() || last == b'_' && earlier != b'_',
            _ => false,
        }
    });
    if !(bounded && separated) {
        Err(ImageRefError::Format)
    } else if bytes.iter().any(u8::is_ascii_uppercase) {
        Err(ImageRefError::Uppercase)
    } else if bytes.len() > MAX_PATH_LENGTH {
        Err(ImageRefError::TooLong)
    } else {
        Ok(())
    }
}

fn check_digest(digest: &str) -> Result<(), ImageRefError> {
    let (algorithm, hex) = digest
        .split_once(':')
        .filter(|(_, hex)| hex.len() >= 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .ok_or(ImageRefError::Format)?;
    let length = match algorithm {
        "sha256" => 64,
        "sha384" => 96,
        "sha512" => 128,
        _ => return Err(ImageRefError::DigestAlgorithm),
    };
    if hex.len() != length {
        Err(ImageRefError::DigestLength)
    } else if hex.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Err(ImageRefError::DigestFormat)
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_without_defaults() {
        for (text, registry, path, tag) in [
            ("nginx", None, "nginx", None),
            ("team/app__x:1.2", None, "team/app__x", Some("1.2")),
            ("localhost/app", Some("localhost"), "app", None),
            ("localhost:5000", None, "localhost", Some("5000")),
            ("r.test:443/a/b--c:V", Some("r.test:443"), "a/b--c", Some("V")),
            ("a_b.test/app", Some("a_b.test"), "app", None),
            ("[::1]:5000/app", Some("[::1]:5000"), "app", None),
        ] {
            let image = ImageRef::parse(text);
            let parts = image.map(|image| (image.registry, image.path, image.tag));
            assert_eq!(parts, Ok((registry, path, tag)));
            assert_eq!(image.map(|image| image.to_string()).as_deref(), Ok(text));
        }
        let digest = format!("sha256:{}", "a".repeat(64));
        let text = format!("app:1@{digest}");
        assert_eq!(ImageRef::parse(&text).map(|i| i.digest), Ok(Some(&*digest)));
    }

    #[test]
    fn says_what_is_wrong() {
        for text in ["", "a b", "a:", "a//b", "a/", "a:-x", "-r.test/a", "a@x", "é"] {
            assert_eq!(ImageRef::parse(text), Err(ImageRefError::Format), "{text}");
        }
        assert_eq!(ImageRef::parse("Nginx"), Err(ImageRefError::Uppercase));
        let short = format!("a@sha256:{}", "0".repeat(40));
        assert_eq!(ImageRef::parse(&short), Err(ImageRefError::DigestLength));
    }
}
