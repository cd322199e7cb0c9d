#!/usr/bin/env bash
# make-wheel.sh FOLDER [PIP OPTIONS]: writes a wheel for any Linux with glibc 2.28 or later into FOLDER.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
tools=$root/build/manylinux
need_conda_package gcc_linux-64=13 "$tools" sysroot_linux-64=2.28 libpng zlib patchelf
"$root/scripts/venv.sh"
draft=$(mktemp -d)
trap 'rm -r "$draft"' EXIT

"$root/build/venv/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$draft" \
    --config-settings "cmake.define.CMAKE_TOOLCHAIN_FILE=$root/cmake/manylinux.cmake" "${@:2}" "$root"
# This copies libpng into the wheel, and fails if anything needs a later glibc.
LD_LIBRARY_PATH=$tools/lib PATH=$PATH:$tools/bin "$root/build/venv/bin/auditwheel" repair --only-plat \
    --plat manylinux_2_28_x86_64 --wheel-dir "$1" "$draft"/*.whl
