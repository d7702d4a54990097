#!/usr/bin/env bash
# Prints each line of stdin after its label and a tab: label-lines.sh LABEL... <FILE
# A line that fails has no label. Run it again to pay for those lines only.
set -euo pipefail
: "${2:?usage: label-lines.sh LABEL LABEL... <FILE}"

schema=$(jq --null-input --args \
  '{type: "object", properties: {label: {type: "string", enum: $ARGS.positional}}, required: ["label"]}' \
  -- "$@")

nanocode --each --jobs 16 --json --cache .label-cache --schema "$schema" "Label this line." |
  jq --raw-output 'select(.record) | "\(.data.label // "")\t\(.input)"'
