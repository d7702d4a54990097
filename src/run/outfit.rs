//! All that an agent borrows, made once for a run.

use std::fs::File;

use anyhow::Result;

use super::Run;
use super::equipment::Equipment;
use crate::agent::{Agent, Budget, Cache, Report, Window};
use crate::brain::{Brain, Caching, Remote};
use crate::cli::Mode;
use crate::event::Observer;
use crate::message::Message;
use crate::outcome::fail;
use crate::session::{Session, Setup};

pub struct Outfit {
    brain: Remote,
    cache: Option<Cache>,
    equipment: Equipment,
    window: Option<u64>,
    is_dry_run: bool,
}

impl Run<'_> {
    /// Everything that can be refused without a request is refused here.
    pub fn outfit(&self, session: &mut Session, spool: Option<File>) -> Result<Outfit> {
        let (limits, is_dry_run) = (&self.settings.args.limits, self.settings.args.output.dry_run);
        let brain = self.catalog.connect(&session.setup)?;
        let model = brain.model();
        if limits.max_cost.is_some() && !model.has_known_cost() && !limits.offline {
            fail!(
                BadArguments,
                "--max-cost needs the price of {}; set input-price and output-price under [models.\"{}\"] in a config",
                model.id(),
                model.name
            );
        }
        let open =
            |directory| Cache::open(directory, model.id(), self.settings.tuning(), limits.offline);
        let cache = limits.cache.as_deref().filter(|_| !is_dry_run).map(open).transpose()?;
        if let Some(locked) =
            brain.endpoint().locked.clone().filter(|_| cache.is_none() && !is_dry_run)
        {
            return Err(locked.into());
        }
        let equipment = self.equip(spool)?;
        let window = model.window.or_else(|| match &cache {
            Some(cache) => cache.window(|| brain.window(), self.output),
            None if is_dry_run => None,
            None => brain.window(),
        });
        let outfit = Outfit { brain, cache, equipment, window, is_dry_run };
        outfit.sign(&mut session.setup);
        Ok(outfit)
    }
}

impl Outfit {
    pub fn agent<'a>(&'a self, run: &Run<'a>) -> Agent<'a> {
        let settings = run.settings;
        Agent {
            brain: &self.brain,
            tools: &self.equipment.tools,
            expect: &settings.expect,
            verify: self.equipment.verify.as_ref(),
            cache: self.cache.as_ref(),
            limits: settings.limits(),
            window: Window::new(self.window),
            budget: Budget::new(settings.args.limits.max_cost),
            reuse: match settings.mode() {
                Mode::Each => Caching::AllButLastBlock,
                mode if mode == Mode::Chat || settings.args.memory.session.is_some() => {
                    Caching::Everything
                }
                _ => Caching::Nothing,
            },
            cancel: run.cancel,
        }
    }

    /// Takes a turn, or under `--dry-run` shows how it would start.
    pub fn ask(
        &self,
        agent: &Agent<'_>,
        session: &mut Session,
        prompt: Message,
        observer: &dyn Observer,
    ) -> Report {
        match self.is_dry_run {
            true => agent.preview(session, prompt, observer, |request| self.brain.preview(request)),
            false => agent.run(session, prompt, observer),
        }
    }

    /// Notes in a session where its conversation is held from now on.
    pub fn sign(&self, setup: &mut Setup) {
        let (model, base_url) =
            (Some(self.brain.model().id()), self.brain.endpoint().custom_url.clone());
        setup.window.take_if(|window| {
            setup.model != model
                || setup.base_url != base_url
                || self.brain.model().window.is_some_and(|given| given != *window)
        });
        (setup.model, setup.base_url) = (model, base_url);
    }
}
