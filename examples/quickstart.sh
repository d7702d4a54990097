#!/usr/bin/env bash
# Builds nanocode and gets a first answer: examples/quickstart.sh [PROMPT]
#
# It uses your API key or running Ollama if you have one, and otherwise sets up
# a small local model and runs it for this one question.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
prompt=${*:-What is a Unix pipe? Answer in one sentence.}
target=${CARGO_TARGET_DIR:-$root/target}
nanocode=("$target/release/nanocode" --no-stdin)

note() { echo "quickstart: $*" >&2; }

if ! command -v cargo >/dev/null; then
  note "cargo is needed but not on PATH: install Rust from https://rustup.rs"
  exit 2
fi
cargo build --release --locked --manifest-path "$root/Cargo.toml" --target-dir "$target"

# A dry run chooses the model as a real one would, and costs nothing.
if [[ $("${nanocode[@]}" --json --dry-run hi 2>/dev/null) != *'"code":"no_model"'* ]]; then
  exec "${nanocode[@]}" -- "$prompt"
fi

note "found no API key and no running Ollama, so a small local model will answer"
serve=$root/examples/local-model/serve
"$serve" setup

log=$(mktemp)
"$serve" llama 0 >"$log" 2>&1 &
server=$!
trap 'rm -f "$log"; kill "$server" 2>/dev/null && wait' EXIT

# The server names its port once the model is loaded.
url=
until [[ $url ]]; do
  if ! kill -0 "$server" 2>/dev/null; then
    cat "$log" >&2
    note "the model server did not start"
    exit 2
  fi
  sleep 0.1
  url=$(sed -n 's|.*server is listening on \(http://[0-9.:]*\).*|\1|p' "$log")
done

"${nanocode[@]}" -m llamacpp:smol --base-url "$url/v1" --tools none -- "$prompt"
