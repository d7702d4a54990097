//! Tests of the test server. Were it lenient, every other test could pass for the wrong reason.

use serde_json::{Value, json};
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::support::{KEY, Proxy, REMOTE_HOST, Reply, Role, Server, Service, crypto_provider};

fn post(agent: &Agent, url: &str, body: &Value) -> Result<(u16, String), ureq::Error> {
    let request = agent.post(url).config().http_status_as_error(false).build();
    let mut response = request
        .header("authorization", format!("Bearer {KEY}"))
        .header("anthropic-version", "2023-06-01")
        .content_type("application/json")
        .send(body.to_string())?;
    let text = response.body_mut().read_to_string()?;
    Ok((response.status().as_u16(), text))
}

/// A server that always thinks and calls a tool, and a client that writes requests by hand.
struct Probe {
    server: Server,
    agent: Agent,
}

impl Probe {
    fn new(service: Service) -> Self {
        let server = Server::new(service);
        server.respond(|_| Reply::call("now", json!({})).thinking("Hmm."));
        let agent = Agent::config_builder().proxy(None).build().into();
        Self { server, agent }
    }

    fn send(&self, changes: Value) -> (u16, String) {
        let (path, body) = request(self.server.service, changes);
        post(&self.agent, &(self.server.origin() + path), &body).unwrap()
    }

    /// Returns the events of the reply.
    #[track_caller]
    fn accepts(&self, changes: Value) -> Vec<Value> {
        let (status, text) = self.send(changes);
        assert_eq!(status, 200, "{text}");
        let lines = text.lines().map(|line| line.trim_start_matches("data: "));
        lines.flat_map(serde_json::from_str).collect()
    }

    #[track_caller]
    fn rejects(&self, changes: Value, reason: &str) {
        let (status, text) = self.send(changes);
        assert!(status == 400 && text.contains(reason), "{status} {text}");
        assert_eq!(self.server.take_rejections().len(), 1);
    }
}

/// The path and body of the least request that the service accepts, with `changes` laid over it.
fn request(service: Service, changes: Value) -> (&'static str, Value) {
    let (path, mut body) = match service {
        Service::Anthropic => ("/v1/messages", json!({"max_tokens": 2000})),
        Service::OpenAi => ("/v1/responses", json!({"store": false})),
        Service::Ollama => ("/api/chat", json!({"truncate": false})),
        _ => ("/v1/chat/completions", json!({})),
    };
    body["model"] = service.model_id().into();
    body["stream"] = true.into();
    for changes in [saying(service, "hi"), changes] {
        for (key, value) in changes.as_object().unwrap() {
            body[key] = value.clone();
        }
    }
    (path, body)
}

fn saying(service: Service, text: &str) -> Value {
    match service {
        Service::OpenAi => json!({"input": [user(text)]}),
        _ => json!({"messages": [user(text)]}),
    }
}

fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

fn assistant(content: impl Into<Value>) -> Value {
    json!({"role": "assistant", "content": content.into()})
}

fn find(events: &[Value], pointer: &str) -> Value {
    let found = events.iter().find_map(|event| event.pointer(pointer));
    found.expect(pointer).clone()
}

#[test]
fn every_service_answers_and_has_a_window() {
    for service in Service::ALL {
        let probe = Probe::new(service);
        probe.server.set_window(100);
        assert!(!probe.accepts(saying(service, &"x".repeat(400))).is_empty());
        assert_eq!(probe.server.last_request().roles(), [Role::User]);
        assert_eq!(probe.send(saying(service, &"x".repeat(401))).0, 400);
        assert_eq!(probe.server.overflows(), 1, "{service:?}");
        assert_eq!(probe.server.last_request().connection, 1);
    }
}

#[test]
#[should_panic(expected = "Extra inputs are not permitted")]
fn an_unclaimed_rejection_fails_the_test() {
    Probe::new(Service::Anthropic).send(json!({"seed": 1}));
}

