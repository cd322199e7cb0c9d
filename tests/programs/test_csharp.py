"""The C# example, under Mono."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
EXAMPLE = SOURCE / "examples" / "csharp"
LIBRARIES = str(Path(os.environ["GPUBATON"]).resolve().parent)


def run(program):
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/program.exe"
        subprocess.check_call(["mcs", "-warnaserror", EXAMPLE / "Gpubaton.cs", program, f"-out:{built}"])
        return subprocess.check_output(["mono", built], text=True, env={**os.environ, "LD_LIBRARY_PATH": LIBRARIES})


class CSharp(unittest.TestCase):
    def test_the_example_runs(self):
        lines = run(EXAMPLE / "Program.cs").splitlines()
        self.assertEqual(lines[::2], ["graphics has a view: True", "the last word: 42"])
        self.assertIn("port 'vulkan' holds it for writing", lines[1])

    def test_its_structs_are_laid_out_as_in_c(self):
        assertions = run(SOURCE / "tests" / "programs" / "Layouts.cs")
        self.assertEqual(assertions.count("sizeof"), 4)
        program = f"#include <gpubaton/d3d11.h>\n#include <gpubaton/vulkan.h>\n#include <stddef.h>\n{assertions}"
        subprocess.run(
            ["cc", "-xc", "-fsyntax-only", f"-I{SOURCE / 'include'}", "-"], input=program, text=True, check=True
        )


if __name__ == "__main__":
    unittest.main()
