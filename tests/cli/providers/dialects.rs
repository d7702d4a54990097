//! What each service needs in a request, and the odd things that it sends back.

use serde_json::{Value, json};

use crate::filter::{agreeable, assert_has, calc};
use crate::support::Service::{self, *};
use crate::support::{Env, Reply};

fn stream(events: &[Value]) -> Reply {
    let body: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    Reply::raw(200, "text/event-stream", body)
}

fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    let usage = finish_reason.map(|_| json!({"prompt_tokens": 1, "completion_tokens": 1}));
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}], "usage": usage})
}

fn claude_saying(text: &str, stop_reason: &str) -> Vec<Value> {
    vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 1}}}),
        json!({"type": "news_from_the_future", "delta": [1]}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 1}}),
        json!({"type": "message_stop"}),
    ]
}

#[test]
fn each_service_gets_the_fields_that_it_needs() {
    for (service, pointer, value) in [
        (OpenAi, "/store", json!(false)),
        (OpenAi, "/tools/0/strict", json!(false)),
        (OpenAi, "/reasoning/summary", json!("auto")),
        (OpenAi, "/max_output_tokens", json!(16_000)),
        (DeepSeek, "/max_tokens", json!(16_000)),
        (OpenRouter, "/plugins", json!([{"id": "context-compression", "enabled": false}])),
        (Compatible, "/stream_options/include_usage", json!(true)),
        (Ollama, "/truncate", json!(false)),
        (Ollama, "/shift", json!(false)),
        (Ollama, "/think", json!(true)),
    ] {
        let env = agreeable(service);
        env.nanocode(&["hi"]).run().assert_answer("ok");
        assert_eq!(env.server.last_request().body.pointer(pointer), Some(&value), "{pointer}");
    }
}

#[test]
fn a_reply_reads_the_same_one_byte_at_a_time() {
    for service in Service::ALL {
        let env = Env::new(service);
        let replies = [calc("6*7").thinking("é😀"), Reply::text("é\r\n😀 \"42\"")];
        env.server.script(replies.map(Reply::byte_by_byte));
        env.nanocode(&["hi"]).run().assert_answer("é\r\n😀 \"42\"");
        assert_eq!(env.server.last_request().tool_results(), ["42"]);
    }
}

#[test]
fn a_call_with_no_arguments_at_all_is_run() {
    for service in [Anthropic, OpenAi, DeepSeek, Gemini] {
        let env = agreeable(service);
        env.server.script([Reply::empty().and_raw_call("", "now", "")]);
        let result = env.nanocode(&["--json", "hi"]).run().assert_exit(0).result();
        assert_eq!(result["tool_calls"][0]["is_error"], false, "{service:?}");
    }
}

#[test]
fn claudes_unknown_deltas_are_skipped() {
    let env = Env::new(Anthropic);
    let mut events = claude_saying("ok", "stop_sequence");
    let delta = json!({"type": "delta_of_the_future", "text": "noise"});
    events.insert(3, json!({"type": "content_block_delta", "index": 0, "delta": delta}));
    env.server.script([stream(&events)]);
    env.nanocode(&["hi"]).run().assert_answer("ok");
}

#[test]
fn a_paused_turn_is_sent_back_to_go_on() {
    let env = agreeable(Anthropic);
    env.server.script([stream(&claude_saying("Searching.", "pause_turn"))]);
    // The one model of the server's that takes a request which ends in its own words.
    env.nanocode(&["-m", "claude-haiku-4-5", "--effort", "off", "hi"]).run().assert_answer("ok");
    assert_eq!(env.server.last_request().messages.last().unwrap().text, "Searching.");
}

#[test]
fn an_unknown_stop_reason_is_not_a_finished_answer() {
    for (service, events) in [
        (Anthropic, claude_saying("Half", "schema_enforcement_failed")),
        (Anthropic, claude_saying("Half", "model_context_window_exceeded")),
        (Anthropic, claude_saying("Half", "reason_of_the_future")),
        (Compatible, vec![chunk(json!({"content": "Half"}), Some("reason_of_the_future"))]),
        (Compatible, vec![chunk(json!({"refusal": "I will not"}), Some("stop"))]),
    ] {
        let env = Env::new(service);
        env.server.script([stream(&events)]);
        env.nanocode(&["hi"]).run().assert_exit(6).assert_stdout("");
    }
}

