#!/usr/bin/env bash
# Counts the single tests in ctest's logs, with the reason for each skip. ctest itself counts whole programs.
set -euo pipefail
awk '
    / Testing: /                            { is_one_test = $3 ~ /^(example_|fuzz|portable_ptx)/ }
    /^\[       OK \]/ || / \.\.\. ok$/      { passed++ }
    /^\[ RUN      \]/ || /^test_.* \.\.\. / { ran++ }
    /^skipped: /                            { skipped++; reasons[substr($0, 10)]++ }
    / \.\.\. skipped /                      { skipped++; sub(/.* skipped ./, ""); sub(/.$/, ""); reasons[$0]++ }
    is_one_test && /^Command: /             { ran++ }
    is_one_test && /^unsupported: /         { skipped++; reasons[substr($0, 14)]++; is_one_test = 0 }
    is_one_test && /^Test Passed/           { passed++ }
    /^SKIPPED \[[0-9]+\] /                  { n = substr($2, 2) + 0; ran += n; skipped += n; sub(/^[^:]*:[0-9:]* /, ""); reasons[$0] += n }
    /^(FAILED|ERROR) .*\.py/                { ran++ }
    / passed.* in [0-9.]+s/                 { match($0, /[0-9]+ passed/); n = substr($0, RSTART) + 0; ran += n; passed += n }
    END {
        for (reason in reasons) print reasons[reason] " skipped: " reason
        printf "%d passed, %d failed, %d skipped\n", passed, ran - passed - skipped, skipped
    }' "$@"
