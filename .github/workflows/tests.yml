name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  platforms:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-latest]
        dependencies: [oldest, newest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.dependencies == 'oldest' && '3.11' || '3.13' }}
          activate-environment: true
      # The test tools come second, as they have no lower bounds.
      - if: matrix.dependencies == 'oldest'
        shell: bash
        run: |
          uv pip install --resolution lowest-direct -r pyproject.toml
          echo SCIPY_ARRAY_API=1 >> "$GITHUB_ENV"  # scikit-learn 1.6's own checks do not import without it
      - run: uv pip install -e ".[test]"
      - run: pytest -n auto
