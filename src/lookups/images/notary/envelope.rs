//! A Notary signature in either of its envelopes, JWS or COSE. Nothing here is trusted yet.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use coset::cbor::Value as Cbor;
use coset::iana::EnumI64;
use coset::{
    Algorithm, ContentType, CoseSign1, Header, Label, RegisteredLabelWithPrivate, TaggedCborSerializable,
};
use jiff::Timestamp;
use serde_json::Value as Json;

use super::super::decode;
use super::super::registry::{items, text};

pub const SCHEME: &str = "io.cncf.notary.signingScheme";
pub const EXPIRY: &str = "io.cncf.notary.expiry";
const TIME_STAMP: &str = "io.cncf.notary.timestampSignature";

/// COSE's label `x5chain`.
const CHAIN: Label = Label::Int(33);

pub struct Envelope {
    /// The bytes that the signature is made over. They hold the payload and the fields that follow it here.
    pub signed: Vec<u8>,
    pub payload: Vec<u8>,
    /// By its name in JWS.
    pub algorithm: String,
    pub content_type: String,
    pub scheme: String,
    pub critical: Vec<String>,
    pub expiry: Option<Timestamp>,
    pub signature: Vec<u8>,
    pub certificates: Vec<Vec<u8>>,
    pub time_stamp: Option<Vec<u8>>,
}

impl Envelope {
    pub fn read(media_type: &str, bytes: &[u8]) -> Option<Self> {
        match media_type {
            "application/jose+json" => Self::of_jws(&serde_json::from_slice(bytes).ok()?),
            "application/cose" => Self::of_cose(CoseSign1::from_tagged_slice(bytes).ok()?),
            _ => None,
        }
    }

    fn of_jws(jws: &Json) -> Option<Self> {
        let part = |name: &str| URL_SAFE_NO_PAD.decode(jws[name].as_str()?).ok();
        let protected: Json = serde_json::from_slice(&part("protected")?).ok()?;
        Some(Self {
            signed: format!("{}.{}", text(&jws["protected"]), text(&jws["payload"])).into(),
            payload: part("payload")?,
            algorithm: text(&protected["alg"]).into(),
            content_type: text(&protected["cty"]).into(),
            scheme: text(&protected[SCHEME]).into(),
            critical: items(&protected["crit"]).iter().map(|it| text(it).into()).collect(),
            expiry: protected.get(EXPIRY).map(|it| text(it).parse()).transpose().ok()?,
            signature: part("signature")?,
            certificates: items(&jws["header"]["x5c"]).iter().map(decode).collect::<Option<_>>()?,
            time_stamp: decode(&jws["header"][TIME_STAMP]),
        })
    }

    fn of_cose(cose: CoseSign1) -> Option<Self> {
        let (protected, named) = (&cose.protected.header, |name: &str| Label::Text(name.into()));
        let (Algorithm::Assigned(algorithm), ContentType::Text(content_type)) =
            (protected.alg.as_ref()?, protected.content_type.as_ref()?)
        else {
            return None;
        };
        let critical = protected.crit.iter().map(|label| match label {
            RegisteredLabelWithPrivate::Text(name) => name.clone(),
            other => format!("{other:?}"),
        });
        let expiry = match field(protected, &named(EXPIRY)) {
            Some(time) => Some(Timestamp::from_second(time.as_tag()?.1.as_integer()?.try_into().ok()?).ok()?),
            None => None,
        };
        let chain = field(protected, &CHAIN).or_else(|| field(&cose.unprotected, &CHAIN))?;
        let chain = chain.as_array().map_or(std::slice::from_ref(chain), Vec::as_slice);
        let names =
            [(-7, "ES256"), (-35, "ES384"), (-36, "ES512"), (-37, "PS256"), (-38, "PS384"), (-39, "PS512")];
        Some(Self {
            signed: cose.tbs_data(&[]),
            payload: cose.payload.clone()?,
            algorithm: names.into_iter().find(|(number, _)| *number == algorithm.to_i64())?.1.into(),
            content_type: content_type.clone(),
            scheme: field(protected, &named(SCHEME))?.as_text()?.into(),
            critical: critical.collect(),
            expiry,
            signature: cose.signature.clone(),
            certificates: chain.iter().map(|it| it.as_bytes().cloned()).collect::<Option<_>>()?,
            time_stamp: field(&cose.unprotected, &named(TIME_STAMP)).and_then(Cbor::as_bytes).cloned(),
        })
    }
}

fn field<'h>(header: &'h Header, wanted: &Label) -> Option<&'h Cbor> {
    header.rest.iter().find(|(label, _)| label == wanted).map(|(_, value)| value)
}
