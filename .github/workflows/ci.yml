name: Tests and installers

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - run: python run.py test

  installers:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        system: [windows, linux]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      - uses: mamba-org/setup-micromamba@v2
      - run: python3 packaging/build.py ${{ matrix.system }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist/
          compression-level: 0
          if-no-files-found: error

  release:
    needs: installers
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft a release
        run: |
          sha256sum labelstudio-lite* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes labelstudio-lite* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
