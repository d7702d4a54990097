//! Schemas, gates, many records, huge input and replay.
