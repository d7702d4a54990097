# A GitHub Actions workflow. Copy it to .github/workflows/, and pr-gate.sh to ci/.
# Set the secret ANTHROPIC_API_KEY, and the variable NANOCODE_GIT to nanocode's repository.
# A pull request from a fork gets no secrets, so there the gate fails.
name: Rules
on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      # The base, so that the rules are those from before the change.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          fetch-depth: 0
      - name: Install nanocode
        run: cargo install --locked --git "$NANOCODE_GIT" nanocode
        env:
          NANOCODE_GIT: ${{ vars.NANOCODE_GIT }}
      - name: Check the rules
        run: ci/pr-gate.sh "$BASE" "$HEAD"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