#[test]
fn anthropic_checks_parameters_against_the_model() {
    let probe = Probe::new(Service::Anthropic);
    let budget = json!({"type": "enabled", "budget_tokens": 1024});
    let (haiku, adaptive) = ("claude-haiku-4-5", json!({"type": "adaptive"}));
    let format = |it| json!({"output_config": {"format": {"type": "json_schema", "schema": it}}});
    probe.accepts(json!({"model": haiku, "thinking": budget}));
    probe.accepts(json!({"thinking": adaptive, "output_config": {"effort": "xhigh"}}));
    probe.rejects(json!({"thinking": budget}), "thinking.type.enabled");
    probe.rejects(json!({"model": haiku, "thinking": adaptive}), "adaptive");
    probe.rejects(json!({"temperature": 0}), "temperature");
    probe.rejects(json!({"tool_choice": {"type": "any"}}), "tool_choice");
    probe.rejects(format(json!({"type": "object"})), "additionalProperties");
    probe.rejects(format(json!({"items": {"minimum": 1}})), "minimum");
    probe.rejects(format(json!({"items": {"$ref": "#"}})), "Circular");
}

#[test]
fn anthropic_checks_the_history() {
    let probe = Probe::new(Service::Anthropic);
    let history = |messages: &[&Value]| json!({"messages": messages});
    let call = |id| assistant([json!({"type": "tool_use", "id": id, "name": "now", "input": {}})]);
    let result = json!({"type": "tool_result", "tool_use_id": "a", "content": "noon"});
    let late = user([json!({"type": "text", "text": "first"}), result.clone()]);
    let (hi, a, result) = (user("hi"), call("a"), user([result]));
    probe.accepts(history(&[&hi, &a, &result]));
    assert_eq!(probe.server.last_request().tool_results(), ["noon"]);
    probe.rejects(history(&[&user(" ")]), "non-whitespace");
    probe.rejects(history(&[&hi, &assistant("Well")]), "prefill");
    probe.rejects(history(&[&hi, &a, &hi]), "immediately after");
    probe.rejects(history(&[&hi, &a, &late]), "immediately after");
    probe.rejects(history(&[&result]), "unexpected `tool_use_id`");
    probe.rejects(history(&[&hi, &a, &result, &a, &result]), "unique");
    probe.rejects(history(&[&hi, &call("a|b"), &result]), "pattern");
}

#[test]
fn anthropic_binds_thinking_to_its_prefix() {
    let probe = Probe::new(Service::Anthropic);
    let mut messages = vec![user("hi")];
    for _ in 0..3 {
        let events = probe.accepts(json!({"messages": messages}));
        let signature = find(&events, "/delta/signature");
        let thinking = json!({"type": "thinking", "thinking": "", "signature": signature});
        let text = json!({"type": "text", "text": "ok"});
        messages.extend([assistant([thinking, text]), user("more")]);
    }
    let edited = |pointer, value: &str| {
        let mut changes = json!({"messages": messages, "system": ""});
        *changes.pointer_mut(pointer).unwrap() = value.into();
        changes
    };
    let bound = "bound to a different conversation";
    probe.accepts(edited("/messages/1/content", "ok"));
    probe.accepts(edited("/messages/5/content", "ok"));
    probe.rejects(edited("/messages/3/content", "ok"), bound);
    probe.rejects(edited("/messages/0/content", "hello"), bound);
    probe.rejects(edited("/system", "Be brief."), bound);
    probe.rejects(edited("/messages/5/content/0/thinking", "x"), "modified");
    probe.rejects(edited("/messages/5/content/0/signature", "x"), "Invalid");
    probe.accepts(json!({"messages": messages[2..], "model": "claude-opus-5"}));
}

