#!/usr/bin/env bash
# Drafts, checks and if need be corrects release notes, all in one conversation:
#   git log v1.0.. | release-notes.sh "Version 1.1"
set -euo pipefail
title=${1:?usage: git log RANGE | release-notes.sh TITLE}

session=$(mktemp)
trap 'rm -f "$session"' EXIT
ask() { nanocode --session "$session" --tools none "$@"; }

# Only this step reads the log. The later ones remember it.
ask "List the changes in this log that a user would notice." >/dev/null
notes=$(ask --no-stdin -- "Write release notes from that list, in Markdown, titled:" "$title")

code=0
ask --no-stdin --assert "The log supports every statement in the notes" >&2 || code=$?
case $code in
  0) echo "$notes" ;;
  1) ask --no-stdin "Write the notes again, without what the log does not support." ;;
  *) exit "$code" ;;
esac
