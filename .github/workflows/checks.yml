name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-latest
    # Ubuntu's Chromium is a snap, which the tests of the report pages cannot drive.
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  others:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Build the demo as a new user does, into a folder whose name is not ASCII
        run: python scripts/run.py demo -o "${{ runner.temp }}/été 木"
      - name: Test
        run: python scripts/run.py test -m "long or not long"
        env:
          # The tests write their own text files as UTF-8.
          PYTHONUTF8: "1"