#[test]
fn anthropic_caches_marked_prefixes_within_reach() {
    let probe = Probe::new(Service::Anthropic);
    let read_and_written = |first_tokens: usize, more_messages: usize| {
        let mut messages = vec![user("four".repeat(first_tokens))];
        messages.resize(1 + more_messages, user("four"));
        let changes = json!({"messages": messages, "cache_control": {"type": "ephemeral"}});
        let usage = find(&probe.accepts(changes), "/message/usage");
        ["read", "creation"].map(|kind| usage[format!("cache_{kind}_input_tokens")].clone())
    };
    assert_eq!(read_and_written(100, 0), [0, 0]);
    assert_eq!(read_and_written(1000, 0), [0, 1000]);
    assert_eq!(read_and_written(1000, 4), [1000, 4]);
    assert_eq!(probe.server.billed_input(), 100.0 + 1250.0 + 50.0 + 5.0);
    assert_eq!(read_and_written(1000, 30), [0, 1030]);

    let marked = json!({"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}});
    probe.rejects(json!({"system": vec![marked; 5]}), "maximum of 4");
}

#[test]
fn responses_wants_its_items_back_whole() {
    let probe = Probe::new(Service::OpenAi);
    let output = find(&probe.accepts(json!({}))[1..], "/response/output");
    let (hi, reasoning, call) = (user("hi"), &output[0], &output[1]);
    let result = json!({"type": "function_call_output", "call_id": call["call_id"], "output": "x"});
    let foreign = json!({"type": "reasoning", "summary": [], "encrypted_content": "x"});
    probe.accepts(json!({"input": [hi, reasoning, call, result]}));
    probe.rejects(json!({"input": [hi, foreign, call, result]}), "verified");
    probe.rejects(json!({"input": [hi, reasoning, hi]}), "following item");
    probe.rejects(json!({"input": [hi, reasoning, call]}), "No tool output");
    probe.rejects(json!({"store": null}), "store");
    probe.rejects(json!({"max_tokens": 100}), "Unknown parameter");
    probe.rejects(json!({"reasoning": {"effort": "none"}}), "not supported");
}

#[test]
fn chat_dialects_refuse_a_plain_replay() {
    let function = json!({"name": "now", "arguments": "{}"});
    let call = json!({"id": "a", "type": "function", "function": function});
    let call = json!({"role": "assistant", "content": null, "tool_calls": [call]});
    let result = json!({"role": "tool", "tool_call_id": "a", "content": "noon"});
    let plain = json!({"messages": [user("hi"), call, result]});
    let compatible = Probe::new(Service::Compatible);
    compatible.accepts(plain.clone());
    compatible.rejects(json!({"messages": [user("hi"), call]}), "must be followed");
    Probe::new(Service::DeepSeek).rejects(plain.clone(), "reasoning_content");
    Probe::new(Service::Gemini).rejects(plain.clone(), "thought_signature");
    Probe::new(Service::Mistral).rejects(plain.clone(), "length of 9");
    Probe::new(Service::Ollama).rejects(plain, "cannot unmarshal");
}

#[test]
fn ollama_truncates_unless_told_not_to() {
    let probe = Probe::new(Service::Ollama);
    let long = [user("x".repeat(20_000))];
    probe.accepts(json!({"messages": long, "options": {"num_ctx": 8192}}));
    assert_eq!(probe.send(json!({"messages": long})).0, 400);
    probe.accepts(json!({"messages": long, "truncate": null}));
    assert!(probe.server.take_rejections()[0].contains("silently truncated"));
    probe.rejects(json!({"model": "tiny", "think": true}), "thinking");
}

#[test]
fn the_proxy_tunnels_to_a_private_ca_after_a_login() {
    let server = Server::with_tls(Service::Anthropic);
    server.script([Reply::text("hello").byte_by_byte()]);
    let proxy = Proxy::with_login(&server, "ann:secret");
    let ca = Certificate::from_pem(server.ca_pem().as_bytes()).unwrap();
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(crypto_provider())
        .root_certs(RootCerts::new_with_certs(&[ca]))
        .build();
    let (path, body) = request(server.service, json!({}));
    let send = |login| {
        let proxy = ureq::Proxy::new(&format!("http://{login}@{}", proxy.address())).unwrap();
        let config = Agent::config_builder().tls_config(tls.clone());
        let agent = config.proxy(Some(proxy)).build().into();
        post(&agent, &format!("https://{REMOTE_HOST}{path}"), &body)
    };
    assert!(send("ann:wrong").is_err());
    assert!(send("ann:secret").unwrap().1.contains("message_stop"));
    assert_eq!(proxy.asked(), ["CONNECT llm.test:443"; 2]);
}
