# The sandbox and the three real agents, on the systems that most users have. The model is scripted, so it needs no secret.
name: Sandbox

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  agents:
    name: Real agents on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, ubuntu-24.04]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The upgrade test checks out the last release.
          fetch-depth: 0
          persist-credentials: false

      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none

      - name: Install Foundry and the agents
        run: make .venv/with-test tools

      - name: Run the command that Foundry prints when AppArmor refuses the sandbox
        if: runner.os == 'Linux'
        run: |
          .venv/bin/python > "$RUNNER_TEMP/mend" <<'PYTHON'
          from pathlib import Path
          from foundry_gh.sandbox.refusal import apparmor_command
          print(apparmor_command(Path(".tools/bin/bwrap")))
          PYTHON
          sh -ex "$RUNNER_TEMP/mend"

      - name: Test the sandbox
        run: make test-sandbox

      - name: Test the real agents in it
        if: ${{ !cancelled() }}
        run: make test-agents

      - name: Test installing and upgrading
        if: ${{ !cancelled() }}
        run: |
          make test-install
          .venv/bin/pytest tests/registry/test_upgrade.py

      - name: Show what Seatbelt denied
        if: failure() && runner.os == 'macOS'
        run: sudo log show --last 1h --style compact --predicate 'sender == "Sandbox"' | tail -n 1000
