name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      matrix:
        python: ["3.11", "3.14"]
    # Debian, because .ci/run installs its chromium; Ubuntu's is a snap.
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run
