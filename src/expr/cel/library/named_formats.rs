//! Kubernetes' formats: `format.dns1123Label().validate(name)` gives the complaints, if there are any.

use super::Body::{Pure, Quick};
use super::timestamp::has_layout;
use super::url::is_url;
use super::{Answer, Arguments, Function, Opaque};
use crate::expr::Runtime;
use crate::expr::cel::Val;
use crate::value::ArenaVec;

pub const FUNCTIONS: &[Function] = &[
    (
        "format.named(string): optional<Format>",
        Quick(|call| Ok(Val::optional(named(call, call.text(0)).ok(), call.runtime))),
    ),
    ("format.dns1123Label(): Format", Quick(|call| named(call, "dns1123Label"))),
    ("format.dns1123Subdomain(): Format", Quick(|call| named(call, "dns1123Subdomain"))),
    ("format.dns1035Label(): Format", Quick(|call| named(call, "dns1035Label"))),
    ("format.dns1123LabelPrefix(): Format", Quick(|call| named(call, "dns1123LabelPrefix"))),
    ("format.dns1123SubdomainPrefix(): Format", Quick(|call| named(call, "dns1123SubdomainPrefix"))),
    ("format.dns1035LabelPrefix(): Format", Quick(|call| named(call, "dns1035LabelPrefix"))),
    ("format.qualifiedName(): Format", Quick(|call| named(call, "qualifiedName"))),
    ("format.labelValue(): Format", Quick(|call| named(call, "labelValue"))),
    ("format.uri(): Format", Quick(|call| named(call, "uri"))),
    ("format.uuid(): Format", Quick(|call| named(call, "uuid"))),
    ("format.byte(): Format", Quick(|call| named(call, "byte"))),
    ("format.date(): Format", Quick(|call| named(call, "date"))),
    ("format.datetime(): Format", Quick(|call| named(call, "datetime"))),
    ("Format::validate(string): optional<list<string>>", Pure(validate)),
];

type Validator = for<'a, 'r> fn(&mut Complaints<'a, 'r>, &str);

const FORMATS: [(&str, Validator); 13] = [
    ("dns1123Label", |out, text| out.label(text)),
    ("dns1123Subdomain", |out, text| out.subdomain(text)),
    ("dns1035Label", |out, text| out.letter_label(text)),
    ("dns1123LabelPrefix", |out, text| out.label(out.completed(text))),
    ("dns1123SubdomainPrefix", |out, text| out.subdomain(out.completed(text))),
    ("dns1035LabelPrefix", |out, text| out.letter_label(out.completed(text))),
    ("qualifiedName", |out, text| out.qualified_name(text)),
    ("labelValue", |out, text| out.label_value(text)),
    ("uri", |out, text| out.require(is_url(text), "invalid URI for request")),
    ("uuid", |out, text| out.require(is_uuid(text), "does not match the UUID format")),
    ("byte", |out, text| out.require(is_base64(text), "invalid base64")),
    ("date", |out, text| out.require(is_date(text), "invalid date")),
    ("datetime", |out, text| out.require(is_datetime(text), "invalid datetime")),
];

/// By its name in `FORMATS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedFormat(&'static str);

fn named<'a>(call: &Arguments<'a, '_>, name: &str) -> Answer<'a> {
    match FORMATS.iter().find(|format| format.0 == name) {
        Some(format) => call.wrap(Opaque::Format(NamedFormat(format.0))),
        None => call.fail(format_args!("no such format")),
    }
}

fn validate<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let NamedFormat(name) =
        call.opaque(0, |opaque| if let Opaque::Format(format) = opaque { Some(format) } else { None })?;
    let mut complaints =
        Complaints { list: ArenaVec::new_in(call.runtime.arena()), subject: "", runtime: call.runtime };
    FORMATS
        .iter()
        .filter(|format| format.0 == name)
        .for_each(|format| format.1(&mut complaints, call.text(1)));
    let list = complaints.list.into_bump_slice();
    Ok(Val::optional((!list.is_empty()).then_some(Val::List(list)), call.runtime))
}

const LABEL_LENGTH: usize = 63;
const SUBDOMAIN_LENGTH: usize = 253;

// Kubernetes' wording, since policies pass it on in their messages.
const NOT_A_LABEL: &str = "\
    a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must start \
    and end with an alphanumeric character (e.g. 'my-name',  or '123-abc', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?')";
const NOT_A_LETTER_LABEL: &str = "\
    a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic \
    character, and end with an alphanumeric character (e.g. 'my-name',  or 'abc-123', regex used for \
    validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
