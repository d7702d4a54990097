//! A prompt in, an answer out: input, output, the tool loop and every outcome.
