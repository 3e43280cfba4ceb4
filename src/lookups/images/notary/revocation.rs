//! Whether a certificate has been revoked, by the OCSP responders and the CRLs that it names.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use http::Method;
use x509_cert::der::asn1::{Any, OctetString};
use x509_cert::der::oid::db::rfc5912::ID_SHA_1;
use x509_cert::der::{Decode, Encode};
use x509_cert::serial_number::SerialNumber;
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_ocsp::{BasicOcspResponse, CertId, CertStatus, OcspRequest, OcspResponse, Request, TbsRequest};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::{DistributionPointName, GeneralName, ParsedExtension};
use x509_parser::oid_registry::OID_PKIX_ACCESS_DESCRIPTOR_OCSP;
use x509_parser::time::ASN1Time;

use super::super::certificates::{self, Checked, is_issued_by, is_signed_by};
use super::super::{Environment, Problem, refused};
use crate::lookups::HttpCall;

const MAX_BODY: usize = 16 << 20;

enum Source<'c> {
    Responder(&'c str),
    List(&'c str),
}

/// The first source with an answer decides. A certificate that names none cannot be revoked.
pub async fn check(
    certificate: &X509Certificate<'_>,
    issuer: &X509Certificate<'_>,
    environment: &Environment,
) -> Result<(), Problem> {
    let mut failure = None;
    for source in sources(certificate) {
        let (url, is_revoked) = match source {
            Source::Responder(url) => (url, ask_responder(url, certificate, issuer, environment).await),
            Source::List(url) => (url, search_list(url, certificate, issuer, environment).await),
        };
        match is_revoked {
            Ok(false) => return Ok(()),
            Ok(true) => {
                return Err(refused(format_args!("the certificate {} is revoked", certificate.subject())));
            }
            Err(why) => {
                failure =
                    Some(format!("cannot tell whether {} is revoked: {url}: {why}", certificate.subject()))
            }
        }
    }
    failure.map_or(Ok(()), |why| Err(Problem::Unavailable(why)))
}

fn sources<'c>(certificate: &'c X509Certificate<'_>) -> Vec<Source<'c>> {
    let url = |name: &'c GeneralName<'_>| if let GeneralName::URI(url) = name { Some(*url) } else { None };
    let (mut responders, mut lists) = (Vec::new(), Vec::new());
    for extension in certificate.extensions() {
        match extension.parsed_extension() {
            ParsedExtension::AuthorityInfoAccess(access) => {
                let named = access.iter().filter(|it| it.access_method == OID_PKIX_ACCESS_DESCRIPTOR_OCSP);
                responders.extend(named.filter_map(|it| url(&it.access_location)).map(Source::Responder));
            }
            ParsedExtension::CRLDistributionPoints(points) => {
                for point in points.iter() {
                    if let Some(DistributionPointName::FullName(names)) = &point.distribution_point {
                        lists.extend(names.iter().filter_map(url).map(Source::List));
                    }
                }
            }
            _ => {}
        }
    }
    responders.extend(lists);
    responders
}

async fn download(call: HttpCall, environment: &Environment) -> Checked<Vec<u8>> {
    let reply = environment.send(call, MAX_BODY).await.map_err(|error| error.to_string())?;
    if reply.status().is_success() {
        Ok(reply.into_body())
    } else {
        Err(format!("it answered {}", reply.status()))
    }
}

async fn search_list(
    url: &str,
    certificate: &X509Certificate<'_>,
    issuer: &X509Certificate<'_>,
    environment: &Environment,
) -> Checked<bool> {
    let der = download(HttpCall { url: url.into(), ..HttpCall::default() }, environment).await?;
    let (_, list) = x509_parser::parse_x509_crl(&der).map_err(|_| "it is no CRL")?;
    if !is_signed_by(issuer.public_key().raw, list.tbs_cert_list.as_ref(), &list.signature_value.data) {
        return Err("the CRL is not the issuer's".into());
    }
    let is_revoked = list.iter_revoked_certificates().any(|it| it.raw_serial() == certificate.raw_serial());
    if !is_revoked && list.next_update().is_none_or(|it| it < ASN1Time::now()) {
        return Err("the CRL is out of date".into());
    }
    Ok(is_revoked)
}

async fn ask_responder(
    url: &str,
    certificate: &X509Certificate<'_>,
    issuer: &X509Certificate<'_>,
    environment: &Environment,
) -> Checked<bool> {
    let (id, body) = question(certificate, issuer).map_err(|error| error.to_string())?;
    let headers = vec![("content-type".into(), "application/ocsp-request".into())];
    let call =
        HttpCall { method: Method::POST, url: url.into(), headers, body: body.into(), ..HttpCall::default() };
    let response =
        OcspResponse::from_der(&download(call, environment).await?).ok().and_then(|it| it.response_bytes);
    let response = response.and_then(|it| BasicOcspResponse::from_der(it.response.as_bytes()).ok());
    let response = response
        .filter(|it| speaks_for(it, issuer))
        .ok_or("it gave no answer that the issuer vouches for")?;
    let mut answers = response.tbs_response_data.responses.iter();
    let answer = answers.find(|it| {
        it.cert_id.serial_number == id.serial_number && it.cert_id.issuer_key_hash == id.issuer_key_hash
    });
    let answer = answer.ok_or("it answered for another certificate")?;
    let is_stale = answer.next_update.is_some_and(|it| it.0.to_system_time() < std::time::SystemTime::now());
    match answer.cert_status {
        CertStatus::Revoked(_) => Ok(true),
        CertStatus::Good(_) if !is_stale => Ok(false),
        _ => Err("it has no current answer".into()),
    }
}

/// Responders know certificates by SHA-1, which only names them here.
fn question(
    certificate: &X509Certificate<'_>,
    issuer: &X509Certificate<'_>,
) -> x509_cert::der::Result<(CertId, Vec<u8>)> {
    let hash = |bytes: &[u8]| OctetString::new(digest(&SHA1_FOR_LEGACY_USE_ONLY, bytes).as_ref());
    let id = CertId {
        hash_algorithm: AlgorithmIdentifierOwned { oid: ID_SHA_1, parameters: Some(Any::null()) },
        issuer_name_hash: hash(issuer.subject().as_raw())?,
        issuer_key_hash: hash(&issuer.public_key().subject_public_key.data)?,
        serial_number: SerialNumber::new(certificate.raw_serial())?,
    };
    let request_list = vec![Request { req_cert: id.clone(), single_request_extensions: None }];
    let tbs_request = TbsRequest { request_list, ..TbsRequest::default() };
    Ok((id, OcspRequest { tbs_request, optional_signature: None }.to_der()?))
}

/// The issuer signs an answer itself, or has certified a responder to.
fn speaks_for(response: &BasicOcspResponse, issuer: &X509Certificate<'_>) -> bool {
    let Ok(signed) = response.tbs_response_data.to_der() else { return false };
    let has_signed =
        |it: &X509Certificate<'_>| is_signed_by(it.public_key().raw, &signed, response.signature.raw_bytes());
    let is_delegate = |it: X509Certificate<'_>| {
        let may_answer = it.extended_key_usage().ok().flatten().is_some_and(|usage| usage.value.ocsp_signing);
        may_answer && it.validity().is_valid() && is_issued_by(&it, issuer) && has_signed(&it)
    };
    let mut others = response.certs.iter().flatten().filter_map(|it| it.to_der().ok());
    has_signed(issuer) || others.any(|der| certificates::parse(&der).is_ok_and(is_delegate))
}
