//! The kinds of values, and the types that the checker infers.

use std::fmt;

/// What a value is, without regard to what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    Type,
    List,
    Map,
    Optional,
    Quantity,
    Url,
    Ip,
    Cidr,
    Semver,
    Format,
    Authorizer,
    PathCheck,
    GroupCheck,
    ResourceCheck,
    Decision,
    Image,
    Gvr,
    HttpClient,
}

/// Each kind with its name in signatures and its name in CEL.
const NAMES: [(Kind, &str, &str); 27] = [
    (Kind::Null, "null", "null_type"),
    (Kind::Bool, "bool", "bool"),
    (Kind::Int, "int", "int"),
    (Kind::Uint, "uint", "uint"),
    (Kind::Double, "double", "double"),
    (Kind::String, "string", "string"),
    (Kind::Bytes, "bytes", "bytes"),
    (Kind::Duration, "duration", "google.protobuf.Duration"),
    (Kind::Timestamp, "timestamp", "google.protobuf.Timestamp"),
    (Kind::Type, "type", "type"),
    (Kind::List, "list", "list"),
    (Kind::Map, "map", "map"),
    (Kind::Optional, "optional", "optional_type"),
    (Kind::Quantity, "Quantity", "kubernetes.Quantity"),
    (Kind::Url, "URL", "kubernetes.URL"),
    (Kind::Ip, "IP", "net.IP"),
    (Kind::Cidr, "CIDR", "net.CIDR"),
    (Kind::Semver, "Semver", "kubernetes.Semver"),
    (Kind::Format, "Format", "kubernetes.NamedFormat"),
    (Kind::Authorizer, "Authorizer", "kubernetes.authorization.Authorizer"),
    (Kind::PathCheck, "PathCheck", "kubernetes.authorization.PathCheck"),
    (Kind::GroupCheck, "GroupCheck", "kubernetes.authorization.GroupCheck"),
    (Kind::ResourceCheck, "ResourceCheck", "kubernetes.authorization.ResourceCheck"),
    (Kind::Decision, "Decision", "kubernetes.authorization.Decision"),
    (Kind::Image, "Image", "kyverno.image"),
    (Kind::Gvr, "GVR", "schema.GroupVersionResource"),
    (Kind::HttpClient, "Client", "http.Context"),
];

impl Kind {
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.2)
    }

    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|entry| entry.2 == name).map(|entry| entry.0)
    }

    pub(super) fn in_signature(name: &str) -> Option<Self> {
        NAMES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// Its place in a set of kinds.
    #[inline]
    pub(super) fn bit(self) -> u32 {
        1 << self as u32
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// Known only when the expression runs. Everything read from an object is.
    Dyn,
    Plain(Kind),
    List(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Optional(Box<Type>),
    /// `Object`, `Object.spec` and the like, or `JSONPatch`. Its values are maps.
    Message(String),
    /// In a signature: any type, but the same one each time.
    Parameter,
}

impl Type {
    pub const BOOL: Self = Self::Plain(Kind::Bool);
    pub const INT: Self = Self::Plain(Kind::Int);
    pub const STRING: Self = Self::Plain(Kind::String);

    pub fn list(element: Self) -> Self {
        Self::List(Box::new(element))
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Map(Box::new(key), Box::new(value))
    }

    pub fn optional(inner: Self) -> Self {
        Self::Optional(Box::new(inner))
    }

    /// Whether one value could be of both types.
    pub fn fits(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Dyn | Self::Parameter, _) | (_, Self::Dyn | Self::Parameter) => true,
            (Self::List(left), Self::List(right)) | (Self::Optional(left), Self::Optional(right)) => {
                left.fits(right)
            }
            (Self::Map(left_key, left), Self::Map(right_key, right)) => {
                left_key.fits(right_key) && left.fits(right)
            }
            _ => self == other,
        }
    }

    /// The narrowest type that holds the values of both.
    pub(super) fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::List(left), Self::List(right)) => Self::list(left.join(right)),
            (Self::Optional(left), Self::Optional(right)) => Self::optional(left.join(right)),
            (Self::Map(left_key, left), Self::Map(right_key, right)) => {
                Self::map(left_key.join(right_key), left.join(right))
            }
            _ if self == other => self.clone(),
            _ => Self::Dyn,
        }
    }

    /// The kinds that its values can have, as a set of [`Kind::bit`]s.
    pub(super) fn kinds(&self) -> u32 {
        match self {
            Self::Dyn | Self::Parameter => u32::MAX,
            Self::Plain(kind) => kind.bit(),
            Self::List(_) => Kind::List.bit(),
            Self::Map(..) | Self::Message(_) => Kind::Map.bit(),
            Self::Optional(_) => Kind::Optional.bit(),
        }
    }

    pub(super) fn is_null(&self) -> bool {
        *self == Self::Plain(Kind::Null)
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self, Self::Plain(Kind::Int | Kind::Uint | Kind::Double))
    }

    /// This type with all below `depth` forgotten. Variables that nest each other would double it each time.
    pub(super) fn cut(self, depth: usize) -> Self {
        let Some(below) = depth.checked_sub(1) else { return Self::Dyn };
        match self {
            Self::List(element) => Self::list(element.cut(below)),
            Self::Optional(inner) => Self::optional(inner.cut(below)),
            Self::Map(key, value) => Self::map(key.cut(1), value.cut(below)),
            other => other,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dyn | Self::Parameter => out.write_str("dyn"),
            Self::Plain(Kind::Null) => out.write_str("null"),
            Self::Plain(Kind::Duration) => out.write_str("duration"),
            Self::Plain(Kind::Timestamp) => out.write_str("timestamp"),
            Self::Plain(kind) => out.write_str(kind.name()),
            Self::List(element) => write!(out, "list({element})"),
            Self::Map(key, value) => write!(out, "map({key}, {value})"),
            Self::Optional(inner) => write!(out, "optional({inner})"),
            Self::Message(name) => out.write_str(name),
        }
    }
}