#[test]
fn a_server_failure_dressed_as_an_ending_is_retried() {
    let half = |reason| chunk(json!({"content": "Half"}), Some(reason));
    let failed = json!({"error": {"code": "server_error", "message": "down"}});
    for (service, events) in [
        (DeepSeek, vec![half("insufficient_system_resource")]),
        (OpenRouter, vec![half("stop"), json!({"error": {"code": 502, "message": "down"}})]),
        (OpenAi, vec![json!({"type": "response.failed", "response": failed})]),
    ] {
        let env = agreeable(service);
        env.server.script([stream(&events)]);
        env.nanocode(&["hi"]).run().assert_answer("ok");
    }
}

#[test]
fn a_stream_cut_inside_an_event_is_broken_off_and_not_malformed() {
    for (service, body) in
        [(Compatible, r#"data: {"choices": [{"de"#), (Ollama, r#"{"message": {"#)]
    {
        let env = Env::new(service);
        env.server.script([Reply::raw(200, "text/event-stream", body)]);
        env.nanocode(&["--retries", "0", "hi"]).run().assert_failure(4, "broke off");
    }
}

#[test]
fn geminis_calls_without_ids_are_given_some() {
    let env = agreeable(Gemini);
    let call = |sum: &str| {
        let arguments = json!({"expression": sum}).to_string();
        json!({"tool_calls": [{"id": "", "function": {"name": "calc", "arguments": arguments}}]})
    };
    env.server.script([stream(&[chunk(call("1+1"), None), chunk(call("2+2"), Some("stop"))])]);
    env.nanocode(&["hi"]).run().assert_answer("ok");
    assert_eq!(env.server.last_request().tool_results(), ["2", "4"]);
}

#[test]
fn commentary_is_no_part_of_openais_answer_but_is_replayed() {
    let env = agreeable(OpenAi);
    let output = [("commentary", "Let me see."), ("final_answer", "42")].map(|(phase, text)| {
        let content = json!([{"type": "output_text", "text": text}]);
        json!({"type": "message", "role": "assistant", "phase": phase, "content": content})
    });
    let response = json!({"status": "completed", "output": output});
    env.server.script([stream(&[json!({"type": "response.completed", "response": response})])]);
    env.nanocode(&["-S", "s.jsonl", "hi"]).run().assert_answer("42");
    env.nanocode(&["-S", "s.jsonl", "hi"]).run().assert_answer("ok");
    assert_eq!(env.server.last_request().body["input"][1]["phase"], "commentary");
}

#[test]
fn reasoning_that_a_local_model_leaks_stays_out_of_the_answer() {
    let env = Env::new(Ollama);
    for text in ["<think>\nHmm.\n</think>\n\n42", "Hmm.\n</think>\n42"] {
        env.server.script([Reply::text(text)]);
        env.nanocode(&["hi"]).run().assert_answer("42");
    }
}

#[test]
fn ollama_is_asked_for_a_context_that_fits() {
    let env = agreeable(Ollama);
    env.nanocode(&["Summarise"]).stdin("word ".repeat(40_000)).run().assert_answer("ok");
    assert_eq!(env.server.overflows(), 0);
}

#[test]
fn an_ollama_model_that_cannot_think_is_not_asked_to() {
    let env = agreeable(Ollama);
    env.nanocode(&["-m", "ollama:llama3:8b", "--effort", "high", "hi"]).run().assert_answer("ok");
    assert_eq!(env.server.last_request().model(), "llama3:8b");
}

#[test]
fn a_prompt_over_the_servers_window_is_refused_as_too_large() {
    for service in Service::ALL {
        let env = agreeable(service);
        env.server.set_window(4096);
        let run = env.nanocode(&["Summarise"]).stdin("word ".repeat(4000));
        run.run().assert_failure(2, "--search");
    }
}

#[test]
fn mistakes_under_a_misleading_status_are_final() {
    for (service, status, message, code) in [
        (LlamaCpp, 500, "tools param requires --jinja flag", "rejected"),
        (Gemini, 400, "API key not valid. Please pass a valid API key.", "authentication"),
        (Anthropic, 400, "Your credit balance is too low", "quota"),
    ] {
        let env = Env::new(service);
        env.server.script([Reply::error(status, message)]);
        let result = env.nanocode(&["--json", "hi"]).run().assert_exit(3).result();
        assert_eq!(result["error"]["code"], code);
        assert_has(result["error"]["message"].as_str().unwrap(), message);
    }
}
