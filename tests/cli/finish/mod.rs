//! The terminal, the manual and files as people save them.
