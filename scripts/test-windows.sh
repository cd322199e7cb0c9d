#!/usr/bin/env bash
# test-windows.sh BUILD: runs a Windows build's tests under Wine, in a prefix of their own. Needs a display.
set -euo pipefail
export WINEPREFIX=$1/wine WINEDLLOVERRIDES='mscoree,mshtml='
# shellcheck source=scripts/start-wine.sh
source "$(dirname "$0")/start-wine.sh"
wine "$1/gpubaton.exe" doctor </dev/null &>>"$1/wineboot.log" || cat "$1/wineboot.log"

status=0
ctest --test-dir "$1" --parallel 2 --timeout 400 --output-on-failure --no-tests=error || status=1
"$(dirname "$0")/count-tests.sh" "$1/Testing/Temporary/LastTest.log"
exit $status
