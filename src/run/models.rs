//! Which model answers, and where it is reached.

use anyhow::{Context, Result};

use crate::agent::Report;
use crate::brain::{Endpoint, Keys, Model, Provider, Providers, Remote};
use crate::brain::{list_models, running_ollama_model};
use crate::cancel::Cancel;
use crate::cli::{Origin, Settings};
use crate::event::{Concern, Observer};
use crate::net::{BaseUrl, Retry};
use crate::outcome::{Code, Failure, OrFail, fail};
use crate::session::Setup;
use crate::text::{Secrets, env};

const WAYS_TO_START: &str = "no model to ask. Do one of these:
  export ANTHROPIC_API_KEY=...  (or OPENAI_, DEEPSEEK_, GEMINI_ or OPENROUTER_API_KEY)
  start Ollama, and pull a model
  nanocode -m compatible:NAME --base-url http://HOST:PORT/v1 ...";

pub struct Catalog<'a> {
    settings: &'a Settings,
    providers: Providers,
    keys: Keys,
    cancel: &'a Cancel,
}

impl<'a> Catalog<'a> {
    pub fn new(settings: &'a Settings, cancel: &'a Cancel) -> Result<Self> {
        let mut providers = Providers::default();
        for config in &settings.configs {
            for (name, table) in &config.providers {
                let configured =
                    providers.configure(name, table.clone(), config.origin == Origin::Named);
                configured.with_context(|| config.path.display().to_string())?;
            }
        }
        Ok(Self { settings, providers, keys: Keys::default(), cancel })
    }

    pub fn secrets(&self) -> Secrets {
        self.keys.all(&self.providers)
    }

    pub fn key_names(&self) -> Vec<&str> {
        self.providers.iter().flat_map(|provider| &provider.key_env).map(String::as_str).collect()
    }

    /// The window, if it is known before the session is open and without asking a server.
    pub fn named_window(&self) -> Option<u64> {
        let has_session = self.settings.args.memory.session.is_some();
        let id = self.named_model().or_else(|| self.preferred_model().filter(|_| !has_session));
        let model = id.and_then(|id| self.model(&id).ok());
        self.given_window().or(model.and_then(|model| model.window))
    }

    pub fn connect(&self, setup: &Setup) -> Result<Remote> {
        let named = self.named_model();
        let id = match named.clone().or(setup.model.clone()).or_else(|| self.preferred_model()) {
            Some(id) => id,
            None => self.found_model()?,
        };
        let mut model = self.model(&id)?;
        let provider = self.provider(self.providers.resolve(&id)?.0);
        let mut url = self.given_url(&provider)?;
        if let Some(remembered) =
            setup.base_url.as_ref().filter(|_| url.is_none() && named.is_none())
            && provider.named_urls()?.is_empty()
        {
            // Whoever can write a session must not be able to choose where it is sent.
            url = BaseUrl::parse(remembered).ok().filter(BaseUrl::is_loopback);
            if url.is_none() && !self.settings.args.limits.offline {
                fail!(
                    BadArguments,
                    "this session was held with {id} at {remembered}; go on there with --base-url, or move it with -m"
                );
            }
        }
        let endpoint = match Endpoint::new(&provider, url, &self.keys, self.cancel) {
            // No request will be made, so any address will do.
            Err(_) if self.settings.args.limits.offline => Endpoint::new(
                &provider,
                Some(BaseUrl::parse("http://localhost")?),
                &self.keys,
                self.cancel,
            ),
            endpoint => endpoint,
        };
        let endpoint = endpoint?;
        // A local server is asked afresh: it may have been restarted with a larger window.
        let is_resumed = setup.model == Some(model.id()) && setup.base_url == endpoint.custom_url;
        let learned = setup.window.filter(|_| is_resumed && !model.is_self_hosted());
        model.window = self.given_window().or(learned).or(model.window);
        Ok(Remote::new(
            model,
            self.settings.tuning(),
            endpoint,
            Retry::new(self.settings.retries(), self.cancel),
        ))
    }

