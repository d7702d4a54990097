//! Edits, the sandboxed shell, verification, declared tools and MCP.
