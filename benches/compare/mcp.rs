//! An MCP server on standard streams whose one tool runs the script `./tool`.

use std::io::{self, Write};
use std::process::{Command, ExitCode};

use anyhow::Result;
use serde_json::{Value, json};

pub const PROGRAM: &str = "mcp-server";

pub fn serve() -> Result<ExitCode> {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let Some(id) = request.get("id") else {
            continue;
        };
        let reply = match result_of(&request)? {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => json!({"jsonrpc": "2.0", "id": id,
                "error": {"code": -32601, "message": "Method not found"}}),
        };
        writeln!(io::stdout(), "{reply}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn result_of(request: &Value) -> Result<Option<Value>> {
    Ok(Some(match request["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "bench", "version": "1"},
        }),
        Some("tools/list") => json!({"tools": [{
            "name": "tool",
            "description": "Runs a script",
            "inputSchema": {"type": "object", "properties": {}},
        }]}),
        Some("tools/call") => {
            let text = String::from_utf8(Command::new("./tool").output()?.stdout)?;
            json!({"content": [{"type": "text", "text": text}]})
        }
        _ => return Ok(None),
    }))
}
