use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::Value;

use super::{CallContext, Reply, Tool, arguments, spec};
use crate::message::ToolSpec;

pub const NAME: &str = "now";

pub struct Now;

#[derive(Deserialize)]
struct Arguments<'a> {
    timezone: Option<&'a str>,
}

impl Tool for Now {
    fn spec(&self) -> ToolSpec {
        spec(
            NAME,
            "The current date and time, local or in an IANA timezone.",
            &[("timezone?", "string")],
        )
    }

    fn run(&self, input: &Value, _: &CallContext<'_>) -> Result<Reply> {
        let Arguments { timezone } = arguments(input)?;
        let zone = match timezone.unwrap_or_default() {
            "" | "local" => TimeZone::system(),
            name => TimeZone::get(name).ok().with_context(|| {
                format!("unknown timezone '{name}'; use a name like Asia/Tokyo")
            })?,
        };
        Ok(jiff::Timestamp::now()
            .to_zoned_datetime(zone)
            .strftime("%Y-%m-%dT%H:%M:%S%:z (%A, %Q)")
            .to_string()
            .into())
    }
}
