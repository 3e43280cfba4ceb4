//! Decides which addresses a policy may call. The HTTP client resolves names and asks about each address.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use ipnet::IpNet;
use url::{Host, Url};

/// Clouds' metadata services that lie outside the link-local ranges: Alibaba, Oracle, Azure, AWS and Google.
const METADATA: [IpAddr; 6] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];

/// A value of `--allow-egress` or of `--http-blocklist`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Allowance {
    Host(String),
    Range(IpNet),
}

impl FromStr for Allowance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(range) = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self::Range(range));
        }
        let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        if text.is_empty() || !text.bytes().all(in_name) {
            return Err("expected a host name, an address or a range such as 127.0.0.0/8".into());
        }
        Ok(Self::Host(text.trim_end_matches('.').into()))
    }
}

impl Allowance {
    fn names(&self, host: &str) -> bool {
        matches!(self, Self::Host(name) if name.eq_ignore_ascii_case(host.trim_end_matches('.')))
    }

    fn covers(&self, host: &str, address: IpAddr) -> bool {
        self.names(host) || matches!(self, Self::Range(range) if range.contains(&address))
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{host} is a {class} address ({address}), which policies may call only with --allow-egress")]
    Closed { host: String, address: IpAddr, class: &'static str },
    #[error("{0} is blocked by --http-blocklist")]
    Blocked(String),
    #[error("the URL is not among those of --http-allowlist")]
    NotListed,
}

#[derive(Clone, Debug, Default)]
pub struct Gate {
    allowed: Vec<Allowance>,
    /// These are closed besides what always is, and nothing opens them.
    blocklist: Vec<Allowance>,
    /// Unless it is empty, a URL must be one of these or lie below one.
    allowlist: Vec<Url>,
    /// How long one call may take, whatever time its request has left.
    pub call_timeout: Option<Duration>,
    /// The file with the bearer token for calls to services.
    pub token: Option<PathBuf>,
}

impl Gate {
    pub fn allowing(allowed: Vec<Allowance>) -> Self {
        Self { allowed, ..Self::default() }
    }

    /// For calls whose address no policy and no request can choose.
    pub fn open() -> Self {
        let everything = [IpNet::V4(Default::default()), IpNet::V6(Default::default())];
        Self::allowing(everything.map(Allowance::Range).into())
    }

    /// With the operator's limits on the calls that policies make.
    #[must_use]
    pub fn limited(
        self,
        blocklist: Vec<Allowance>,
        allowlist: Vec<Url>,
        call_timeout: Option<Duration>,
    ) -> Self {
        Self { blocklist, allowlist, call_timeout, ..self }
    }

    #[must_use]
    pub fn with_token(self, token: Option<PathBuf>) -> Self {
        Self { token, ..self }
    }

    /// Judges what can be told before the URL's host is resolved.
    pub fn check_url(&self, url: &Url) -> Result<(), Refusal> {
        let host = url.host_str().unwrap_or_default();
        if self.blocklist.iter().any(|blocked| blocked.names(host)) {
            return Err(Refusal::Blocked(host.into()));
        }
        let is_listed =
            self.allowlist.is_empty() || self.allowlist.iter().any(|listed| is_within(url, listed));
        if is_listed { Ok(()) } else { Err(Refusal::NotListed) }
    }

    /// For a URL that the user gave on the command line, which may well be a local one.
    pub fn allowing_host_of(url: &Url) -> Self {
        let allowance = url.host().map(|host| match host {
            Host::Domain(name) => Allowance::Host(name.trim_end_matches('.').into()),
            Host::Ipv4(address) => Allowance::Range(IpAddr::from(address).into()),
            Host::Ipv6(address) => Allowance::Range(unwrapped(address.into()).into()),
        });
        Self::allowing(allowance.into_iter().collect())
    }

    /// Judges `address`, to which the URL's `host` resolved.
    pub fn check(&self, host: &str, address: IpAddr) -> Result<(), Refusal> {
        let address = unwrapped(address);
        let is_in = |list: &[Allowance]| list.iter().any(|entry| entry.covers(host, address));
        match closed_class(address) {
            _ if is_in(&self.blocklist) => Err(Refusal::Blocked(host.into())),
            Some(class) if !is_in(&self.allowed) => {
                Err(Refusal::Closed { host: host.into(), address, class })
            }
            _ => Ok(()),
        }
    }
}

/// Parsing has resolved `..` already, but a server may still find one behind an escaped slash or a semicolon.
fn is_within(url: &Url, listed: &Url) -> bool {
    let prefix = listed.path().trim_end_matches('/');
    let is_below = |rest: &str| {
        let decoded = percent_encoding::percent_decode_str(rest).decode_utf8_lossy();
        let climbs = decoded.split(['/', '\\', ';']).any(|segment| segment == "..");
        rest.is_empty() || rest.starts_with('/') && !climbs
    };
    url.origin() == listed.origin() && url.path().strip_prefix(prefix).is_some_and(is_below)
}

/// The IPv4 address inside a mapped or NAT64 address.
fn unwrapped(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if matches!(v6.segments(), [0x64, 0xff9b, 0, 0, 0, 0, _, _]) => {
            let [.., a, b, c, d] = v6.octets();
            IpAddr::from([a, b, c, d])
        }
        _ => address.to_canonical(),
    }
}

fn closed_class(address: IpAddr) -> Option<&'static str> {
    match address {
        // Connecting to the unspecified address reaches this host too.
        _ if address.is_loopback() || address.is_unspecified() => Some("loopback"),
        _ if METADATA.contains(&address) => Some("cloud metadata"),
        IpAddr::V4(v4) if v4.is_link_local() => Some("link-local"),
        IpAddr::V6(v6) if v6.is_unicast_link_local() => Some("link-local"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(allowed: &[&str], host: &str, address: &str) -> bool {
        let gate = Gate::allowing(allowed.iter().map(|text| text.parse().unwrap()).collect());
        gate.check(host, address.parse().unwrap()).is_ok()
    }

    #[test]
    fn the_host_itself_and_metadata_services_are_closed_in_every_spelling() {
        let closed = "127.0.0.1 127.9.9.9 0.0.0.0 :: ::1 169.254.169.254 fe80::1 fd00:ec2::254 \
                      100.100.100.200 ::ffff:127.0.0.1 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe";
        for address in closed.split_whitespace() {
            assert!(!passes(&[], "name.example", address), "{address}");
        }
        for address in ["10.96.0.7", "192.0.2.1", "2001:db8::1", "fd12::1"] {
            assert!(passes(&[], "name.example", address), "{address}");
        }
    }

    #[test]
    fn the_blocklist_closes_more_and_the_allowlist_leaves_only_its_urls() {
        let list = |entries: &[&str]| entries.iter().map(|text| text.parse().unwrap()).collect();
        let gate =
            Gate::allowing(list(&["10.0.0.1"])).limited(list(&["10.0.0.0/8", "db.test"]), Vec::new(), None);
        let passes = |address: &str| gate.check("name.test", address.parse().unwrap()).is_ok();
        assert_eq!(
            ["10.0.0.1", "::ffff:10.1.1.1", "127.0.0.1", "192.0.2.1"].map(passes),
            [false, false, false, true]
        );
        assert!(gate.check_url(&"http://DB.test./a".parse().unwrap()).is_err());

        let gate = Gate::default().limited(Vec::new(), vec!["https://api.test/v1".parse().unwrap()], None);
        let passes = |url: &str| gate.check_url(&url.parse().unwrap()).is_ok();
        assert!(["https://api.test/v1", "https://API.test:443/v1/a%2Fb?c"].into_iter().all(passes));
        for url in ["http://api.test/v1", "https://api.test.other/v1", "https://api.test@other.test/v1"] {
            assert!(!passes(url), "{url}");
        }
        for path in ["v10", "v1/../admin", "v1/%2e%2e/admin", "v1/..%2Fadmin", "v1/..;/admin"] {
            assert!(!passes(&format!("https://api.test/{path}")), "{path}");
        }
    }

    #[test]
    fn an_allowance_opens_only_what_it_names() {
        assert!(passes(&["sidecar.local"], "Sidecar.Local.", "127.0.0.1"));
        assert!(!passes(&["sidecar.local"], "other.sidecar.local", "127.0.0.1"));
        assert!(passes(&["127.0.0.0/8"], "any", "::ffff:127.0.0.2"));
        assert!(!passes(&["127.0.0.1"], "any", "127.0.0.2"));
        assert!("http://host".parse::<Allowance>().is_err());
        assert!("10.0.0.0/33".parse::<Allowance>().is_err());
    }
}
