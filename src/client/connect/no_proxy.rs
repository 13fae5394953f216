//! Which servers are reached without the environment's proxy, by the rules of Go's `httpproxy` package.
//!
//! hyper-util's matcher follows curl instead: it knows no ports and no `*.domain`, its `*` skips IP
//! addresses, and its `.domain` covers the domain itself.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

/// Whether the server is on loopback, or `no_proxy` lists it. An entry that makes no sense matches nothing.
pub fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    if is_loopback(server) {
        return true;
    }
    let host = server.host().unwrap_or_default().to_ascii_lowercase();
    let default_port = if server.scheme_str() == Some("http") { 80 } else { 443 };
    let port = server.port_u16().unwrap_or(default_port);
    no_proxy.to_ascii_lowercase().split(',').any(|entry| covers(entry.trim(), &host, port))
}

pub fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default();
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|address| address.is_loopback())
}

fn covers(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return address(host).is_some_and(|address| network.contains(&address));
    }
    let (name, only_port) = split_port(entry);
    if !only_port.is_empty() && only_port != port.to_string() {
        return false;
    }
    match address(host) {
        Some(host) => address(name) == Some(host),
        None => covers_domain(name, host),
    }
}

/// The port is empty if the entry has none.
fn split_port(entry: &str) -> (&str, &str) {
    // The colons of an IPv6 address set off no port.
    if address(entry).is_some() {
        return (entry, "");
    }
    entry.rsplit_once(':').unwrap_or((entry, ""))
}

fn covers_domain(name: &str, host: &str) -> bool {
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(parent) => host.ends_with(&format!(".{parent}")),
        None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    }
}

fn address(host: &str) -> Option<IpAddr> {
    let address: IpAddr = host.trim_matches(['[', ']']).parse().ok()?;
    Some(address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_are_exempt_as_in_go() {
        for (server, no_proxy, expected) in [
            ("https://localhost:6443", "", true),
            ("https://127.8.9.1", "", true),
            ("https://[::1]:6443", "", true),
            ("https://[::ffff:127.0.0.1]", "", true),
            ("https://api.example", "", false),
            ("https://api.example.", ",", false),
            ("https://api.example", "*", true),
            ("https://192.0.2.1", "other, *", true),
            ("https://api.example", "api.example,", true),
            ("https://api.example", "a b,:443,/,[,é, API.Example ", true),
            ("https://API.example", "example", true),
            ("https://myexample", "example", false),
            ("https://api.example", ".example", true),
            ("https://api.example", "*.example", true),
            ("https://api.example", ".api.example", false),
            ("https://api.example", "*.api.example", false),
            ("https://api.example", "*example", false),
            ("https://api.example", "api.example:443", true),
            ("http://api.example", "api.example:80", true),
            ("https://api.example:6443", "api.example:443", false),
            ("https://192.0.2.1:6443", "192.0.2.1", true),
            ("https://192.0.2.1:6443", "192.0.2.1:6443", true),
            ("https://192.0.2.1:6443", "192.0.2.1:443", false),
            ("https://192.0.2.1", "192.0.2.9/24", true),
            ("https://192.0.2.1", "198.51.100.0/24", false),
            ("https://192.0.2.1", ".2.1", false),
            ("https://api.example", "0.0.0.0/0", false),
            ("https://[2001:db8::1]", "2001:db8::/32", true),
            ("https://[2001:db8::1]", "2001:db8:0::1", true),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("https://[2001:db8::1]", "[2001:db8::1]:6443", false),
        ] {
            assert_eq!(is_exempt(&server.parse().unwrap(), no_proxy), expected, "{server} in {no_proxy:?}");
        }
    }
}