const NOT_A_SUBDOMAIN: &str = "\
    a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and \
    must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const NOT_A_NAME: &str = "\
    must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an \
    alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is \
    '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
const NOT_A_LABEL_VALUE: &str = "\
    a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and \
    must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', \
    regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";
const PREFIX_HINT: &str = "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";

struct Complaints<'a, 'r> {
    list: ArenaVec<'a, Val<'a>>,
    /// The part of the text that is being judged, if it has parts.
    subject: &'static str,
    runtime: &'r Runtime<'a>,
}

impl<'a> Complaints<'a, '_> {
    fn require(&mut self, holds: bool, complaint: impl std::fmt::Display) {
        if !holds {
            self.list.push(Val::String(self.runtime.text(format_args!("{}{complaint}", self.subject))));
        }
    }

    fn at_most(&mut self, text: &str, length: usize) {
        self.require(text.len() <= length, format_args!("must be no more than {length} characters"));
    }

    /// A prefix may end in a dash, since more will follow. Kubernetes puts one letter for its last two.
    fn completed<'t>(&self, prefix: &'t str) -> &'t str
    where
        'a: 't,
    {
        match prefix.get(..prefix.len().wrapping_sub(2)).filter(|_| prefix.ends_with('-')) {
            Some(kept) => self.runtime.text(format_args!("{kept}a")),
            None => prefix,
        }
    }

    fn label(&mut self, text: &str) {
        self.at_most(text, LABEL_LENGTH);
        if text.split('.').all(is_label) {
            return self.require(is_label(text), "must not contain dots");
        }
        self.require(false, NOT_A_LABEL);
    }

    fn letter_label(&mut self, text: &str) {
        self.at_most(text, LABEL_LENGTH);
        let is_valid = is_label(text) && text.starts_with(|first: char| first.is_ascii_lowercase());
        self.require(is_valid, NOT_A_LETTER_LABEL);
    }

    fn subdomain(&mut self, text: &str) {
        self.at_most(text, SUBDOMAIN_LENGTH);
        self.require(text.split('.').all(is_label), NOT_A_SUBDOMAIN);
    }

    fn qualified_name(&mut self, text: &str) {
        let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
        if name.contains('/') {
            return self.require(false, format_args!("a qualified name {NOT_A_NAME} {PREFIX_HINT}"));
        }
        self.subject = "prefix part ";
        match prefix {
            Some("") => self.require(false, "must be non-empty"),
            Some(prefix) => self.subdomain(prefix),
            None => {}
        }
        self.subject = "name part ";
        self.require(!name.is_empty(), "must be non-empty");
        self.at_most(name, LABEL_LENGTH);
        self.require(is_name(name), NOT_A_NAME);
    }

    fn label_value(&mut self, text: &str) {
        self.at_most(text, LABEL_LENGTH);
        self.require(text.is_empty() || is_name(text), NOT_A_LABEL_VALUE);
    }
}

pub fn is_name(text: &str) -> bool {
    let is_alphanumeric = |letter: char| letter.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|letter| is_alphanumeric(letter) || matches!(letter, '-' | '_' | '.'))
}

fn is_label(text: &str) -> bool {
    is_name(text) && !text.contains(|letter: char| letter.is_ascii_uppercase() || matches!(letter, '_' | '.'))
}

/// Each dash may be left out.
fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4, 12].into_iter().try_fold(text, |rest, length| {
        let rest = if length == 8 { rest } else { rest.strip_prefix('-').unwrap_or(rest) };
        let (group, rest) = rest.split_at_checked(length)?;
        group.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(rest)
    });
    rest == Some("")
}

fn is_base64(text: &str) -> bool {
    let digits = text.trim_end_matches('=');
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    !digits.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - digits.len() <= 2
        && digits.bytes().all(is_digit)
}

fn is_date(text: &str) -> bool {
    has_layout(text, "0000-00-00") && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_datetime(text: &str) -> bool {
    let Some((date, time)) = text.split_once(['T', 't']) else { return false };
    let (time, zone) = time.split_at(time.find(['Z', 'z', '+', '-']).unwrap_or(time.len()));
    let (clock, fraction) = time.split_once('.').unwrap_or((time, "0"));
    let in_range = clock.split(':').zip(["23", "59", "59"]).all(|(part, most)| part <= most);
    let is_fraction = !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let is_zone = matches!(zone, "Z" | "z") || has_layout(zone, "+00:00") || has_layout(zone, "-00:00");
    is_date(date) && has_layout(clock, "00:00:00") && in_range && is_fraction && is_zone
}
