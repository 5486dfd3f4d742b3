name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  # One job for each target, so that a failure of one hides no other. A hosted Mac has only a
  # paravirtual GPU, so a pass here is no proof for Apple's own.
  macos:
    strategy:
      fail-fast: false
      matrix:
        target: [prove, demo, test]
    runs-on: macos-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: make ${{ matrix.target }}
