//! Rules about who signed an image or a manifest.
//!
//! Each image rule runs twice. While mutating it pins digests and has no result of its own. While validating it
//! decides, from the registry's answers and never from an annotation; by then those answers are cached.

mod annotation;
mod attestation;
mod attestors;
mod cel;
mod classic;
mod image;
mod manifests;
mod required;

pub use self::cel::ImageLibrary;
pub use self::classic::VerifyImages;
pub use self::manifests::Manifests;
