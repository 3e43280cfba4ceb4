//! The functions for networks. As in Go, an IPv4 address that is written as IPv6 counts as IPv4.

use std::net::IpAddr;

use ipnet::IpNet;
use regorus::Value as Term;

use super::function::{Provided, function, text};

pub fn own(name: &str) -> Option<Provided> {
    Some(match name {
        "net.cidr_contains" => function(|[outer, inner]| {
            let inner = network(inner).or_else(|| address(inner).map(IpNet::from))?;
            Some(network(outer)?.contains(&inner).into())
        }),
        "net.cidr_overlap" => {
            function(|[outer, inner]| Some(network(outer)?.contains(&address(inner)?).into()))
        }
        "net.cidr_intersects" => function(|[a, b]| {
            let (a, b) = (network(a)?, network(b)?);
            Some((a.contains(&b) || b.contains(&a)).into())
        }),
        _ => return None,
    })
}

fn address(term: &Term) -> Option<IpAddr> {
    Some(text(term)?.parse::<IpAddr>().ok()?.to_canonical())
}

fn network(term: &Term) -> Option<IpNet> {
    let written: IpNet = text(term)?.parse().ok()?;
    match (written.network().to_canonical(), written.prefix_len().checked_sub(96)) {
        (start @ IpAddr::V4(_), Some(length)) => IpNet::new(start, length).ok(),
        _ => Some(written),
    }
}
