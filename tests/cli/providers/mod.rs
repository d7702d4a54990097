//! Each provider, its settings, and the network on the way there.
