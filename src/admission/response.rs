//! Writes an AdmissionReview's response.

use std::fmt::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::PAD;

use super::Envelope;
use crate::value::{Escape, write_json_string};

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static BASE64: std::sync::LazyLock<base64::engine::Simd> =
    std::sync::LazyLock::new(|| base64::engine::Simd::standard(PAD));
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
static BASE64: base64::engine::Scalar = base64::engine::Scalar::new(&base64::alphabet::STANDARD, PAD);

/// By default it allows the request and says nothing.
#[derive(Clone, Copy, Default)]
pub struct Answer<'a> {
    /// Denies the request, with this message.
    pub denial: Option<&'a str>,
    /// The denial has the code 403, as Gatekeeper's have, and not 400.
    pub is_forbidden: bool,
    /// The text of a JSON Patch.
    pub patch: Option<&'a str>,
    pub warnings: &'a [&'a str],
}

impl Answer<'_> {
    pub(super) fn write(&self, envelope: Envelope<'_>, out: &mut String) {
        // Writing to a `String` cannot fail.
        let _ = self.try_write(envelope, out);
    }

    fn try_write(&self, envelope: Envelope<'_>, out: &mut String) -> fmt::Result {
        out.extend([
            r#"{"kind":"AdmissionReview","apiVersion":""#,
            envelope.api_version,
            r#"","response":{"uid":"#,
        ]);
        write_json_string(out, envelope.uid, Escape::Minimal)?;
        if let Some(message) = self.denial {
            out.push_str(r#","allowed":false,"status":{"status":"Failure","code":"#);
            out.push_str(if self.is_forbidden {
                r#"403,"reason":"Forbidden","message":"#
            } else {
                r#"400,"message":"#
            });
            write_json_string(out, message, Escape::Minimal)?;
            out.push('}');
        } else {
            out.push_str(r#","allowed":true"#);
        }
        if let Some(patch) = self.patch {
            out.push_str(r#","patchType":"JSONPatch","patch":""#);
            BASE64.encode_string(patch, out);
            out.push('"');
        }
        for (index, warning) in self.warnings.iter().enumerate() {
            out.push_str(if index == 0 { r#","warnings":["# } else { "," });
            write_warning(out, warning)?;
        }
        out.write_str(if self.warnings.is_empty() { "}}" } else { "]}}" })
    }
}

/// The API server drops a warning that holds a control character.
fn write_warning(out: &mut String, warning: &str) -> fmt::Result {
    if warning.contains(char::is_control) {
        return write_json_string(out, warning.replace(char::is_control, " ").trim_end(), Escape::Minimal);
    }
    write_json_string(out, warning, Escape::Minimal)
}
