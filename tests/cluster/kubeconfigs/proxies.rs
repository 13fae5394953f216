//! `proxy-url` and the proxy variables.

use testbed::Relay;

use super::*;

/// To Go only `localhost` itself is loopback, so this name is subject to the variables.
const PROXIED_HOST: &str = "api.localhost";

#[track_caller]
fn assert_tunnels(relay: &Relay, scheme: &str, login: &str, host: &str) {
    let tunnels = relay.take_tunnels();
    assert!(!tunnels.is_empty(), "the proxy was not used");
    for tunnel in tunnels {
        assert_eq!((tunnel.scheme, &*tunnel.login, &*tunnel.host), (scheme, login, host));
    }
}

#[test]
fn a_loopback_server_is_reached_directly_whatever_the_variables_say() {
    let mut home = Home::new();
    let relay = home.cluster.relay();
    home.set_variable("HTTPS_PROXY", format!("http://{}", relay.address()));
    for no_proxy in ["", "localhost,", "127.0.0.0/8", "127.0.0.1:1", "[::1]:1, ,a b"] {
        home.set_variable("NO_PROXY", no_proxy);
        home.assert_both_connect();
    }
    assert_eq!(relay.take_tunnels(), []);
}

#[test]
fn a_proxy_url_is_used_with_its_login_and_in_spite_of_no_proxy() {
    let mut home = Home::new();
    let relay = home.cluster.relay();
    home.set_variable("NO_PROXY", "127.0.0.1,");
    for scheme in ["http", "https", "socks5"] {
        for (written, login) in [("", ""), ("ann:p%40ss@", "ann:p@ss")] {
            home.set_cluster_field("proxy-url", format!("{scheme}://{written}{}", relay.address()));
            home.assert_connects();
            assert_tunnels(&relay, scheme, login, "127.0.0.1");
            home.assert_kubectl_connects();
            assert_tunnels(&relay, scheme, login, "127.0.0.1");
        }
    }
}

#[test]
fn https_proxy_needs_no_scheme_and_leaves_names_to_the_proxy() {
    let mut home = Home::new();
    let relay = home.cluster.relay();
    home.set_host(PROXIED_HOST);
    for (prefix, scheme) in [("", "http"), ("socks5://", "socks5")] {
        home.set_variable("https_proxy", format!("{prefix}{}", relay.address()));
        home.assert_connects();
        assert_tunnels(&relay, scheme, "", PROXIED_HOST);
        home.assert_kubectl_connects();
        assert_tunnels(&relay, scheme, "", PROXIED_HOST);
    }
}

#[test]
fn a_server_without_tls_is_reached_through_http_proxy_and_gets_no_token() {
    let mut home = Home::new();
    let relay = home.cluster.relay();
    let plain = home.cluster.proxy();
    home.set_cluster_field("server", plain.url().replace("http://", ""));
    home.assert_connects();

    home.set_host(PROXIED_HOST);
    home.set_variable("HTTP_PROXY", relay.address());
    home.assert_fails("system:anonymous");
    assert_tunnels(&relay, "http", "", PROXIED_HOST);
}

#[test]
fn a_proxy_that_fails_is_named_without_its_password() {
    let mut home = Home::new();
    let broken = home.cluster.proxy();
    broken.set_down(true);
    home.set_cluster_field("proxy-url", broken.url().replace("://", "://ann:s3cret@"));
    home.assert_fails(&format!("cannot connect through the proxy {}", broken.url()));
    home.set_cluster_field("proxy-url", broken.url().replace("http://", "socks4://ann:s3cret@"));
    home.assert_fails("proxy-url: its scheme must be http, https or socks5");
}
