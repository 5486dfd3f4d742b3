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
          # The last is the default, and the first is for `make test-newest`.
          python-version: |
            3.15
            3.11
      - run: .ci/run

  # These three are independent, so that a failure of one hides no other. A hosted Mac has only a
  # paravirtual GPU, so a pass here is no proof for Apple's own.
  macos-compile:
    runs-on: macos-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: xcrun metal --version || xcodebuild -downloadComponent MetalToolchain
      - run: make compile-metal

  macos-check:
    runs-on: macos-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install . scipy
      - run: mlxbackend check --device gpu --speed

  macos-test:
    runs-on: macos-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: make --keep-going demo test test-slow
