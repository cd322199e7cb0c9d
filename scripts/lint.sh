#!/usr/bin/env bash
# Every linter, with warnings as errors. Needs the compile_commands.json of build and build/windows.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
files() { git ls-files --cached --others --exclude-standard "$@"; }

echo "clang-format"
files '*.c' '*.h' '*.cu' '*.cpp' '*.hpp' | xargs clang-format --dry-run --Werror

echo "clang-tidy"
# tidy BUILD [OTHER]: the files of that build, but for those that the other has too.
tidy() {
    files '*.c' '*.cpp' | while read -r file; do
        grep -qF "/$file\"" "$1/compile_commands.json" || continue
        [[ -n ${2:-} ]] && grep -qF "/$file\"" "$2/compile_commands.json" && ! grep -q _WIN32 "$file" || echo "$file"
    done | xargs -P "$(nproc)" -n 4 clang-tidy -p "$1" --quiet 2> >(grep -v 'warnings\? generated' >&2)
}
tidy build
tidy build/windows build
files 'src/*absent.c' 'cli/*absent.c' 'bench/*absent.c' tests/fixtures/sanitizer.c 'tests/stress/fuzz_*.c' |
    xargs -I{} clang-tidy --quiet {} -- -std=c11 -D_POSIX_C_SOURCE=200809L -I. -Isrc -Iinclude 2>/dev/null
clang-tidy --quiet python/native/cuda_absent.c -- -std=c11 -Iinclude \
    -isystem "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')" 2>/dev/null

# MSVC refuses this form, which clang-cl takes.
if files '*.c' '*.h' | xargs grep -nE '__typeof__\([^&)]*\) *\*'; then
    echo "Write a pointer to a function as __typeof__(&function) name." >&2 && exit 1
fi

echo "layers"
scripts/layers.py

echo "shellcheck"
files run .ci/run 'scripts/*' tests/windows/relay/with-relays ':!*.py' | xargs shellcheck -x

# The compiler runs .NET's analyzers.
echo "dotnet format"
# shellcheck source=scripts/dotnet.sh
source scripts/dotnet.sh
dotnet format whitespace dotnet --folder --verify-no-changes

echo "biome"
need_conda_package biome=2.4.10 "$PWD/build/biome"
files '*.js' | xargs build/biome/bin/biome ci --colors=off --error-on-warnings --indent-style=space --line-width=120

echo "actionlint"
PATH=$PATH:$PWD/build/actionlint/bin
command -v actionlint >/dev/null || need_conda_package actionlint "$PWD/build/actionlint"
actionlint

scripts/lint-python.sh
