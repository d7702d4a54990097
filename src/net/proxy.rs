//! Picks a proxy from the environment as curl does. ureq's own choice ignores the scheme.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::{Proxy, ProxyProtocol};

use super::BaseUrl;
use crate::os::env;
use crate::outcome::{Failure, fail};

pub fn for_url(url: &BaseUrl) -> Result<Option<Proxy>, Failure> {
    if url.is_loopback() {
        return Ok(None);
    }
    let names =
        if url.is_https() { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    let mut names = names.into_iter().chain(["all_proxy", "ALL_PROXY"]);
    let Some((name, value)) = names.find_map(|name| Some((name, env(name)?))) else {
        return Ok(None);
    };
    if env("no_proxy").or_else(|| env("NO_PROXY")).is_some_and(|list| exempts(&list, url.host())) {
        return Ok(None);
    }
    match Proxy::new(&value) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => {
            Ok(Some(proxy))
        }
        // The value stays out of the message: it may hold a password.
        _ => fail!(BadConfig, "{name} is not an HTTP proxy like http://user:password@host:port"),
    }
}

fn exempts(list: &str, host: &str) -> bool {
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    let mut entries = list.split([',', ' ']).filter(|entry| !entry.is_empty());
    list == "*"
        || entries.any(|entry| match host.parse::<IpAddr>() {
            Ok(address) => {
                entry.parse() == Ok(address)
                    || entry.parse::<IpNet>().is_ok_and(|net| net.contains(&address))
            }
            Err(_) => host
                .strip_suffix(&entry.trim_matches('.').to_ascii_lowercase())
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
        })
}

#[cfg(test)]
mod tests {
    use super::exempts;

    #[test]
    fn no_proxy_matches_domains_and_networks() {
        assert!(exempts("*", "api.example"));
        assert!(exempts("other, EXAMPLE", "api.example"));
        assert!(exempts(".example", "example"));
        assert!(exempts("192.0.2.0/24", "192.0.2.7"));
        assert!(!exempts("ample", "api.example"));
        assert!(!exempts("2.7", "192.0.2.7"));
    }
}
