//! `--max-cost`, across all the turns and workers of a run.

use std::sync::Mutex;

use crate::outcome::{Failure, fail};

pub struct Budget {
    limit_usd: Option<f64>,
    /// `None` once a reply has come whose cost is unknown.
    spent_usd: Mutex<Option<f64>>,
}

impl Budget {
    pub fn new(limit_usd: Option<f64>) -> Self {
        Self { limit_usd, spent_usd: Mutex::new(Some(0.0)) }
    }

    pub fn spent_usd(&self) -> Option<f64> {
        *self.spent_usd.lock().unwrap()
    }

    pub(super) fn spend(&self, cost_usd: Option<f64>) {
        let mut spent = self.spent_usd.lock().unwrap();
        *spent = sum(*spent, cost_usd);
    }

    /// Whether another request may start.
    pub(super) fn check(&self) -> Result<(), Failure> {
        match (self.limit_usd, self.spent_usd()) {
            (Some(_), None) => {
                fail!(MaxCost, "the provider reported no usage, so --max-cost cannot be kept")
            }
            (Some(limit), Some(spent)) if spent >= limit => {
                fail!(MaxCost, "spent ${spent:.4} of ${limit}; raise --max-cost to go on")
            }
            _ => Ok(()),
        }
    }
}

/// Unknown if either is. Rounded to where floats would otherwise show their noise.
pub fn sum(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    Some(((a? + b?) * 1e12).round() / 1e12)
}
