//! The values that libraries define, which expressions handle only through methods.

use std::net::IpAddr;

use ipnet::IpNet;

use super::authorizer::{Check, Decision};
use super::image::Image;
use super::named_formats::NamedFormat;
use super::quantity::Amount;
use super::semver::Version;
use super::url::Url;
use crate::expr::cel::Kind;

#[derive(Clone, Copy, Debug)]
pub enum Opaque<'a> {
    Quantity(Amount),
    Url(Url<'a>),
    Ip(IpAddr),
    Cidr(IpNet),
    Semver(Version<'a>),
    Format(NamedFormat),
    /// An authorizer, or a question to it at one of its stages.
    Check(Kind, Check<'a>),
    Decision(Decision<'a>),
    Image(Image<'a>),
    Gvr {
        api_version: &'a str,
        resource: &'a str,
    },
    HttpClient {
        ca_bundle: &'a str,
    },
}

impl Opaque<'_> {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Quantity(_) => Kind::Quantity,
            Self::Url(_) => Kind::Url,
            Self::Ip(_) => Kind::Ip,
            Self::Cidr(_) => Kind::Cidr,
            Self::Semver(_) => Kind::Semver,
            Self::Format(_) => Kind::Format,
            Self::Check(stage, _) => *stage,
            Self::Decision(_) => Kind::Decision,
            Self::Image(_) => Kind::Image,
            Self::Gvr { .. } => Kind::Gvr,
            Self::HttpClient { .. } => Kind::HttpClient,
        }
    }

    pub fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Quantity(left), Self::Quantity(right)) => left.quantity == right.quantity,
            (Self::Url(left), Self::Url(right)) => left == right,
            (Self::Ip(left), Self::Ip(right)) => left == right,
            (Self::Cidr(left), Self::Cidr(right)) => left == right,
            (Self::Semver(left), Self::Semver(right)) => left == right,
            (Self::Format(left), Self::Format(right)) => left == right,
            (Self::Image(left), Self::Image(right)) => left == right,
            (Self::Gvr { api_version, resource }, Self::Gvr { api_version: version, resource: plural }) => {
                api_version == version && resource == plural
            }
            _ => std::ptr::eq(self, other),
        }
    }

    /// A copy that borrows nothing, where there is one.
    pub fn detached(&self) -> Option<Opaque<'static>> {
        match *self {
            Self::Quantity(amount) => Some(Opaque::Quantity(amount)),
            Self::Ip(address) => Some(Opaque::Ip(address)),
            Self::Cidr(network) => Some(Opaque::Cidr(network)),
            Self::Format(format) => Some(Opaque::Format(format)),
            _ => None,
        }
    }
}
