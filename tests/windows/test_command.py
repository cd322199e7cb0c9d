"""gpubaton.exe and gpubaton.dll, under Wine."""

import itertools
import json
import os
import re
import subprocess
import unittest
from pathlib import Path

PROGRAM = Path(os.environ["GPUBATON"])
HEADERS = sorted((Path(__file__).resolve().parents[2] / "include" / "gpubaton").glob("*.h"))


def run(*arguments):
    return subprocess.run(["wine", PROGRAM, *arguments], capture_output=True, text=True, check=False, timeout=600)


def report(*arguments):
    result = run(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


class Command(unittest.TestCase):
    def test_the_dll_exports_what_is_declared_and_needs_only_the_system(self):
        listing = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", PROGRAM.with_suffix(".dll")], text=True)
        declared = re.findall(r"^GBT_EXPORT[^(;]*?(gbt_\w+)\(", "".join(h.read_text() for h in HEADERS), re.MULTILINE)
        self.assertEqual(set(re.findall(r"^\s+\[ *\d+\] (\w+)$", listing, re.MULTILINE)), set(declared))
        needed = {name.lower() for name in re.findall(r"DLL Name: (\w+)", listing)}
        self.assertEqual(needed, {"advapi32", "ntdll", "gdi32", "kernel32", "msvcrt", "user32"})

    def test_doctor_groups_by_luid_and_says_why_nothing_is_shared(self):
        found = report("doctor")
        direct3d = [device for device in found["devices"] if device["api"].startswith("d3d")]
        self.assertEqual(len(direct3d), 2)
        self.assertEqual(len({(device["luid"], device["group"]) for device in direct3d if device["luid"]}), 1)
        route = next(r for r in found["routes"] if (r["from"], r["to"]) == ("d3d12", "d3d11"))
        self.assertEqual(route["memory"], "host-copy")
        self.assertIn("has no shared handles", route["memory_reason"])
        self.assertIn("nvcuda.dll is missing", found["apis"][0]["reason"])

    def test_verify_passes_the_copying_routes_and_fails_for_what_shares_nothing(self):
        result = run("verify", "--json")
        found = json.loads(result.stdout)
        failed = [(c["from"], c["to"]) for c in found["cases"] if c["result"] == "failed"]
        self.assertEqual((result.returncode, sorted(failed)), (1, [("d3d11", "d3d12"), ("d3d12", "d3d11")]))
        passed = {(c["name"], c["from"], c["to"]) for c in found["cases"] if c["result"] == "passed"}
        subjects = ["buffer", "rgba16-float/2d-array", "r8-uint/3d", "bgra8-unorm/cube", "r32-float/1d"]
        for subject, pair in itertools.product(subjects, itertools.permutations(["d3d11", "d3d12"])):
            for allocator in ["library-copied", "d3d11-copied", "d3d12-copied", "opengl-copied"]:
                if allocator != "opengl-copied" or "bgra8" not in subject:
                    self.assertIn((f"{allocator}/{subject}", *pair), passed)
        self.assertIn(("d3d11-keyed/rgba8-unorm/2d", "d3d11", "host"), passed)
        for api in ["d3d11", "d3d12", "opengl"]:
            self.assertLessEqual({("rgba8-1920x1080", api, "host"), ("buffer-2097153", "host", api)}, passed)

    def test_the_command_asks_for_the_discrete_gpu(self):
        listing = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", PROGRAM], text=True)
        self.assertRegex(listing, r"\] AmdPowerXpressRequestHighPerformance\s+\[ *1\] NvOptimusEnablement")

    def test_bench_says_why_it_skips_each_row(self):
        found = report("bench")
        self.assertEqual(found["rows"], [])
        self.assertIn("nvcuda.dll is missing", found["skipped"][0]["reason"])

    def test_play_names_the_library_that_it_lacks(self):
        result = run("play", __file__)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"avformat-\d+\.dll, avcodec.* beside the command")


if __name__ == "__main__":
    unittest.main()
