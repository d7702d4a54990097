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
        refuse_misreadings(expression)?;
        let interrupt =
            Interrupt(CallContext { timeout: TIMEOUT.min(context.timeout), ..*context }.watch());
        let work = || evaluate(expression, &interrupt);
        let result = std::thread::scope(|scope| {
            let thread =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
            anyhow::Ok(thread.join().expect("a panic has aborted the process by now"))
        })?;
        let result =
            result.map_err(|message| interrupt.0().err().unwrap_or(Error::msg(message)))?;
        ensure!(!result.is_empty(), "the expression has no value");
        Ok(result.into())
    }
}

fn evaluate(expression: &str, interrupt: &impl fend_core::Interrupt) -> Result<String, String> {
    let value_of = |expression: &str| {
        let result = fend_core::evaluate_with_interrupt(
            expression,
            &mut fend_core::Context::new(),
            interrupt,
        )?;
        Ok::<_, String>(if result.output_is_empty() {
            String::new()
        } else {
            result.get_main_result().into()
        })
    };
    match value_of(expression)? {
        // `200 * 10%` is 20, which fend calls 2000%.
        result if result.ends_with('%') && !expression.contains(" to ") => {
            value_of(&format!("({expression}) to unitless"))
        }
        // Ten decimal places leave nothing of a small number.
        result if result.replace('-', "").starts_with("approx. 0") => {
            value_of(&format!("({expression}) to 12 sf")).or(Ok(result))
        }
        result => Ok(result),
    }
}

/// What means something else to fend than to a programmer, and would give a wrong number.
fn refuse_misreadings(expression: &str) -> Result<()> {
    ensure!(!expression.contains("//"), "there is no //; write floor(a / b)");
    let is_negative_modulus = |after: &str| after.starts_with(" -") && !after.starts_with(" - ");
    ensure!(
        !expression.split('%').skip(1).any(is_negative_modulus),
        "the remainder takes no negative numbers"
    );
    let groups_digits = |after: &str| after.bytes().take_while(u8::is_ascii_digit).count() == 3;
    let takes_several = ["min(", "max("].iter().any(|name| expression.contains(name));
    ensure!(
        expression.split(',').skip(1).all(groups_digits) && !takes_several,
        "a function takes one argument, and a decimal point is a dot; write 2^3, or 2.567 to 2 dp"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_right_or_refused() {
        let calc = |expression| {
            refuse_misreadings(expression)
                .ok()
                .and_then(|()| evaluate(expression, &Interrupt(|| Ok(()))).ok())
        };
        for (expression, result) in [
            ("1,234 * 2", "2468"),
            ("200 * 10%", "20"),
            ("10 % 3", "1"),
            ("0.25 to %", "25%"),
            ("1/3e12", "approx. 0.000000000000333333333333"),
        ] {
            assert_eq!(calc(expression).as_deref(), Some(result), "{expression}");
        }
        for misread in ["7 // 2", "min(300,400)", "1,5 + 1", "10 % -3"] {
            assert_eq!(calc(misread), None, "{misread}");
        }
    }
}
