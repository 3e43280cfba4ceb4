//! Checks of signatures and chains that Cosign's and Notary's formats have in common.

use std::time::Duration;

use jiff::Timestamp;
use rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer, UnixTime};
use webpki::{ALL_VERIFICATION_ALGS, KeyUsage};
use x509_parser::certificate::X509Certificate;

/// The reason is for the user.
pub type Checked<T = ()> = Result<T, String>;

/// The object identifiers 1.3.6.1.5.5.7.3.3 and 1.3.6.1.5.5.7.3.8.
pub const CODE_SIGNING: KeyUsage = KeyUsage::required_if_present(&[0x2b, 6, 1, 5, 5, 7, 3, 3]);
pub const TIME_STAMPING: KeyUsage = KeyUsage::required(&[0x2b, 6, 1, 5, 5, 7, 3, 8]);

pub fn parse(der: &[u8]) -> Checked<X509Certificate<'_>> {
    let parsed = x509_parser::parse_x509_certificate(der);
    parsed.map(|(_, certificate)| certificate).map_err(|error| format!("invalid certificate: {error}"))
}

/// By any algorithm that suits the key and is still safe. `key` is a SubjectPublicKeyInfo.
pub fn is_signed_by(key: &[u8], message: &[u8], signature: &[u8]) -> bool {
    let key = SubjectPublicKeyInfoDer::from(key);
    let Ok(key) = webpki::RawPublicKeyEntity::try_from(&key) else { return false };
    ALL_VERIFICATION_ALGS.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
}

pub fn is_issued_by(certificate: &X509Certificate<'_>, issuer: &X509Certificate<'_>) -> bool {
    certificate.issuer().as_raw() == issuer.subject().as_raw()
        && is_signed_by(
            issuer.public_key().raw,
            certificate.tbs_certificate.as_ref(),
            &certificate.signature_value.data,
        )
}

/// Whether one of `authorities` had certified the first of `chain` for `usage` at `time`.
pub fn check_chain(chain: &[Vec<u8>], authorities: &[Vec<u8>], usage: KeyUsage, time: Timestamp) -> Checked {
    let [chain, authorities] = [chain, authorities]
        .map(|all| all.iter().map(|der| CertificateDer::from(der.as_slice())).collect::<Vec<_>>());
    let (own, intermediates) = chain.split_first().ok_or("there is no certificate")?;
    let untrusted = |error: webpki::Error| format!("the certificate is not trusted: {error}");
    let anchors = authorities.iter().map(webpki::anchor_from_trusted_cert).collect::<Result<Vec<_>, _>>();
    let (anchors, own) =
        (anchors.map_err(untrusted)?, webpki::EndEntityCert::try_from(own).map_err(untrusted)?);
    let time =
        UnixTime::since_unix_epoch(Duration::from_secs(time.as_second().try_into().unwrap_or_default()));
    own.verify_for_usage(ALL_VERIFICATION_ALGS, &anchors, intermediates, time, usage, None, None)
        .map(drop)
        .map_err(untrusted)
}
