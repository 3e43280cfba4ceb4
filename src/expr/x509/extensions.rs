//! The fields that Go derives from X.509 extensions.

use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};
use x509_parser::asn1_rs::{FromDer, Oid};
use x509_parser::prelude::*;

use super::{arcs, bytes, push, set_null};

const SHARED_LISTS: &str = "Extensions ExtraExtensions DNSNames EmailAddresses IPAddresses URIs";
const CERTIFICATE_LISTS: &str = "UnhandledCriticalExtensions ExtKeyUsage UnknownExtKeyUsage SubjectKeyId \
    AuthorityKeyId OCSPServer IssuingCertificateURL CRLDistributionPoints PolicyIdentifiers Policies \
    PolicyMappings PermittedDNSDomains ExcludedDNSDomains PermittedIPRanges ExcludedIPRanges \
    PermittedEmailAddresses ExcludedEmailAddresses PermittedURIDomains ExcludedURIDomains";

/// In the order of Go's `x509.ExtKeyUsage`.
const KEY_PURPOSES: [&str; 14] = [
    "2.5.29.37.0",
    "1.3.6.1.5.5.7.3.1",
    "1.3.6.1.5.5.7.3.2",
    "1.3.6.1.5.5.7.3.3",
    "1.3.6.1.5.5.7.3.4",
    "1.3.6.1.5.5.7.3.5",
    "1.3.6.1.5.5.7.3.6",
    "1.3.6.1.5.5.7.3.7",
    "1.3.6.1.5.5.7.3.8",
    "1.3.6.1.5.5.7.3.9",
    "1.3.6.1.4.1.311.10.3.3",
    "2.16.840.1.113730.4.1",
    "1.3.6.1.4.1.311.2.1.22",
    "1.3.6.1.4.1.311.61.1.1",
];

