//! Policies from a registry.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::engine::image_terms::{Identity, Logs, Signer, Terms};
use crate::lookups::images::{self, Bundle, Images};
use crate::policy::{Diagnostic, Source, files};

/// Whose signature a bundle must have.
#[derive(clap::Args)]
#[command(next_help_heading = "Policies from a registry")]
pub struct BundleSigner {
    /// A file with Cosign's public keys or Notary's CA certificates, or a key in a KMS
    #[arg(long, env = "USHER_POLICIES_KEY", value_name = "KEY")]
    policies_key: Option<String>,
    /// The subject of a keyless signature; `*` is a wildcard
    #[arg(long, env = "USHER_POLICIES_SUBJECT", value_name = "PATTERN")]
    #[arg(requires = "policies_issuer", conflicts_with = "policies_key")]
    policies_subject: Option<String>,
    /// Its issuer
    #[arg(long, env = "USHER_POLICIES_ISSUER", value_name = "URL", requires = "policies_subject")]
    policies_issuer: Option<String>,
}

impl BundleSigner {
    pub fn is_given(&self) -> bool {
        self.policies_key.is_some() || self.policies_subject.is_some()
    }

    fn terms(&self) -> Result<Option<Terms>, String> {
        let signer = match &self.policies_key {
            Some(address) if Signer::scheme_of(address).is_some() => {
                Signer::keys(address).map_err(|it| it.message)?
            }
            Some(path) => match files::read_file(path.as_ref()).map_err(|it| it.message)?.text.clone() {
                pem if pem.contains("BEGIN CERTIFICATE") => {
                    Signer::Notary { authorities: pem, time_stampers: None }
                }
                pem if pem.contains("BEGIN PUBLIC KEY") => Signer::Keys(pem),
                _ => return Err(format!("{path} holds neither a public key nor a certificate in PEM")),
            },
            None if self.policies_subject.is_none() => return Ok(None),
            None => {
                let (subject, issuer) = (self.policies_subject.clone(), self.policies_issuer.clone());
                let identities = vec![Identity { subject, issuer, subject_regex: None, issuer_regex: None }];
                Signer::Keyless { roots: None, identities, extensions: Default::default() }
            }
        };
        // Policies that are private are seldom recorded in a public log, and a key needs none.
        let logs = Logs { ignore_log: self.policies_key.is_some(), ..Logs::default() };
        Ok(Some(Terms { signer, logs, enough: Some(1), ..Terms::default() }))
    }
}

type Layers = Result<Vec<Arc<Source>>, Diagnostic>;

pub struct PolicyBundle {
    reference: String,
    terms: Option<Terms>,
    images: Images,
    /// For this long the registry's last answer is taken for the present one.
    interval: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_good: Option<Bundle>,
    last_answer: Option<(Instant, Layers)>,
}

impl PolicyBundle {
    pub const SCHEME: &str = "oci://";

    pub fn new(reference: &str, signer: &BundleSigner, args: &images::Args) -> Result<Self, String> {
        let reference = reference.trim_start_matches(Self::SCHEME).to_owned();
        let (terms, images) = (signer.terms()?, Images::for_registry_of(&reference, args)?);
        Ok(Self { reference, terms, images, interval: Duration::ZERO, state: Mutex::default() })
    }

    /// For a server, which must not run whatever a tag happens to stand for.
    pub fn followed_every(self, interval: Duration) -> Result<Self, String> {
        match (self.reference.contains('@'), &self.terms) {
            (true, _) => Ok(Self { interval: Duration::MAX, ..self }),
            (false, Some(_)) => {
                Ok(Self { interval: if interval.is_zero() { Duration::MAX } else { interval }, ..self })
            }
            (false, None) => Err(format!(
                "anyone who can push could replace {}: name it by its digest, or give --policies-key or --policies-subject",
                self.reference
            )),
        }
    }

    /// Gives all layers or none. Blocks.
    pub fn read(&self) -> Layers {
        let mut state = self.state.lock();
        if let Some((_, answer)) =
            state.last_answer.as_ref().filter(|(time, _)| time.elapsed() < self.interval)
        {
            return answer.clone();
        }
        let pulled = self.images.pull(&self.reference, self.terms.as_ref(), state.last_good.clone());
        let pulled =
            pulled.map_err(|why| Diagnostic::error(format_args!("cannot pull {}: {why}", self.reference)));
        let answer = pulled.and_then(|bundle| {
            if state.last_good.as_ref().is_none_or(|it| it.digest != bundle.digest) {
                tracing::info!(bundle = self.reference, digest = bundle.digest, "pulled policies");
            }
            self.sources(state.last_good.insert(bundle))
        });
        state.last_answer.insert((Instant::now(), answer)).1.clone()
    }

    fn sources(&self, bundle: &Bundle) -> Layers {
        let layers = bundle.layers.iter().enumerate().map(|(index, layer)| {
            let source = Source::decode(
                format!("{}{} layer {}", Self::SCHEME, self.reference, index + 1),
                layer.clone(),
            )?;
            // A layer may hold the parameters of a policy in another.
            Ok(Arc::new(Source { from_folder: true, ..source }))
        });
        layers.collect()
    }
}
