#!/usr/bin/env python3
"""dotnet_rows.py BENCH_DLL DOTNET_STEPS BENCH_JSON: times a round trip from C#, and adds the row to that file."""

import subprocess
import sys
from pathlib import Path

from report import add_rows, row

if __name__ == "__main__":
    if len(sys.argv) != 4 or not all(Path(each).is_file() for each in sys.argv[1:]):
        sys.exit("Usage: dotnet_rows.py BENCH_DLL DOTNET_STEPS BENCH_JSON")
    program, module, report = (Path(each).resolve() for each in sys.argv[1:])
    us, in_c = map(float, subprocess.check_output(["dotnet", program, module]).split())
    add_rows(report, [row("dotnet-round-trip", us, "the same in C", in_c, 1.03)])
