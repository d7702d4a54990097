//! The services that a server can imitate, and how a user addresses each.

/// The path of a request picks its wire format. The service picks the dialect of Chat
/// Completions, and how the binary is pointed at the server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Anthropic,
    OpenAi,
    DeepSeek,
    Gemini,
    OpenRouter,
    LlamaCpp,
    Mistral,
    /// Chat Completions with no quirks.
    Compatible,
    Ollama,
}

use Service::*;

impl Service {
    pub const ONE_PER_FORMAT: [Self; 4] = [Anthropic, OpenAi, DeepSeek, Ollama];
    pub const ALL: [Self; 9] =
        [Anthropic, OpenAi, DeepSeek, Gemini, OpenRouter, LlamaCpp, Mistral, Compatible, Ollama];

    /// A value for `-m`.
    pub fn model(self) -> &'static str {
        match self {
            Anthropic => "anthropic:claude-sonnet-5-6",
            OpenAi => "openai:gpt-6.2-sol",
            DeepSeek => "deepseek:deepseek-flash",
            Gemini => "gemini:gemini-3.8-flash",
            OpenRouter => "openrouter:anthropic/claude-haiku-4.5",
            LlamaCpp => "llamacpp:local",
            Mistral => "compatible:mistral-small-latest",
            Compatible => "compatible:local",
            Ollama => "ollama:qwen3",
        }
    }

    /// The model as the service itself names it.
    pub fn model_id(self) -> &'static str {
        self.model().split_once(':').unwrap().1
    }

    /// Where its key is read from, if it wants one.
    pub fn key_variable(self) -> Option<&'static str> {
        match self {
            Anthropic => Some("ANTHROPIC_API_KEY"),
            OpenAi => Some("OPENAI_API_KEY"),
            DeepSeek => Some("DEEPSEEK_API_KEY"),
            Gemini => Some("GEMINI_API_KEY"),
            OpenRouter => Some("OPENROUTER_API_KEY"),
            LlamaCpp | Mistral | Compatible | Ollama => None,
        }
    }

    /// Where its base URL is read from; the others need `--base-url`.
    pub fn base_variable(self) -> Option<&'static str> {
        match self {
            Anthropic => Some("ANTHROPIC_BASE_URL"),
            OpenAi => Some("OPENAI_BASE_URL"),
            Ollama => Some("OLLAMA_HOST"),
            _ => None,
        }
    }

    /// What follows the host in its base URL.
    pub fn base_path(self) -> &'static str {
        match self {
            Anthropic | Ollama => "",
            _ => "/v1",
        }
    }
}
