//! The terminal, the manual and files as people save them.

mod controls;
mod limits;
mod manual;
mod markdown;
mod messages;
mod parsers;
mod saved_files;
mod screen;
mod terminal;
