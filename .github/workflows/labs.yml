name: Labs

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  labs:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          # One suite builds the first release.
          fetch-depth: 0
          persist-credentials: false
      - name: Install micromamba
        run: |
          "$CONDA/bin/conda" create --yes --prefix "$RUNNER_TEMP/mamba" --override-channels --channel conda-forge micromamba
          sudo ln -s "$RUNNER_TEMP/mamba/bin/micromamba" /usr/local/bin/
      - run: scripts/test.sh --labs
