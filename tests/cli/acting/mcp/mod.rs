//! `--mcp`, against a scripted server and against those that others wrote.

mod lifetime;
mod peers;
mod protocol;

use serde_json::{Map, Value, json};

use super::trial::Call;
use crate::support::{Env, Run};

/// One pixel.
const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

/// The generation of the protocol that the scripted server speaks.
#[derive(Clone, Copy, Debug)]
pub enum Fake {
    Stateless,
    Handshake,
    /// Has the handshake, and does not answer a method that it does not know.
    Taciturn,
}

impl Fake {
    const GENERATIONS: [Self; 2] = [Self::Stateless, Self::Handshake];

    /// An entry of `mcpServers`. The server runs the commands of `setup` before it listens.
    pub fn entry(self, env: &Env, setup: &str) -> Value {
        env.write("server.sh", include_str!("server.sh"));
        json!({"command": "sh", "args": ["server.sh", format!("{self:?}")], "env": {"SETUP": setup}})
    }

    pub fn write_config<const N: usize>(env: &Env, servers: [(&str, Value); N]) {
        let servers: Map<_, _> = servers.into_iter().map(|(name, it)| (name.into(), it)).collect();
        env.write("mcp.json", json!({"mcpServers": servers}).to_string());
    }

    /// A run with this server as `fake`, whose tool `act` runs the commands of `action`.
    fn run(self, env: &Env, setup: &str, action: &str) -> Run {
        let mut entry = self.entry(env, setup);
        entry["env"]["ACT"] = action.into();
        with_servers(env, [("fake", entry)])
    }
}

fn with_servers<const N: usize>(env: &Env, servers: [(&str, Value); N]) -> Run {
    Fake::write_config(env, servers);
    env.nanocode(&["--mcp", "mcp.json"])
}

fn act() -> Call {
    ("fake__act", json!({"n": 1}))
}

/// How many images the model was last sent.
fn images_sent(env: &Env) -> usize {
    let request = env.server.last_request();
    request.messages.iter().map(|message| message.media).sum()
}
