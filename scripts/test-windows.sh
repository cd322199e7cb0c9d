#!/usr/bin/env bash
# test-windows.sh BUILD: runs a Windows build's tests under Wine, in a prefix of their own. Needs a display.
set -euo pipefail
export WINEPREFIX=$1/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' VKD3D_DEBUG=none VKD3D_SHADER_DEBUG=none
mkdir -p "$WINEPREFIX"

# Wine's services would inherit a test's output, and keep it open.
wineserver --persistent </dev/null &>/dev/null
trap 'wineserver --kill' EXIT
wineboot --init </dev/null &>"$1/wineboot.log"
wine "$1/gpubaton.exe" doctor </dev/null &>>"$1/wineboot.log" || cat "$1/wineboot.log"

status=0
ctest --test-dir "$1" --parallel 2 --timeout 400 --output-on-failure --no-tests=error || status=1
"$(dirname "$0")/count-tests.sh" "$1/Testing/Temporary/LastTest.log"
exit $status
