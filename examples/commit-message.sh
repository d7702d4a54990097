#!/usr/bin/env bash
# Commits what is staged, with a message that the model writes: commit-message.sh [HINT]...
set -euo pipefail

if git diff --cached --quiet; then
  echo "nothing is staged" >&2
  exit 2
fi

# A failed run prints nothing and ends the script here, so no half message is committed.
message=$(git diff --cached | nanocode --tools none -- \
  "Write the commit message: a short imperative subject, a blank line, then why." "$@")
git commit --quiet --message "$message"
