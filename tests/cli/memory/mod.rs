//! Sessions: recovery, the window, caching and chat.
