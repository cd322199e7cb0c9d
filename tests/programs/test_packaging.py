"""What the library needs, what it exports, its ABI, and that it builds with no backend."""

import ctypes
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from command import PROGRAM

SOURCE = Path(__file__).resolve().parents[2]
HEADERS = sorted((SOURCE / "include" / "gpubaton").glob("*.h"))
LIBRARY = PROGRAM.parent / "libgpubaton.so"
UNSUPPORTED = 11


def output(*arguments):
    result = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def exported(library):
    return {line.split()[-1] for line in output("nm", "-D", "--defined-only", library).splitlines()}


class Packaging(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        options = [f"-DGBT_WITH_{api}=OFF" for api in ["CUDA", "VULKAN", "OPENGL", "OPENCL"]]
        said = output("cmake", "-S", SOURCE, "-B", cls.folder, "-DGBT_WERROR=ON", "-DCMAKE_BUILD_TYPE=Debug", *options)
        assert "building without the command" in said
        output("cmake", "--build", cls.folder, "--parallel", "2", "--target", "gpubaton")
        cls.bare = cls.folder / "libgpubaton.so"

    def test_the_abi_is_the_baseline(self):
        output(SOURCE / "scripts" / "abi.sh", "check", self.bare)

    def test_a_moved_field_or_a_changed_constant_is_noticed(self):
        changes = [
            ("gpubaton.abi", r"'64'(>\s*<var-decl name='size')", r"'72'\1", "offset changed"),
            ("constants.txt", "GBT_WRITE 2", "GBT_WRITE 5", "changed or gone: GBT_WRITE"),
        ]
        for name, old, new, words in changes:
            baseline = shutil.copytree(SOURCE / "tests" / "abi", self.folder / name)
            (baseline / name).write_text(re.sub(old, new, (baseline / name).read_text()))
            with self.assertRaisesRegex(AssertionError, words):
                output(SOURCE / "scripts" / "abi.sh", "check", self.bare, baseline)

    def test_the_library_links_to_the_c_library_only(self):
        needed = re.findall(r"NEEDED.*\[(.*?)[.-]", output("readelf", "-d", LIBRARY))
        self.assertIn("libc", needed)
        self.assertLessEqual(set(needed), {"libc", "libdl", "libpthread", "ld"})

    def test_exactly_the_declared_functions_are_exported(self):
        text = "".join(header.read_text() for header in HEADERS)
        self.assertEqual(exported(LIBRARY), set(re.findall(r"^GBT_EXPORT[^(;]*?(gbt_\w+)\(", text, re.MULTILINE)))

    def test_each_header_stands_alone_in_c_and_cpp(self):
        for header in HEADERS:
            for compiler in [("cc", "-xc", "-std=c11"), ("c++", "-xc++", "-std=c++17")]:
                flags = (
                    "-Wall",
                    "-Wextra",
                    "-pedantic",
                    *([] if "ffmpeg" in header.name else ["-Wpadded"]),  # Only the ABI must have no padding.
                    "-Werror",
                    "-fsyntax-only",
                    f"-I{SOURCE / 'include'}",
                )
                self.assertEqual(output(*compiler, *flags, header), "")

    def test_descriptors_raise_no_warning_in_cpp(self):
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as program:
            program.write("#include <gpubaton/gpubaton.h>\n")
            program.write("int f(gbt_hub **h) { return gbt_hub_create(GBT_DESC(gbt_hub_desc, .flags = 0), h); }\n")
            program.flush()
            flags = ("-std=c++20", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only")
            self.assertEqual(output("c++", *flags, f"-I{SOURCE / 'include'}", program.name), "")

    def test_a_backend_that_is_not_built_keeps_its_symbols(self):
        self.assertEqual(exported(self.bare), exported(LIBRARY))
        library = ctypes.CDLL(self.bare)
        hub, port = ctypes.c_void_p(), ctypes.c_void_p()
        self.assertEqual(library.gbt_hub_create(None, ctypes.byref(hub)), 0)
        for api in ["cuda", "vulkan", "opengl", "opencl", "d3d12", "d3d11"]:
            self.assertEqual(getattr(library, f"gbt_{api}_attach")(hub, None, ctypes.byref(port)), UNSUPPORTED)
        self.assertEqual(library.gbt_host_attach(hub, None, ctypes.byref(port)), 0)
        self.assertEqual(library.gbt_hub_destroy(hub), 0)

    def test_the_cuda_vulkan_example_shares_in_25_lines(self):
        text = (SOURCE / "examples" / "cuda_vulkan.cu").read_text()
        sharing = text.split("/* Sharing begins. */")[1].split("/* Sharing ends. */")[0]
        self.assertIn(len([line for line in sharing.splitlines() if line.strip()]), range(10, 26))

    def test_the_opencl_example_is_under_100_lines(self):
        self.assertLess(len((SOURCE / "examples" / "opencl_vulkan.c").read_text().splitlines()), 100)


if __name__ == "__main__":
    unittest.main()
