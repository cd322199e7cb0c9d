# shellcheck shell=bash
# Source this with WINEPREFIX set. It starts a Wine that ends with the script.
export WINEDEBUG=-all VKD3D_DEBUG=none VKD3D_SHADER_DEBUG=none
mkdir -p "$WINEPREFIX"
# Wine's services would inherit a test's output, and keep it open.
wineserver --persistent </dev/null &>/dev/null
trap 'wineserver --kill' EXIT
WINEDLLOVERRIDES='mscoree,mshtml=' wineboot --init </dev/null &>"$WINEPREFIX/../wineboot.log"
