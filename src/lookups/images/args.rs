//! The flags about registries and signatures.

use std::path::{Path, PathBuf};

use sigstore_verify::Verifier;
use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};

use super::pem_blocks::pem_blocks;
use crate::engine::image_terms::Tuf;
use crate::policy::classic::CredentialProvider;

const CACHE_SECONDS: u32 = 3600;
const CACHE_MIB: u16 = 32;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "image-args")]
#[command(next_help_heading = "Images")]
pub struct Args {
    /// PEM certificates that registries are trusted by, besides the system's
    #[arg(long, env = "USHER_REGISTRY_CA", value_name = "FILE")]
    pub registry_ca: Option<PathBuf>,
    /// Fall back on plain HTTP with any registry
    #[arg(long, env = "USHER_ALLOW_INSECURE_REGISTRY")]
    pub allow_insecure_registry: bool,
    /// Secrets in usher's namespace with credentials for registries
    #[arg(long, env = "USHER_IMAGE_PULL_SECRETS", value_name = "NAME", value_delimiter = ',')]
    pub image_pull_secrets: Vec<String>,
    /// Which of usher's own logins are used; `default` is Docker's configuration
    #[arg(long, env = "USHER_REGISTRY_CREDENTIAL_HELPERS", value_name = "LIST", value_delimiter = ',')]
    #[arg(default_values_t = CredentialProvider::ALL)]
    pub registry_credential_helpers: Vec<CredentialProvider>,
    /// A Sigstore trusted_root.json [default: that of the public instance, built in]
    #[arg(long, env = "USHER_TRUSTED_ROOT", value_name = "FILE")]
    pub trusted_root: Option<PathBuf>,
    /// Follow the trusted root of the public Sigstore instance by TUF; each --tuf flag implies this
    #[arg(long, env = "USHER_ENABLE_TUF", conflicts_with = "trusted_root")]
    pub enable_tuf: bool,
    /// The URL or the folder of another TUF repository
    #[arg(long, env = "USHER_TUF_MIRROR", value_name = "URL", conflicts_with = "trusted_root")]
    pub tuf_mirror: Option<String>,
    /// The file or the URL of that repository's first root.json
    #[arg(long, env = "USHER_TUF_ROOT", value_name = "FILE", conflicts_with = "trusted_root")]
    pub tuf_root: Option<String>,
    /// That root.json itself, in base64
    #[arg(long, env = "USHER_TUF_ROOT_RAW", value_name = "BASE64", conflicts_with = "trusted_root")]
    pub tuf_root_raw: Option<String>,
    /// How long a verified digest is remembered
    #[arg(long, env = "USHER_IMAGE_CACHE_TTL", value_name = "SECONDS", default_value_t = CACHE_SECONDS)]
    pub image_cache_ttl: u32,
    /// Mebibytes for what is remembered about images
    #[arg(long, env = "USHER_IMAGE_CACHE_MIB", value_name = "N", default_value_t = CACHE_MIB)]
    pub image_cache_mib: u16,
}

impl Default for Args {
    fn default() -> Self {
        Self {
            registry_ca: None,
            allow_insecure_registry: false,
            image_pull_secrets: Vec::new(),
            registry_credential_helpers: CredentialProvider::ALL.into(),
            trusted_root: None,
            enable_tuf: false,
            tuf_mirror: None,
            tuf_root: None,
            tuf_root_raw: None,
            image_cache_ttl: CACHE_SECONDS,
            image_cache_mib: CACHE_MIB,
        }
    }
}

impl Args {
    pub(super) fn authorities(&self) -> Result<String, String> {
        let Some(path) = &self.registry_ca else { return Ok(String::new()) };
        let text = read(path)?;
        match pem_blocks(&text, "CERTIFICATE") {
            Ok(_) => Ok(text),
            Err(_) => Err(format!("{} holds no PEM certificate", path.display())),
        }
    }

    pub(super) fn tuf(&self) -> Option<Tuf> {
        let [mirror, root_path, root_data] =
            [&self.tuf_mirror, &self.tuf_root, &self.tuf_root_raw].map(|it| it.clone().unwrap_or_default());
        Some(Tuf { mirror, root_path, root_data }).filter(|tuf| self.enable_tuf || *tuf != Tuf::default())
    }

    pub(super) fn trusted_root(&self) -> Result<String, String> {
        let Some(path) = &self.trusted_root else { return Ok(SIGSTORE_PRODUCTION_TRUSTED_ROOT.to_owned()) };
        let text = read(path)?;
        let invalid = |why: String| format!("{} is no Sigstore trusted root: {why}", path.display());
        let root = TrustedRoot::from_json(&text).map_err(|error| invalid(error.to_string()))?;
        Verifier::new(&root).map_err(|error| invalid(error.to_string()))?;
        Ok(text)
    }
}

fn read(path: &Path) -> Result<String, String> {
    std::fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}
