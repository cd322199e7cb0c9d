#!/usr/bin/env bash
# Makes build/venv, with what the Python tests and the linters need.
set -euo pipefail
cd "$(dirname "$0")/.."
wanted=python/tests/requirements.txt
cmp -s $wanted build/venv/requirements.txt && exit
echo "Installing $wanted into build/venv"
python3 -m venv --clear build/venv
build/venv/bin/pip install --quiet --disable-pip-version-check --no-compile -r $wanted
cp $wanted build/venv
