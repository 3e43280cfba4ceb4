//! Time stamps by RFC 3161. Sigstore's own check takes only authorities with ECDSA keys whose certificate is known
//! beforehand, and the public authorities that Notary's users choose have neither.

use aws_lc_rs::digest::{self, SHA256, SHA384, SHA512};
use cms::cert::CertificateChoices;
use cms::content_info::ContentInfo;
use cms::signed_data::SignedData;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use x509_cert::der::asn1::{Any, ObjectIdentifier};
use x509_cert::der::oid::db::rfc5911::ID_MESSAGE_DIGEST;
use x509_cert::der::{Decode, Encode};

use super::certificates::{self, Checked, TIME_STAMPING, check_chain, is_signed_by};

const TST_INFO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.1.4");

/// A time stamp that a trusted authority has given.
pub struct TimeStamp {
    pub time: Timestamp,
    /// The authority's own certificate.
    pub certificate: Vec<u8>,
}

/// The parts of a token that are checked.
struct Token {
    /// The `TSTInfo`, and from it the hash of what was stamped and the time.
    content: Vec<u8>,
    imprint: Vec<u8>,
    time: Timestamp,
    /// The signed attributes, and from them the hash of `content`.
    attributes: Vec<u8>,
    content_hash: Vec<u8>,
    signature: Vec<u8>,
    certificates: Vec<Vec<u8>>,
}

/// `token` may also be the whole response that holds it.
pub fn verify(token: &[u8], stamped: &[u8], authorities: &[Vec<u8>]) -> Checked<TimeStamp> {
    let token = Token::read(token).ok_or("the time stamp is malformed")?;
    if !is_hash_of(&token.imprint, stamped) {
        return Err("the time stamp is for another signature".into());
    }
    let known = [&token.certificates[..], authorities].concat();
    let has_signed = |der: &&Vec<u8>| {
        certificates::parse(der)
            .is_ok_and(|it| is_signed_by(it.public_key().raw, &token.attributes, &token.signature))
    };
    let signer = known.iter().find(has_signed).filter(|_| is_hash_of(&token.content_hash, &token.content));
    let certificate = signer.ok_or("the time stamp has no valid signature")?.clone();
    check_chain(
        &[std::slice::from_ref(&certificate), &known].concat(),
        authorities,
        TIME_STAMPING,
        token.time,
    )
    .map_err(|why| format!("the time stamp's authority: {why}"))?;
    Ok(TimeStamp { time: token.time, certificate })
}

impl Token {
    fn read(der: &[u8]) -> Option<Self> {
        let in_response = || Vec::<Any>::from_der(der).ok()?.get(1)?.decode_as::<ContentInfo>().ok();
        let signed: SignedData =
            ContentInfo::from_der(der).ok().or_else(in_response)?.content.decode_as().ok()?;
        let (signer, encapsulated) = (signed.signer_infos.0.get(0)?, &signed.encap_content_info);
        let content =
            encapsulated.econtent.as_ref().filter(|_| encapsulated.econtent_type == TST_INFO)?.value();
        // The fields are read by position, because DER's own type for the time refuses fractions of a second.
        let fields = Vec::<Any>::from_der(content).ok()?;
        let time = DateTime::strptime("%Y%m%d%H%M%S", fields.get(4)?.value().get(..14)?).ok()?;
        let attributes = signer.signed_attrs.as_ref()?;
        let certificates = signed.certificates.iter().flat_map(|it| it.0.iter()).filter_map(|it| match it {
            CertificateChoices::Certificate(certificate) => certificate.to_der().ok(),
            CertificateChoices::Other(_) => None,
        });
        Some(Self {
            content: content.into(),
            imprint: fields.get(2)?.decode_as::<Vec<Any>>().ok()?.get(1)?.value().into(),
            time: TimeZone::UTC.to_timestamp(time).ok()?,
            attributes: attributes.to_der().ok()?,
            content_hash: attributes
                .iter()
                .find(|it| it.oid == ID_MESSAGE_DIGEST)?
                .values
                .get(0)?
                .value()
                .into(),
            signature: signer.signature.as_bytes().into(),
            certificates: certificates.collect(),
        })
    }
}

fn is_hash_of(hash: &[u8], content: &[u8]) -> bool {
    [&SHA256, &SHA384, &SHA512]
        .into_iter()
        .any(|algorithm| digest::digest(algorithm, content).as_ref() == hash)
}
