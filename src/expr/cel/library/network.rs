//! Kubernetes' IP addresses and CIDR ranges.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Body::{Pure, Quick};
use super::{Answer, Arguments, Function, Opaque};
use crate::expr::Eval;
use crate::expr::cel::Val;

pub const FUNCTIONS: &[Function] = &[
    ("ip(string): IP", Pure(|call| call.wrap(Opaque::Ip(address(call, 0)?)))),
    ("isIP(string): bool", Pure(|call| Ok(Val::Bool(parse_address(call.text(0)).is_some())))),
    ("ip.isCanonical(string): bool", Pure(is_canonical)),
    ("string(IP): string", Quick(|call| call.string(address(call, 0)?))),
    ("IP::family(): int", Quick(|call| Ok(Val::Int(if address(call, 0)?.is_ipv4() { 4 } else { 6 })))),
    ("IP::isUnspecified(): bool", Quick(|call| test(call, |address| address.is_unspecified()))),
    ("IP::isLoopback(): bool", Quick(|call| test(call, |address| address.is_loopback()))),
    ("IP::isLinkLocalMulticast(): bool", Quick(|call| test(call, is_link_local_multicast))),
    ("IP::isLinkLocalUnicast(): bool", Quick(|call| test(call, is_link_local_unicast))),
    ("IP::isGlobalUnicast(): bool", Quick(|call| test(call, is_global_unicast))),
    ("cidr(string): CIDR", Pure(|call| call.wrap(Opaque::Cidr(network(call, 0)?)))),
    ("isCIDR(string): bool", Pure(|call| Ok(Val::Bool(parse_network(call.text(0)).is_some())))),
    ("string(CIDR): string", Quick(|call| call.string(network(call, 0)?))),
    (
        "CIDR::containsIP(N): bool for N in IP string",
        Pure(|call| Ok(Val::Bool(network(call, 0)?.contains(&address(call, 1)?)))),
    ),
    (
        "CIDR::containsCIDR(N): bool for N in CIDR string",
        Pure(|call| Ok(Val::Bool(network(call, 0)?.contains(&network(call, 1)?)))),
    ),
    ("CIDR::ip(): IP", Quick(|call| call.wrap(Opaque::Ip(network(call, 0)?.addr())))),
    ("CIDR::masked(): CIDR", Quick(|call| call.wrap(Opaque::Cidr(network(call, 0)?.trunc())))),
    ("CIDR::prefixLength(): int", Quick(|call| Ok(Val::Int(network(call, 0)?.prefix_len().into())))),
];

/// An IPv4 address in the dress of IPv6 is refused, since it would slip past checks of either family.
fn parse_address(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn parse_network(text: &str) -> Option<IpNet> {
    let (address, length) = text.split_once('/')?;
    let is_plain = length == "0" || !length.starts_with(['0', '+']);
    IpNet::new(parse_address(address)?, length.parse().ok().filter(|_| is_plain)?).ok()
}

fn address<'a>(call: &Arguments<'a, '_>, position: usize) -> Eval<'a, IpAddr> {
    let Val::String(text) = call.get(position) else {
        return call
            .opaque(position, |opaque| if let Opaque::Ip(address) = opaque { Some(address) } else { None });
    };
    parse_address(text).map_or_else(
        || call.fail(format_args!("IP Address {text:?} parse error during conversion from string")),
        Ok,
    )
}

fn network<'a>(call: &Arguments<'a, '_>, position: usize) -> Eval<'a, IpNet> {
    let Val::String(text) = call.get(position) else {
        return call.opaque(
            position,
            |opaque| if let Opaque::Cidr(network) = opaque { Some(network) } else { None },
        );
    };
    parse_network(text).map_or_else(
        || call.fail(format_args!("network address {text:?} parse error during conversion from string")),
        Ok,
    )
}

fn is_canonical<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    Ok(Val::Bool(call.string(address(call, 0)?)?.as_str() == Some(call.text(0))))
}

fn test<'a>(call: &Arguments<'a, '_>, holds: fn(IpAddr) -> bool) -> Answer<'a> {
    address(call, 0).map(|address| Val::Bool(holds(address)))
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => matches!(address.octets(), [0xff, scope, ..] if scope & 0x0f == 2),
    }
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_global_unicast(address: IpAddr) -> bool {
    let is_broadcast = matches!(address, IpAddr::V4(address) if address.is_broadcast());
    !(is_broadcast
        || address.is_unspecified()
        || address.is_loopback()
        || address.is_multicast()
        || is_link_local_unicast(address))
}