pub(super) fn add_to_certificate(fields: &mut Json, extensions: &[X509Extension<'_>]) {
    set_null(fields, SHARED_LISTS.split(' ').chain(CERTIFICATE_LISTS.split(' ')));
    for flag in ["BasicConstraintsValid", "IsCA", "PermittedDNSDomainsCritical"] {
        fields[flag] = false.into();
    }
    for count in ["MaxPathLen", "InhibitAnyPolicy", "InhibitPolicyMapping", "RequireExplicitPolicy"] {
        set_count(fields, count, None);
    }
    fields["KeyUsage"] = 0.into();
    for extension in extensions {
        add_raw(fields, extension);
        if !add_meaning(fields, extension) && extension.critical {
            push(&mut fields["UnhandledCriticalExtensions"], arcs(&extension.oid));
        }
    }
}

pub(super) fn add_to_request(fields: &mut Json, attributes: &[X509CriAttribute<'_>]) {
    set_null(fields, SHARED_LISTS.split(' ').chain(["Attributes"]));
    for attribute in attributes {
        let ParsedCriAttribute::ExtensionRequest(requested) = attribute.parsed_attribute() else { continue };
        let mut pairs = Vec::new();
        for extension in &requested.extensions {
            add_raw(fields, extension);
            if let ParsedExtension::SubjectAlternativeName(names) = extension.parsed_extension() {
                add_alternative_names(fields, &names.general_names);
            }
            // Go takes an extension's second member for its value, and has none for a boolean.
            let value = if extension.critical { Json::Null } else { bytes(extension.value) };
            pairs.push(json!({"Type": arcs(&extension.oid), "Value": value}));
        }
        push(&mut fields["Attributes"], json!({"Type": arcs(&attribute.oid), "Value": [pairs]}));
    }
}

fn add_raw(fields: &mut Json, extension: &X509Extension<'_>) {
    let raw =
        json!({"Id": arcs(&extension.oid), "Critical": extension.critical, "Value": bytes(extension.value)});
    push(&mut fields["Extensions"], raw);
}

/// Tells whether the extension is one that Go understands.
fn add_meaning(fields: &mut Json, extension: &X509Extension<'_>) -> bool {
    match extension.parsed_extension() {
        ParsedExtension::KeyUsage(usage) => fields["KeyUsage"] = usage.flags.into(),
        ParsedExtension::ExtendedKeyUsage(_) => add_key_purposes(fields, extension.value),
        ParsedExtension::BasicConstraints(constraints) => add_basic_constraints(fields, constraints),
        ParsedExtension::SubjectKeyIdentifier(id) => fields["SubjectKeyId"] = bytes(id.0),
        ParsedExtension::AuthorityKeyIdentifier(id) => {
            fields["AuthorityKeyId"] = id.key_identifier.as_ref().map(|id| bytes(id.0)).into();
        }
        ParsedExtension::SubjectAlternativeName(names) => add_alternative_names(fields, &names.general_names),
        ParsedExtension::NameConstraints(constraints) => {
            fields["PermittedDNSDomainsCritical"] = extension.critical.into();
            add_subtrees(fields, "Permitted", constraints.permitted_subtrees.as_deref());
            add_subtrees(fields, "Excluded", constraints.excluded_subtrees.as_deref());
        }
        ParsedExtension::CRLDistributionPoints(points) => add_distribution_points(fields, points),
        ParsedExtension::AuthorityInfoAccess(access) => add_authority_access(fields, access),
        other => return add_policy_meaning(fields, other),
    }
    true
}

fn add_policy_meaning(fields: &mut Json, extension: &ParsedExtension<'_>) -> bool {
    match extension {
        ParsedExtension::CertificatePolicies(policies) => {
            for policy in policies {
                push(&mut fields["Policies"], policy.policy_id.to_id_string());
                push(&mut fields["PolicyIdentifiers"], arcs(&policy.policy_id));
            }
        }
        ParsedExtension::PolicyMappings(mappings) => {
            for mapping in &mappings.mappings {
                let pair = json!({
                    "IssuerDomainPolicy": mapping.issuer_domain_policy.to_id_string(),
                    "SubjectDomainPolicy": mapping.subject_domain_policy.to_id_string(),
                });
                push(&mut fields["PolicyMappings"], pair);
            }
        }
        ParsedExtension::PolicyConstraints(constraints) => {
            set_count(fields, "RequireExplicitPolicy", constraints.require_explicit_policy);
            set_count(fields, "InhibitPolicyMapping", constraints.inhibit_policy_mapping);
        }
        ParsedExtension::InhibitAnyPolicy(inhibit) => {
            set_count(fields, "InhibitAnyPolicy", Some(inhibit.skip_certs))
        }
        _ => return false,
    }
    true
}

/// Go tells a count of zero from an absent one by a second field.
fn set_count(fields: &mut Json, name: &str, count: Option<u32>) {
    fields[name] = count.unwrap_or(0).into();
    fields[format!("{name}Zero")] = (count == Some(0)).into();
}

fn add_basic_constraints(fields: &mut Json, constraints: &BasicConstraints) {
    fields["BasicConstraintsValid"] = true.into();
    fields["IsCA"] = constraints.ca.into();
    match constraints.path_len_constraint {
        None => fields["MaxPathLen"] = (-1).into(),
        limit => set_count(fields, "MaxPathLen", limit),
    }
}

/// Read from the DER, because the parsed extension has lost their order.
fn add_key_purposes(fields: &mut Json, der: &[u8]) {
    for purpose in <Vec<Oid<'_>>>::from_der(der).map(|(_, purposes)| purposes).unwrap_or_default() {
        match KEY_PURPOSES.iter().position(|known| *known == purpose.to_id_string()) {
            Some(number) => push(&mut fields["ExtKeyUsage"], number),
            None => push(&mut fields["UnknownExtKeyUsage"], arcs(&purpose)),
        }
    }
}

fn add_alternative_names(fields: &mut Json, names: &[GeneralName<'_>]) {
    for name in names {
        match *name {
            GeneralName::DNSName(name) => push(&mut fields["DNSNames"], name),
            GeneralName::RFC822Name(address) => push(&mut fields["EmailAddresses"], address),
            GeneralName::IPAddress(octets) => push(&mut fields["IPAddresses"], ip_address(octets)),
            GeneralName::URI(uri) => push(&mut fields["URIs"], url_fields(uri)),
            _ => {}
        }
    }
}

fn add_subtrees(fields: &mut Json, kind: &str, subtrees: Option<&[GeneralSubtree<'_>]>) {
    for subtree in subtrees.unwrap_or_default() {
        let (list, item) = match subtree.base {
            GeneralName::DNSName(domain) => ("DNSDomains", domain.into()),
            GeneralName::RFC822Name(address) => ("EmailAddresses", address.into()),
            GeneralName::URI(domain) => ("URIDomains", domain.into()),
            GeneralName::IPAddress(range) => {
                let (address, mask) = range.split_at(range.len() / 2);
                ("IPRanges", json!({"IP": ip_address(address), "Mask": bytes(mask)}))
            }
            _ => continue,
        };
        push(&mut fields[format!("{kind}{list}")], item);
    }
}

fn add_distribution_points(fields: &mut Json, points: &CRLDistributionPoints<'_>) {
    for point in points.iter() {
        let Some(DistributionPointName::FullName(names)) = &point.distribution_point else { continue };
        for name in names {
            if let GeneralName::URI(uri) = *name {
                push(&mut fields["CRLDistributionPoints"], uri);
            }
        }
    }
}

fn add_authority_access(fields: &mut Json, access: &AuthorityInfoAccess<'_>) {
    for entry in &access.accessdescs {
        match (entry.access_method.to_id_string().as_str(), &entry.access_location) {
            ("1.3.6.1.5.5.7.48.1", GeneralName::URI(uri)) => push(&mut fields["OCSPServer"], *uri),
            ("1.3.6.1.5.5.7.48.2", GeneralName::URI(uri)) => push(&mut fields["IssuingCertificateURL"], *uri),
            _ => {}
        }
    }
}

fn ip_address(octets: &[u8]) -> Json {
    let v4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
    let address = v4.or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from));
    address.ok().map(|address| address.to_canonical().to_string()).into()
}

/// The fields of Go's `url.URL`. The `url` crate would normalise what Go keeps as written.
fn url_fields(uri: &str) -> Json {
    let (rest, fragment) = uri.split_once('#').unwrap_or((uri, ""));
    let (rest, query) = rest.split_once('?').map_or((rest, None), |(rest, query)| (rest, Some(query)));
    let (scheme, rest) = rest.split_once(':').unwrap_or(("", rest));
    let (opaque, authority, path) = match rest.strip_prefix("//") {
        Some(rest) => {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            ("", Some(authority), path)
        }
        None if scheme.is_empty() || rest.starts_with('/') => ("", None, rest),
        None => (rest, None, ""),
    };
    let host = authority.and_then(|authority| authority.rsplit('@').next());
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    json!({
        "Scheme": scheme.to_ascii_lowercase(),
        "Opaque": opaque,
        "User": (host != authority).then(|| json!({})),
        "Host": host.unwrap_or_default(),
        "Path": decoded(path),
        "RawPath": "",
        "OmitHost": !scheme.is_empty() && authority.is_none() && !path.is_empty(),
        "ForceQuery": query == Some(""),
        "RawQuery": query.unwrap_or_default(),
        "Fragment": decoded(fragment),
        "RawFragment": "",
    })
}
