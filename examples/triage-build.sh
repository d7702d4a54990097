#!/usr/bin/env bash
# Runs a build and, if it fails, prints why as JSON: triage-build.sh COMMAND [ARGUMENT]...
# The exit code is the build's.
set -euo pipefail
: "${1:?usage: triage-build.sh COMMAND [ARGUMENT]...}"

log=$(mktemp)
trap 'rm -f "$log"' EXIT

status=0
"$@" >"$log" 2>&1 || status=$?

# With --search the log may be far larger than the model's window.
if ((status != 0)); then
  nanocode --search --schema "$(dirname "$0")/triage.schema.json" \
    "Why did this build fail? Find the first error, not its consequences." <"$log" ||
    cat "$log" >&2
fi
exit "$status"
