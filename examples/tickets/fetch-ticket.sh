#!/usr/bin/env bash
# The arguments arrive as JSON on stdin, already checked against the tool's parameters.
# Stdout is the result. After any exit code but 0, the model reads stderr as an error.
set -euo pipefail

id=$(jq .id)
ticket=$(dirname "$0")/open/$id.txt
if [[ ! -f $ticket ]]; then
  echo "there is no ticket $id" >&2
  exit 1
fi
cat "$ticket"
