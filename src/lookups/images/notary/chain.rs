//! What the Notary Project's specification demands of a signature's certificates.

use aws_lc_rs::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use jiff::Timestamp;
use x509_parser::certificate::X509Certificate;
use x509_parser::public_key::PublicKey;

use super::super::certificates::{Checked, is_issued_by};
use super::envelope::Envelope;

/// The key decides the algorithm, so that the envelope cannot choose a weaker one.
pub fn check_signature(envelope: &Envelope, signer: &X509Certificate<'_>) -> Checked {
    let key = signer.public_key();
    let size = match key.parsed() {
        Ok(PublicKey::RSA(key)) => key.modulus.iter().skip_while(|byte| **byte == 0).count() * 8,
        Ok(PublicKey::EC(point)) => point.data().len() / 2 * 8,
        _ => 0,
    };
    let (name, algorithm): (_, &'static dyn VerificationAlgorithm) = match size {
        2048 => ("PS256", &signature::RSA_PSS_2048_8192_SHA256),
        3072 => ("PS384", &signature::RSA_PSS_2048_8192_SHA384),
        4096 => ("PS512", &signature::RSA_PSS_2048_8192_SHA512),
        256 => ("ES256", &signature::ECDSA_P256_SHA256_FIXED),
        384 => ("ES384", &signature::ECDSA_P384_SHA384_FIXED),
        528 => ("ES512", &signature::ECDSA_P521_SHA512_FIXED),
        _ => return Err("the signer's key is of a kind or size that Notary does not allow".into()),
    };
    let checked = UnparsedPublicKey::new(algorithm, &key.subject_public_key.data)
        .verify(&envelope.signed, &envelope.signature);
    if checked.is_ok() && name == envelope.algorithm { Ok(()) } else { Err("invalid signature".into()) }
}

/// Each certificate must be fit for its place, and issued by the next. The last is a root.
pub fn check_links(chain: &[X509Certificate<'_>]) -> Checked {
    for (position, certificate) in chain.iter().enumerate() {
        let issuer = chain.get(position + 1).unwrap_or(certificate);
        let fault = match position {
            _ if !is_issued_by(certificate, issuer) => Some("was not issued by the next of its chain"),
            0 => signer_fault(certificate),
            _ => authority_fault(certificate, position - 1),
        };
        if let Some(fault) = fault {
            return Err(format!("the certificate {} {fault}", certificate.subject()));
        }
    }
    Ok(())
}

/// Gives the time at which the first of them expires.
pub fn check_validity(chain: &[X509Certificate<'_>], time: Timestamp) -> Checked<Timestamp> {
    let mut expiry = Timestamp::MAX;
    for certificate in chain {
        let (from, until) = (certificate.validity().not_before, certificate.validity().not_after);
        if time.as_second() < from.timestamp() {
            return Err(format!("the certificate {} is not valid before {from}", certificate.subject()));
        }
        if time.as_second() > until.timestamp() {
            return Err(format!("the certificate {} expired on {until}", certificate.subject()));
        }
        expiry = expiry.min(Timestamp::from_second(until.timestamp()).unwrap_or(Timestamp::MAX));
    }
    Ok(expiry)
}

fn signer_fault(certificate: &X509Certificate<'_>) -> Option<&'static str> {
    let (Ok(constraints), Ok(usage), Ok(purposes)) =
        (certificate.basic_constraints(), certificate.key_usage(), certificate.extended_key_usage())
    else {
        return Some("has a malformed extension");
    };
    // Of the usages, only a digital signature and non-repudiation are allowed, which are the two lowest bits.
    let only_signs =
        usage.is_some_and(|it| it.critical && it.value.digital_signature() && it.value.flags <= 0b11);
    let serves_otherwise = purposes.map(|it| it.value).is_some_and(|it| {
        it.any
            || it.server_auth
            || it.client_auth
            || it.email_protection
            || it.time_stamping
            || it.ocsp_signing
    });
    if constraints.is_some_and(|it| it.value.ca) {
        Some("is an authority's, and may not sign images")
    } else if !only_signs || serves_otherwise {
        Some("is not for signing code alone")
    } else {
        None
    }
}

fn authority_fault(certificate: &X509Certificate<'_>, authorities_below: usize) -> Option<&'static str> {
    let constraints = certificate.basic_constraints().ok().flatten().filter(|it| it.critical && it.value.ca);
    let usage = certificate.key_usage().ok().flatten().filter(|it| it.critical && it.value.key_cert_sign());
    match constraints.zip(usage) {
        None => Some("may not issue certificates"),
        Some((constraints, _)) => {
            let limit = constraints.value.path_len_constraint;
            limit.is_some_and(|it| authorities_below > it as usize).then_some("allows no chain this long")
        }
    }
}
