"""Starts the gpubaton command, which is a program in this package."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "gpubaton"
    if not program.exists():
        sys.exit("gpubaton: this package was built without the command; `./run build` installs what that needs")
    os.execv(program, ["gpubaton", *sys.argv[1:]])


if __name__ == "__main__":
    main()
