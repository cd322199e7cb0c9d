"""Starts the gpubaton command, which is a program in this package."""

import os
import subprocess
import sys
from pathlib import Path

from ._show import channel_view


def _say_what_is_left_out() -> None:
    listed = Path(__file__).with_name("left_out.txt")
    for line in listed.read_text().splitlines() if listed.exists() else []:
        print(f"gpubaton: this package was built without {line}", file=sys.stderr, flush=True)


def main() -> None:
    arguments = sys.argv[1:]
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if options[:1] == ["view"] and any(each.partition("=")[0] == "--serve" for each in options):
        sys.exit(channel_view.main(arguments[1:]))
    program = Path(__file__).parent / "bin" / "gpubaton"
    if sys.platform == "win32":  # The program lies beside its DLL, and Windows cannot replace a process.
        sys.exit(subprocess.call([Path(__file__).with_name("gpubaton.exe"), *arguments]))
    if "doctor" in options or not program.exists():
        _say_what_is_left_out()
    if not program.exists():
        sys.exit("gpubaton: there is no command; install what it needs, and then install the package again")
    os.execv(program, ["gpubaton", *arguments])


if __name__ == "__main__":
    main()
