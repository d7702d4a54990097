//! From a started server to its list of tools, in either generation of the protocol.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::connection::{Connection, rejection};

/// Has `server/discover`, and says in each request what the handshake used to.
const STATELESS: &str = "2026-07-28";
/// The last with `initialize`.
const WITH_HANDSHAKE: &str = "2025-11-25";
/// An older server may ignore a method that it does not know.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_PAGES: usize = 1000;

pub fn list_tools(connection: &mut Connection) -> Result<Vec<Value>> {
    let greeting = greet(connection)?;
    let (mut tools, mut parameters) = (Vec::new(), json!({}));
    for _ in 0..MAX_PAGES {
        let page = match connection.request("tools/list", parameters) {
            Err(_)
                if greeting["capabilities"]
                    .as_object()
                    .is_some_and(|can| !can.contains_key("tools")) =>
            {
                json!({})
            }
            page => page?,
        };
        tools.extend(
            page["tools"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|tool| tool["name"].is_string())
                .cloned(),
        );
        match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
            Some(cursor) => parameters = json!({"cursor": cursor}),
            None => return Ok(tools),
        }
    }
    bail!("its list of tools is longer than {MAX_PAGES} pages")
}

fn greet(connection: &mut Connection) -> Result<Value> {
    let client = json!({"name": "nanocode", "version": env!("CARGO_PKG_VERSION")});
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let discover = connection.ask("server/discover", json!({"_meta": meta}));
    let mut response =
        connection.response(discover..=discover, DISCOVERY_TIMEOUT.min(connection.timeout / 2))?;
    let mut initialize = None;
    loop {
        match response {
            Some(mut found)
                if found["result"]["supportedVersions"]
                    .as_array()
                    .is_some_and(|all| all.contains(&STATELESS.into())) =>
            {
                connection.meta = Some(meta);
                return Ok(found["result"].take());
            }
            Some(mut found) if initialize.is_some() && found["id"].as_u64() == initialize => {
                let Some(greeting) = found.get_mut("result") else {
                    return Err(rejection("initialize", &found));
                };
                connection.notify("notifications/initialized", json!({}));
                return Ok(greeting.take());
            }
            None if initialize.is_some() => return Err(connection.silence()),
            _ => {}
        }
        let parameters =
            json!({"protocolVersion": WITH_HANDSHAKE, "capabilities": {}, "clientInfo": client});
        let latest = *initialize.get_or_insert_with(|| connection.ask("initialize", parameters));
        // A server that was only slow to start still answers the first question.
        response = connection.response(discover..=latest, connection.timeout)?;
    }
}
