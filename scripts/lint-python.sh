#!/usr/bin/env bash
# ruff on all Python, and mypy on all but the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/venv.sh
echo "ruff and mypy"
build/venv/bin/ruff check --quiet --no-cache .
build/venv/bin/ruff format --check --quiet --no-cache .
build/venv/bin/mypy --cache-dir build/venv/mypy python/gpubaton python/packaging examples/python bench scripts
