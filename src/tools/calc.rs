use std::time::Duration;

use anyhow::{Error, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{CallContext, Reply, Tool, arguments, spec};
use crate::message::ToolSpec;

/// Enough for any sum whose result could be shown; `9^9^9` would take for ever.
const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_EXPRESSION_BYTES: usize = 4096;
/// The parser recurses for each bracket and sign.
const STACK_BYTES: usize = 256 << 20;

pub struct Calc;

#[derive(Deserialize)]
struct Arguments<'a> {
    expression: &'a str,
}

struct Interrupt<F>(F);

impl<F: Fn() -> Result<()> + Sync> fend_core::Interrupt for Interrupt<F> {
    fn should_interrupt(&self) -> bool {
        self.0().is_err()
    }
}

impl Tool for Calc {
    fn spec(&self) -> ToolSpec {
        let description = "Evaluate arithmetic exactly: 2^64, sqrt(2), 17 mod 5, 5 km to miles.";
        spec("calc", description, &[("expression", "string")])
    }

    fn run(&self, input: &Value, context: &CallContext<'_>) -> Result<Reply> {
        let Arguments { expression } = arguments(input)?;
        ensure!(
            expression.len() <= MAX_EXPRESSION_BYTES,
            "longer than {MAX_EXPRESSION_BYTES} bytes; work in parts"
        );
        let interrupt =
            Interrupt(CallContext { timeout: TIMEOUT.min(context.timeout), ..*context }.watch());
        let evaluate = || {
            fend_core::evaluate_with_interrupt(
                expression,
                &mut fend_core::Context::new(),
                &interrupt,
            )
        };
        let result = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, evaluate)?;
            anyhow::Ok(thread.join().expect("a panic has aborted the process by now"))
        })?;
        let result =
            result.map_err(|message| interrupt.0().err().unwrap_or(Error::msg(message)))?;
        ensure!(!result.output_is_empty(), "the expression has no value");
        Ok(result.get_main_result().to_owned().into())
    }
}
