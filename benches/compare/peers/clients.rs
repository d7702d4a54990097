//! How each program is told to do each kind of work. JSON stands in for their YAML.

use serde_json::json;

use super::{Work, gob};
use crate::case::Case;
use crate::mcp;
use crate::text::{self, Style};

/// In the order of the table's columns.
pub fn all(work: Work, url: &str) -> [Case; 5] {
    let api = format!("{url}/v1");
    [nanocode(work), curl(work), aichat(work, &api), mods(work, &api), llm(work, &api)]
}

/// Adds what is the same for every client: the input, the model's part and the proof.
fn assign(work: Work, tool: &'static str, case: Case) -> Case {
    match work {
        Work::Prompt(_) => case,
        Work::Resume { turns } => case.sends(turns),
        Work::Input { kilobytes } => case.input(Style::Prose, kilobytes),
        Work::Stream { deltas } => case.long_answer(Style::Prose, deltas),
        Work::ToolLoop { steps } => case.script_tool().calls(tool, json!({}), steps),
    }
}

fn nanocode(work: Work) -> Case {
    const CONFIG: &str = r#"
        [[tool]]
        name = "tool"
        description = "Runs a script"
        command = ["./tool"]
        parameters = { type = "object", properties = {} }
    "#;
    let case = match work {
        Work::Prompt(_) | Work::Input { .. } => Case::nanocode("hi"),
        Work::Resume { turns } => Case::nanocode("-S long hi").file("long", text::session(turns)),
        Work::Stream { .. } => Case::nanocode("--stream hi"),
        Work::ToolLoop { .. } => Case::nanocode("--config tool.toml hi").file("tool.toml", CONFIG),
    };
    assign(work, "tool", case)
}

/// Posts a ready-made body, prints the stream undecoded, and runs no tool.
fn curl(work: Work) -> Case {
    let case = Case::new("measure curl -fsSN -H Expect: --json @body $URL/v1/chat/completions");
    let prompt = |content: &str| vec![json!({"role": "user", "content": content})];
    let (case, messages) = match work {
        Work::Prompt(_) | Work::ToolLoop { .. } => (case, prompt("hi")),
        Work::Resume { turns } => (case.sends(turns), text::messages(turns).collect()),
        Work::Input { kilobytes } => {
            (case.sends(kilobytes), prompt(&Style::Prose.document(kilobytes)))
        }
        Work::Stream { deltas } => (case.long_answer(Style::Prose, deltas), prompt("hi")),
    };
    let body = json!({"model": "bench", "stream": true, "messages": messages});
    case.file("body", body.to_string()).prints("[DONE]", 1)
}

fn aichat(work: Work, api: &str) -> Case {
    let home = |path: &str| format!("home/.config/aichat/{path}");
    let mut config = json!({"model": "local:bench", "save_session": true, "compress_threshold": 0,
        "clients": [{"type": "openai-compatible", "name": "local", "api_base": api,
            "models": [{"name": "bench", "supports_function_calling": true}]}]});
    let case = match work {
        Work::Resume { turns } => {
            let messages: Vec<_> = text::messages(turns).collect();
            let session = json!({"model": "local:bench", "messages": messages});
            Case::new("measure aichat -s long hi")
                .file(&home("sessions/long.yaml"), session.to_string())
        }
        Work::ToolLoop { .. } => {
            config["use_tools"] = json!("tool");
            let tools = json!([{"name": "tool", "description": "Runs a script",
                "parameters": {"type": "object", "properties": {}}}]);
            let bin = home("functions/bin");
            Case::new("measure aichat hi")
                .file(&home("functions/functions.json"), tools.to_string())
                .prepare(&format!("mkdir {bin}; cp tool {bin}"))
        }
        _ => Case::new("measure aichat hi"),
    };
    assign(work, "tool", case.file(&home("config.yaml"), config.to_string()))
}

fn mods(work: Work, api: &str) -> Case {
    let mut config = json!({"default-api": "openai", "default-model": "bench", "quiet": true,
        "no-limit": true, "mcp-timeout": "15s",
        "apis": {"openai": {"base-url": api, "api-key": "made-up", "models": {"bench": {}}}}});
    if let Work::ToolLoop { .. } = work {
        // It takes tools through MCP only.
        config["mcp-servers"] = json!({"bench": {"command": mcp::PROGRAM}});
    }
    let case = match work {
        // A first run enters the conversation in its index; then the contents are swapped.
        Work::Resume { turns } => Case::new("measure mods -c long hi")
            .file("long", gob::encode(&text::conversation(turns).collect::<Vec<_>>()))
            .prepare("mods -t long hi; cp long $(find home -name '*.gob')"),
        _ => Case::new("measure mods hi"),
    };
    assign(work, "bench_tool", case.file("home/.config/mods/mods.yml", config.to_string()))
}

fn llm(work: Work, api: &str) -> Case {
    const TOOL: &str = r#"
import subprocess

def tool() -> str:
    """Runs a script"""
    return subprocess.check_output(["./tool"], text=True)
"#;
    // Its history is a database, so its own library writes it: as one exchange of many messages.
    const SEED: &str = r#"
import json, llm, sqlite_utils
from llm.cli import logs_db_path
from llm.migrations import migrate

database = sqlite_utils.Database(logs_db_path())
migrate(database)
*history, _ = (json.loads(line) for line in open("long"))
roles = {"user": llm.user, "assistant": llm.assistant}
messages = [roles[message["role"]](message["content"]) for message in history]
response = llm.get_model("bench").conversation().prompt(messages=messages)
response.text()
response.log_to_db(database)
"#;
    let models = json!([{"model_id": "bench", "model_name": "bench", "api_base": api,
        "supports_tools": true}]);
    let case = match work {
        Work::Resume { turns } => Case::new("measure llm -m bench -c hi")
            .file("long", text::session(turns))
            .file("seed.py", SEED)
            .prepare("python seed.py"),
        Work::ToolLoop { .. } => {
            Case::new("measure llm -m bench --functions tool.py --chain-limit 0 hi")
                .file("tool.py", TOOL)
        }
        _ => Case::new("measure llm -m bench hi"),
    };
    let path = "home/.config/io.datasette.llm/extra-openai-models.yaml";
    assign(work, "tool", case.file(path, models.to_string()))
}
