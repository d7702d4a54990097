//! An LLM agent that behaves like a Unix filter.
