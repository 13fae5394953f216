//! A proxy's URL, and which proxy the environment names for a server.

use std::env;

use anyhow::{Context, Result, bail};
use http::Uri;
use percent_encoding::percent_decode_str;

use super::files::non_empty;
use super::no_proxy;

pub struct Proxy {
    pub protocol: Protocol,
    /// Has a port and no login, so messages may show it.
    pub url: Uri,
    pub login: Option<Login>,
}

#[derive(Clone, Copy)]
pub enum Protocol {
    Http,
    Https,
    Socks5,
}

pub struct Login {
    pub user: String,
    pub password: String,
}

impl Proxy {
    /// A URL without a scheme names an HTTP proxy.
    pub fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let (protocol, default_port) = match scheme.to_ascii_lowercase().as_str() {
            "http" => (Protocol::Http, 80),
            "https" => (Protocol::Https, 443),
            // Go lets the proxy resolve names under both schemes.
            "socks5" | "socks5h" => (Protocol::Socks5, 1080),
            _ => bail!("its scheme must be http, https or socks5"),
        };
        let (login, address) = match rest.rsplit_once('@') {
            Some((login, address)) => (Some(Login::decode(login)), address),
            None => (None, rest),
        };
        let url =
            with_port(scheme, address, default_port).context("it is not a URL such as http://host:3128")?;
        Ok(Self { protocol, url, login })
    }

    pub fn from_environment(server: &Uri) -> Result<Option<Self>> {
        Self::from_variables(server, |name| env::var(name).ok())
    }

    fn from_variables(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let in_either_case =
            |name: &str| non_empty(variable(name)).or_else(|| non_empty(variable(&name.to_lowercase())));
        if no_proxy::is_exempt(server, &in_either_case("NO_PROXY").unwrap_or_default()) {
            return Ok(None);
        }
        let name = if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" };
        let Some(url) = in_either_case(name) else { return Ok(None) };
        Self::parse(&url).map(Some).with_context(|| format!("cannot use {name}"))
    }
}

fn with_port(scheme: &str, address: &str, default_port: u16) -> Option<Uri> {
    let url: Uri = format!("{scheme}://{address}").parse().ok()?;
    let host = url.host().filter(|host| !host.is_empty())?;
    let port = if url.authority()? == host { default_port } else { url.port_u16()? };
    format!("{scheme}://{host}:{port}").parse().ok()
}

impl Login {
    fn decode(login: &str) -> Self {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        Self { user: decode(user), password: decode(password) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_an_address_and_a_login() {
        for (text, url, login) in [
            ("proxy:3128", "http://proxy:3128/", None),
            ("HTTP://proxy/", "http://proxy:80/", None),
            ("https://[::1]", "https://[::1]:443/", None),
            ("socks5://ann@proxy", "socks5://proxy:1080/", Some(("ann", ""))),
            ("socks5h://ann:a%3Ab@proxy:9", "socks5h://proxy:9/", Some(("ann", "a:b"))),
            ("ann@corp:p@ss@proxy:3128", "http://proxy:3128/", Some(("ann@corp", "p@ss"))),
        ] {
            let proxy = Proxy::parse(text).unwrap();
            assert_eq!(proxy.url.to_string(), url);
            assert_eq!(proxy.login.as_ref().map(|login| (&*login.user, &*login.password)), login, "{text}");
        }
    }

    #[test]
    fn a_bad_url_is_refused_without_being_quoted() {
        for text in ["socks4://ann:secret@proxy", "http://ann:secret", "ann:secret@", "http://:1", "a secret"]
        {
            let message = format!("{:#}", Proxy::parse(text).err().expect(text));
            assert!(!message.contains("secret"), "{message}");
        }
    }

    #[test]
    fn the_variable_is_chosen_by_the_scheme_of_the_server() {
        for (server, variables, expected) in [
            ("https://api", "HTTPS_PROXY=a HTTP_PROXY=b", Some("a")),
            ("http://api", "HTTPS_PROXY=a HTTP_PROXY=b", Some("b")),
            ("http://api", "HTTPS_PROXY=a", None),
            ("https://api", "HTTP_PROXY=a ALL_PROXY=b", None),
            ("https://api", "HTTPS_PROXY=a https_proxy=b", Some("a")),
            ("https://api", "HTTPS_PROXY= https_proxy=b", Some("b")),
            ("https://api", "HTTPS_PROXY=a NO_PROXY= no_proxy=api", None),
            ("https://api", "HTTPS_PROXY=a NO_PROXY=other no_proxy=api", Some("a")),
            ("https://localhost", "HTTPS_PROXY=ftp://a", None),
        ] {
            let variable = |name: &str| {
                variables
                    .split(' ')
                    .find_map(|pair| pair.strip_prefix(&format!("{name}=")))
                    .map(str::to_owned)
            };
            let proxy = Proxy::from_variables(&server.parse().unwrap(), variable).unwrap();
            assert_eq!(proxy.as_ref().and_then(|proxy| proxy.url.host()), expected, "{server} {variables}");
        }
    }
}
