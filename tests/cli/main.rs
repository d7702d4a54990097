//! Black-box tests: the real binary against strict imitations of the services it talks to.

// Until the topic files use all of the support code.
#![allow(dead_code, unused_imports)]

mod acting;
mod filter;
mod finish;
mod memory;
mod pipelines;
mod providers;
mod strictness;
mod support;
