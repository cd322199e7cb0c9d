#!/usr/bin/env bash
# Counts the single tests in ctest's logs, with the reason for each skip. ctest itself counts whole programs.
set -euo pipefail
awk '
    / Testing: /                            { example = $3 ~ /^example_/ }
    /^\[       OK \]/ || / \.\.\. ok$/      { passed++ }
    /^\[ RUN      \]/ || /^test_.* \.\.\. / { ran++ }
    /^skipped: /                            { skipped++; reasons[substr($0, 10)]++ }
    example && /^Command: /                 { ran++ }
    example && /^unsupported: /             { skipped++; reasons[substr($0, 14)]++; example = 0 }
    example && /^Test Passed/               { passed++ }
    END {
        for (reason in reasons) print reasons[reason] " skipped: " reason
        printf "%d passed, %d failed, %d skipped\n", passed, ran - passed - skipped, skipped
    }' "$@"
