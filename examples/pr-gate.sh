#!/usr/bin/env bash
# Checks a branch against rules in plain words: pr-gate.sh BASE [HEAD]
# Exit 0: all hold. 1: one is broken. Anything else: there is no verdict.
set -euo pipefail

rules=(
  "No migration drops a table or a column"
  "No test is deleted or switched off"
)

diff=$(git diff --end-of-options "${1:?usage: pr-gate.sh BASE [HEAD]}...${2:-HEAD}") || exit 2

status=0
for rule in "${rules[@]}"; do
  code=0
  reason=$(nanocode --assert "$rule" --timeout 5m <<<"$diff") || code=$?
  case $code in
    0) echo "ok: $rule" ;;
    1) echo "BROKEN: $rule: $reason"; status=1 ;;
    *) exit "$code" ;;
  esac
done
exit "$status"
