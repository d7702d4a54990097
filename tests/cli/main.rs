//! Black-box tests: the real binary against strict imitations of the services it talks to.

// They lean on /proc, /dev/full and the sandbox.
#![cfg(target_os = "linux")]

mod acting;
mod filter;
mod finish;
mod memory;
mod pipelines;
mod providers;
mod strictness;
mod support;