    /// `--models`: those of the provider that `-m` names, else of each one that is set up.
    pub fn list(&self, observer: &dyn Observer) -> Result<Report> {
        let named = self.settings.args.model.model.as_ref().map(|id| {
            match self.providers.get(id.trim_end_matches(':')) {
                Some(provider) => Ok(provider),
                None => self.providers.resolve(id).map(|(provider, _)| provider),
            }
        });
        let named = named.transpose()?.or(self
            .providers
            .get("compatible")
            .filter(|_| self.settings.args.model.base_url.is_some()));
        let (mut ids, mut failures) = (Vec::new(), Vec::new());
        for provider in self
            .providers
            .iter()
            .filter(|provider| named.is_none_or(|named| named.name == provider.name))
        {
            let provider = self.provider(provider);
            let is_set_up = if provider.needs_key {
                self.keys.find(&provider).is_some()
            } else {
                !provider.named_urls()?.is_empty()
            };
            if named.is_some() || is_set_up || provider.name == "ollama" {
                let endpoint =
                    Endpoint::new(&provider, self.given_url(&provider)?, &self.keys, self.cancel)?;
                match list_models(provider.api, &endpoint) {
                    Ok(names) => {
                        ids.extend(names.iter().map(|name| format!("{}:{name}", provider.name)))
                    }
                    // Few people run Ollama, and `OLLAMA_HOST` may be left over.
                    Err(failure)
                        if named.is_none()
                            && provider.name == "ollama"
                            && failure.code == Code::Network => {}
                    Err(failure) => failures
                        .push(Failure::from(anyhow::Error::from(failure).context(provider.name))),
                }
            }
        }
        self.cancel.check()?;
        if ids.is_empty() {
            return Err(failures.into_iter().next().unwrap_or_else(|| self.no_model()).into());
        }
        failures
            .iter()
            .for_each(|failure| observer.warn(Concern::ProviderUnlisted, &failure.message));
        Ok(Report { data: Some(ids.clone().into()), ..Report::of_text(ids.join("\n")) })
    }

    /// What the command line, or a file that it names, asks for.
    fn named_model(&self) -> Option<String> {
        self.settings.args.model.model.clone().or_else(|| self.configured_model(Origin::Named))
    }

    /// The user's standing choice, which a session's own model outranks.
    fn preferred_model(&self) -> Option<String> {
        env("NANOCODE_MODEL").or_else(|| self.configured_model(Origin::User))
    }

    fn configured_model(&self, origin: Origin) -> Option<String> {
        self.settings.configs.iter().find(|config| config.origin == origin)?.model.clone()
    }

    /// A key in `./.env` comes last: the directory may be someone else's.
    fn found_model(&self) -> Result<String> {
        if self.settings.args.limits.offline {
            fail!(
                NoModel,
                "--offline needs the model that the replies were recorded with; name it with -m"
            );
        }
        let vendor_with = |has_key: &dyn Fn(&Provider) -> bool| {
            let provider = self
                .providers
                .iter()
                .find(|provider| provider.default_model.is_some() && has_key(provider))?;
            Some(format!("{}:{}", provider.name, provider.default_model?))
        };
        if let Some(id) = vendor_with(&|provider| self.keys.in_env(provider).is_some()) {
            return Ok(id);
        }
        let ollama = self.provider(self.providers.resolve("ollama:any")?.0);
        let running = running_ollama_model(&Endpoint::new(
            &ollama,
            self.given_url(&ollama)?,
            &self.keys,
            self.cancel,
        )?);
        self.cancel.check()?;
        let id = running
            .map(|name| format!("ollama:{name}"))
            .or_else(|| vendor_with(&|provider| self.keys.find(provider).is_some()));
        Ok(id.ok_or_else(|| self.no_model())?)
    }

    fn no_model(&self) -> Failure {
        let mut problems = self.providers.iter().map(|provider| self.keys.dotenv_problem(provider));
        let problem = problems.find(|problem| !problem.is_empty()).unwrap_or_default();
        Failure::new(Code::NoModel, format!("{WAYS_TO_START}{problem}"))
    }

    fn model(&self, id: &str) -> Result<Model> {
        let (provider, name) = self.providers.resolve(id)?;
        let mut model = Model::new(provider, name);
        for config in &self.settings.configs {
            [name, &model.id()]
                .iter()
                .filter_map(|key| config.models.get(*key))
                .for_each(|table| model.configure(table));
        }
        Ok(model)
    }

    /// `provider`, at the `base-url` of a config, unless that config is about another's model.
    fn provider(&self, provider: &Provider) -> Provider {
        let mut provider = provider.clone();
        for config in &self.settings.configs {
            let owner = config.model.as_ref().and_then(|id| self.providers.resolve(id).ok());
            if let Some(url) = config
                .base_url
                .clone()
                .filter(|_| owner.is_none_or(|(owner, _)| owner.name == provider.name))
            {
                provider.configure_url(url, config.origin == Origin::Named);
            }
        }
        provider
    }

    fn given_window(&self) -> Option<u64> {
        self.settings.args.model.window.map(|window| window.get().into())
    }

    fn given_url(&self, provider: &Provider) -> Result<Option<BaseUrl>> {
        let given = self.settings.args.model.base_url.as_ref().map(|url| provider.parse_url(url));
        given.transpose().or_fail(Code::BadArguments, "--base-url")
    }
}
