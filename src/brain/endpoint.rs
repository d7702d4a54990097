//! Where a provider is reached, and which secrets may go there.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

use super::{Api, Provider, Providers};
use crate::cancel::Cancel;
use crate::net::{BaseUrl, Client};
use crate::outcome::{Code, Failure, OrFail, fail};
use crate::text::{self, Secrets, env};

/// The older of the two served versions: look-alike servers know it, and it takes `temperature`.
const ANTHROPIC_VERSION: &str = "2023-06-01";
const MAX_DOTENV_LINE_BYTES: usize = 16 << 10;
const OLLAMA_CLOUD: &str = "https://ollama.com";

/// API keys from the environment, else from `./.env`, which is read for nothing else.
#[derive(Default)]
pub struct Keys {
    /// The text of `./.env`, or why it cannot be read.
    dotenv: OnceLock<Result<String, String>>,
}

pub struct Endpoint {
    pub client: Client,
    /// Why no request can be made. Runs that make none, such as `--dry-run`, still work.
    pub locked: Option<Failure>,
    /// The URL, where it is not the provider's default.
    pub custom_url: Option<String>,
    secrets: Secrets,
    key_origin: Option<String>,
}

impl Keys {
    /// The key, and the name of its variable.
    pub fn in_env<'a>(&self, provider: &'a Provider) -> Option<(&'a str, String)> {
        provider.key_env.iter().find_map(|name| Some((name.as_str(), env(name)?)))
    }

    pub fn find<'a>(&self, provider: &'a Provider) -> Option<(&'a str, String)> {
        self.in_env(provider).or_else(|| {
            provider.key_env.iter().find_map(|name| Some((name.as_str(), self.in_dotenv(name)?)))
        })
    }

    /// Every provider's keys, used in this run or not.
    pub fn all(&self, providers: &Providers) -> Secrets {
        let names = providers.iter().flat_map(|provider| &provider.key_env);
        Secrets::new(names.flat_map(|name| [env(name), self.in_dotenv(name)]).flatten())
    }

    /// What is wrong with `./.env`, as the end of a message about a missing key.
    pub fn dotenv_problem(&self, provider: &Provider) -> String {
        let garbled = provider
            .key_env
            .iter()
            .find(|name| self.dotenv_line(name).is_some() && self.in_dotenv(name).is_none());
        match (self.dotenv(), garbled) {
            (Err(problem), _) => format!(" (./.env: {problem})"),
            (_, Some(name)) => {
                format!(" (./.env: the line for {name} is not of the form NAME=value, with no $)")
            }
            _ => String::new(),
        }
    }

    /// Only the key's own line is parsed: the rest may be in any dialect, or expand without end.
    fn in_dotenv(&self, name: &str) -> Option<String> {
        let line = self.dotenv_line(name).filter(|line| line.len() <= MAX_DOTENV_LINE_BYTES)?;
        // dotenvy would put any variable of the environment in the place of `$NAME`.
        let line = line.replace('$', "\0");
        let (_, value) = dotenvy::from_read_iter(line.as_bytes()).next()?.ok()?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty() && !value.contains('\0'))
    }

    fn dotenv_line(&self, name: &str) -> Option<&str> {
        let sets_it = |line: &&str| {
            line.split(['=', ':'])
                .next()
                .is_some_and(|key| key.trim_start_matches("export ").trim() == name)
        };
        self.dotenv().as_ref().ok()?.split(['\r', '\n']).map(str::trim).rfind(sets_it)
    }

    fn dotenv(&self) -> &Result<String, String> {
        self.dotenv.get_or_init(|| match Path::new(".env") {
            path if path.is_file() => text::read_file(path).map_err(|error| error.to_string()),
            _ => Ok(String::new()),
        })
    }
}

impl Provider {
    /// The URLs that the environment and the configs name for this provider, the winner first.
    pub fn named_urls(&self) -> Result<Vec<BaseUrl>> {
        let mut urls = Vec::new();
        if let Some((name, value)) = self.url_env.and_then(|name| Some((name, env(name)?))) {
            urls.push(self.parse_url(&value).or_fail(Code::BadConfig, name)?);
        }
        if let Some(configured) = &self.configured_url {
            let url = self.parse_url(&configured.url).or_fail(Code::BadConfig, "base-url")?;
            urls.insert(if configured.outranks_env { 0 } else { urls.len() }, url);
        }
        Ok(urls)
    }

    pub fn parse_url(&self, text: &str) -> Result<BaseUrl> {
        if self.api == Api::Ollama {
            BaseUrl::parse_ollama_host(text)
        } else {
            BaseUrl::parse(text)
        }
    }
}

