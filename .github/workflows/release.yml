name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  release:
    # A wheel runs wherever glibc is as new as here, and a .deb on the release that built it.
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: grep -qF "project(sandboxctl VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - name: Install micromamba
        run: |
          "$CONDA/bin/conda" create --yes --prefix "$RUNNER_TEMP/mamba" --override-channels --channel conda-forge micromamba
          sudo ln -s "$RUNNER_TEMP/mamba/bin/micromamba" /usr/local/bin/
      - name: Test, which leaves the packages that it tried in dist
        run: .ci/run
      - name: Build the wheel for Python 3.11
        run: |
          micromamba create --yes --prefix "$RUNNER_TEMP/python" --channel conda-forge python=3.11 patchelf
          PATH=$PATH:$RUNNER_TEMP/python/bin scripts/package.sh wheel "$RUNNER_TEMP/python/bin/python"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tar -czf dist/manual.tar.gz -C build site
          (cd dist && sha256sum -- * >"$RUNNER_TEMP/SHA256SUMS")
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/* "$RUNNER_TEMP/SHA256SUMS"
