#!/usr/bin/env bash
# abi.sh check|record LIBRARY [FOLDER]: compares a Debug build with the baseline, or makes it the baseline.
# New functions and constants pass. Any other change fails, also a struct that has grown.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
library=$2 baseline=${3:-$root/tests/abi}
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# No function's type reaches the constants, so abidiff does not see them.
constants() {
    local headers=("$root"/include/gpubaton/*.h)
    {
        printf '#include "%s"\n' stdio.h "${headers[@]}" | grep -v /ffmpeg
        echo 'int main(void) {'
        sed -nE 's/^(    |#define )(GBT_[A-Z0-9_]+)( =| 0x).*/printf("\2 %lld\\n", (long long)\2);/p' "${headers[@]}"
        echo '}'
    } | cc -xc -I"$root/include" -o "$scratch/constants" -
    "$scratch/constants" | LC_ALL=C sort
}

constants >"$scratch/constants.txt"
# --headers-dir goes by a header's name alone, and these two have private namesakes.
printf '%s\n' '[suppress_type]' 'name_regexp = ^gbt_(fence|ring)$' 'drop = yes' >"$scratch/private"
abidw --suppressions "$scratch/private" --headers-dir "$root/include/gpubaton" --drop-private-types \
    --exported-interfaces-only --no-corpus-path \
    --no-comp-dir-path --no-architecture --no-elf-needed --no-show-locs --short-locs --no-parameter-names \
    --type-id-style hash "$library" >"$scratch/gpubaton.abi"
if [[ $1 == record ]]; then
    cp "$scratch"/{constants.txt,gpubaton.abi} "$baseline"
    exit
fi
abidiff --no-added-syms "$baseline/gpubaton.abi" "$scratch/gpubaton.abi"
! LC_ALL=C comm -23 "$baseline/constants.txt" "$scratch/constants.txt" | sed 's/^/changed or gone: /' | grep .