impl Endpoint {
    /// `given` is a URL from the command line or a session, which does not vouch for its host.
    pub fn new(
        provider: &Provider,
        given: Option<BaseUrl>,
        keys: &Keys,
        cancel: &Cancel,
    ) -> Result<Self> {
        let name = &provider.name;
        let mut trusted = provider.named_urls()?;
        trusted.extend(provider.default_url.map(BaseUrl::parse).transpose()?);
        let Some(url) = given.or_else(|| trusted.first().cloned()) else {
            fail!(
                BadArguments,
                "the provider '{name}' needs --base-url URL, or base-url in a config"
            );
        };
        if name == "ollama" {
            trusted.push(BaseUrl::parse(OLLAMA_CLOUD)?);
        }
        // The key of `compatible` belongs to no vendor: it is set for whichever server is named.
        let is_trusted = url.is_loopback()
            || trusted.is_empty()
            || trusted.iter().any(|own| url.is_as_safe_as(own));

        let key = keys.find(provider);
        let variable = provider.key_env.first().map_or("", String::as_str);
        let locked = match &key {
            _ if !provider.needs_key => None,
            None => Some(format!(
                "no API key for {name}: set {variable}, or put it in ./.env{}",
                keys.dotenv_problem(provider)
            )),
            Some(_) if is_trusted => None,
            Some((variable, _)) => Some(format!(
                "{variable} is not sent to {url}, which only an argument names; to allow it, set {}base-url under [provider.{name}] in a config",
                provider.url_env.map(|name| format!("{name}, or ")).unwrap_or_default(),
            )),
        };

        let source = if keys.in_env(provider).is_some() { "" } else { " in ./.env" };
        let key_origin = key.as_ref().map(|(variable, _)| format!("{variable}{source}"));
        if let Some(origin) = key_origin.as_ref().filter(|_| {
            key.iter().any(|(_, key)| !key.bytes().all(|byte| (b' '..=b'~').contains(&byte)))
        }) {
            fail!(BadConfig, "{origin} holds a character that no key has; copy it again");
        }

        let mut headers = HeaderMap::new();
        if provider.api == Api::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        let private = if is_trusted { private_headers(provider, key.as_ref()) } else { Vec::new() };
        for (header, value) in &private {
            let subject = format!("cannot send the header '{header}'");
            let header = HeaderName::try_from(header.trim()).or_fail(Code::BadConfig, &subject)?;
            headers.insert(
                header,
                HeaderValue::try_from(value.trim()).or_fail(Code::BadConfig, &subject)?,
            );
        }
        Ok(Self {
            locked: locked.map(|message| Failure::new(Code::MissingKey, message)),
            custom_url: Some(url.to_string())
                .filter(|url| Some(url.as_str()) != provider.default_url),
            secrets: Secrets::new(
                key.map(|(_, key)| key).into_iter().chain(provider.headers.values().cloned()),
            ),
            key_origin: key_origin.filter(|_| is_trusted),
            client: Client::new(url, headers, cancel),
        })
    }

    /// Servers quote a key that they reject. The user is told where it came from instead.
    pub fn masked(&self, failure: Failure) -> Failure {
        let mut failure = failure.masked(&self.secrets);
        if let Some(origin) =
            self.key_origin.as_ref().filter(|_| failure.code == Code::Authentication)
        {
            failure.message += &format!(" (the key is {origin})");
        }
        failure
    }
}

/// The key, and the headers that the vendor's own variables or a config add.
fn private_headers(provider: &Provider, key: Option<&(&str, String)>) -> Vec<(String, String)> {
    let mut headers = Vec::new();
    match key {
        Some((variable, key))
            if provider.api == Api::Anthropic && !variable.ends_with("AUTH_TOKEN") =>
        {
            headers.push(("x-api-key".into(), key.clone()));
        }
        Some((_, key)) => headers.push(("authorization".into(), format!("Bearer {key}"))),
        None => {}
    }
    let custom = match provider.name.as_str() {
        "anthropic" => env("ANTHROPIC_CUSTOM_HEADERS"),
        "openai" => {
            headers.extend(env("OPENAI_ORG_ID").map(|id| ("openai-organization".into(), id)));
            env("OPENAI_CUSTOM_HEADERS")
        }
        _ => None,
    };
    let lines = custom.iter().flat_map(|lines| lines.lines());
    headers.extend(
        lines
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name.into(), value.into())),
    );
    headers.extend(provider.headers.clone());
    headers
}
