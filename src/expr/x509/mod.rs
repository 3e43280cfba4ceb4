//! A certificate or a signing request, in the shape that Go's `crypto/x509` has as JSON.

mod extensions;

use base64::Engine;
use serde_json::{Value as Json, json};
use x509_parser::asn1_rs::Oid;
use x509_parser::num_bigint::BigUint;
use x509_parser::prelude::*;
use x509_parser::public_key::PublicKey;

use super::{Eval, Runtime};
use crate::text::duration::SECOND;
use crate::text::go_time::Time;
use crate::value::Value;

/// Far above any real certificate. Writing a number in decimal takes quadratic time.
const MAX_PEM_BYTES: usize = 256 << 10;

pub fn decode<'a>(pem: &str, rt: &Runtime<'a>) -> Eval<'a> {
    rt.spend(2 * pem.len())?;
    let decoded = read(pem).map_err(|reason| rt.error(format_args!("{reason}")))?;
    Ok(Value::from_json(rt.keep(decoded), rt.arena()))
}

fn read(text: &str) -> Result<Json, String> {
    if text.len() > MAX_PEM_BYTES {
        return Err("the text is too long for a certificate".into());
    }
    let (_, pem) = parse_x509_pem(text.as_bytes()).map_err(|_| "the text holds no PEM block")?;
    if pem.label.ends_with("CERTIFICATE REQUEST") {
        let parsed = X509CertificationRequest::from_der(&pem.contents);
        request(&parsed.map_err(|error| format!("invalid certificate request: {error}"))?.1, &pem.contents)
    } else {
        certificate(
            &pem.parse_x509().map_err(|error| format!("invalid certificate: {error}"))?,
            &pem.contents,
        )
    }
}

fn certificate(certificate: &X509Certificate<'_>, der: &[u8]) -> Result<Json, String> {
    let time = |time: ASN1Time| {
        Time::from_unix_nanos(i128::from(time.timestamp()) * i128::from(SECOND), 0)
            .map(|time| time.to_string())
    };
    let mut fields = json!({
        "Raw": bytes(der),
        "RawTBSCertificate": bytes(certificate.tbs_certificate.as_ref()),
        "RawIssuer": bytes(certificate.issuer().as_raw()),
        "Signature": bytes(&certificate.signature_value.data),
        "SignatureAlgorithm": signature_algorithm(&certificate.signature_algorithm),
        "Version": certificate.version().0.saturating_add(1),
        "SerialNumber": certificate.serial.to_string().parse::<f64>().ok(),
        "Issuer": name(certificate.issuer()),
        "NotBefore": time(certificate.validity().not_before),
        "NotAfter": time(certificate.validity().not_after),
    });
    add_subject(&mut fields, certificate.subject(), certificate.public_key())?;
    extensions::add_to_certificate(&mut fields, certificate.extensions());
    Ok(fields)
}

fn request(request: &X509CertificationRequest<'_>, der: &[u8]) -> Result<Json, String> {
    let info = &request.certification_request_info;
    let mut fields = json!({
        "Raw": bytes(der),
        "RawTBSCertificateRequest": bytes(info.raw),
        "Signature": bytes(&request.signature_value.data),
        "SignatureAlgorithm": signature_algorithm(&request.signature_algorithm),
        "Version": info.version.0,
    });
    add_subject(&mut fields, &info.subject, &info.subject_pki)?;
    extensions::add_to_request(&mut fields, info.attributes());
    Ok(fields)
}

fn add_subject(
    fields: &mut Json,
    subject: &X509Name<'_>,
    key: &SubjectPublicKeyInfo<'_>,
) -> Result<(), String> {
    let Ok(PublicKey::RSA(rsa)) = key.parsed() else { return Err("the key is not an RSA key".into()) };
    fields["PublicKey"] =
        json!({"N": BigUint::from_bytes_be(rsa.modulus).to_string(), "E": rsa.try_exponent().ok()});
    fields["PublicKeyAlgorithm"] = 1.into();
    fields["RawSubjectPublicKeyInfo"] = bytes(key.raw);
    fields["RawSubject"] = bytes(subject.as_raw());
    fields["Subject"] = name(subject);
    Ok(())
}

fn name(name: &X509Name<'_>) -> Json {
    let mut fields = json!({"CommonName": "", "SerialNumber": ""});
    let lists = [
        ("2.5.4.6", "Country"),
        ("2.5.4.7", "Locality"),
        ("2.5.4.8", "Province"),
        ("2.5.4.9", "StreetAddress"),
        ("2.5.4.10", "Organization"),
        ("2.5.4.11", "OrganizationalUnit"),
        ("2.5.4.17", "PostalCode"),
    ];
    set_null(&mut fields, lists.iter().map(|(_, field)| *field).chain(["Names", "ExtraNames"]));
    for attribute in name.iter_attributes() {
        let value = Json::from(String::from_utf8_lossy(attribute.as_slice()));
        push(&mut fields["Names"], json!({"Type": arcs(attribute.attr_type()), "Value": value}));
        match attribute.attr_type().to_id_string().as_str() {
            "2.5.4.3" => fields["CommonName"] = value,
            "2.5.4.5" => fields["SerialNumber"] = value,
            id if let Some((_, field)) = lists.iter().find(|(known, _)| *known == id) => {
                push(&mut fields[field], value)
            }
            _ => {}
        }
    }
    fields
}

/// The number of Go's `x509.SignatureAlgorithm`; 0 is unknown.
fn signature_algorithm(algorithm: &AlgorithmIdentifier<'_>) -> u8 {
    let pss_hash = || match x509_parser::signature_algorithm::SignatureAlgorithm::try_from(algorithm) {
        Ok(x509_parser::signature_algorithm::SignatureAlgorithm::RSASSA_PSS(parameters)) => {
            Some(parameters.hash_algorithm_oid().to_id_string())
        }
        _ => None,
    };
    match pss_hash().unwrap_or_else(|| algorithm.algorithm.to_id_string()).as_str() {
        "1.2.840.113549.1.1.4" => 2,
        "1.2.840.113549.1.1.5" => 3,
        "1.2.840.113549.1.1.11" => 4,
        "1.2.840.113549.1.1.12" => 5,
        "1.2.840.113549.1.1.13" => 6,
        "1.2.840.10040.4.3" => 7,
        "2.16.840.1.101.3.4.3.2" => 8,
        "1.2.840.10045.4.1" => 9,
        "1.2.840.10045.4.3.2" => 10,
        "1.2.840.10045.4.3.3" => 11,
        "1.2.840.10045.4.3.4" => 12,
        "2.16.840.1.101.3.4.2.1" => 13,
        "2.16.840.1.101.3.4.2.2" => 14,
        "2.16.840.1.101.3.4.2.3" => 15,
        "1.3.101.112" => 16,
        _ => 0,
    }
}

fn bytes(bytes: &[u8]) -> Json {
    base64::engine::general_purpose::STANDARD.encode(bytes).into()
}

fn arcs(id: &Oid<'_>) -> Json {
    id.iter().into_iter().flatten().collect()
}

fn set_null<'n>(fields: &mut Json, names: impl IntoIterator<Item = &'n str>) {
    names.into_iter().for_each(|name| fields[name] = Json::Null);
}

/// Appends to a list that, as in Go, is null while it is empty.
fn push(list: &mut Json, item: impl Into<Json>) {
    match list {
        Json::Array(items) => items.push(item.into()),
        _ => *list = Json::Array(vec![item.into()]),
    }
}
