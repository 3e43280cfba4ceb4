//! Which servers a TLS client of usher's trusts.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

/// Trusts what a bundle's certificates have signed, and those certificates themselves, as Go does.
///
/// `openssl req -x509` marks a self-signed certificate as a CA, and webpki lets no server present one.
#[derive(Debug)]
pub struct Trust {
    bundle: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl Trust {
    /// `None` if the bundle holds no certificate that can be read.
    pub fn of(bundle: Vec<CertificateDer<'static>>) -> Option<Arc<Self>> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(bundle.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), default_provider().into());
        Some(Arc::new(Self { bundle, chains: chains.build().ok()? }))
    }

    /// For a client that has no certificate of its own.
    pub fn into_config(self: Arc<Self>) -> Result<ClientConfig, Error> {
        let builder = ClientConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()?;
        Ok(builder.dangerous().with_custom_certificate_verifier(self).with_no_client_auth())
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.bundle.iter().any(|pinned| pinned == presented) {
            return self.chains.verify_server_cert(presented, intermediates, name, ocsp_response, now);
        }
        verify_server_name(&ParsedCertificate::try_from(presented)?, name)?;
        let (_, parsed) =
            x509_parser::parse_x509_certificate(presented).map_err(|_| CertificateError::BadEncoding)?;
        let now = now.as_secs().cast_signed();
        if now < parsed.validity.not_before.timestamp() {
            Err(CertificateError::NotValidYet.into())
        } else if now > parsed.validity.not_after.timestamp() {
            Err(CertificateError::Expired.into())
        } else {
            Ok(ServerCertVerified::assertion())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};

    use super::*;

    fn self_signed() -> CertificateDer<'static> {
        let mut params = CertificateParams::new(["a.example".to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        (params.not_before, params.not_after) = (date_time_ymd(2020, 1, 1), date_time_ymd(2030, 1, 1));
        params.self_signed(&KeyPair::generate().unwrap()).unwrap().into()
    }

    #[test]
    fn a_pinned_certificate_holds_only_for_itself_its_name_and_its_time() {
        let (pinned, namesake) = (self_signed(), self_signed());
        let trust = Trust::of(vec![pinned.clone()]).unwrap();
        let holds = |presented, name: &str, year: u64| {
            let now = UnixTime::since_unix_epoch(Duration::from_secs((year - 1970) * 365 * 86_400));
            trust.verify_server_cert(presented, &[], &name.try_into().unwrap(), &[], now).is_ok()
        };
        assert!(holds(&pinned, "a.example", 2025));
        assert!(!holds(&namesake, "a.example", 2025));
        assert!(!holds(&pinned, "b.example", 2025));
        assert!(!holds(&pinned, "a.example", 2019));
        assert!(!holds(&pinned, "a.example", 2031));
    }
}
