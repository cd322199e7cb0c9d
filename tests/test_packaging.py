"""What the library needs, what it exports, and that it builds with no backend."""

import ctypes
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from command import PROGRAM

SOURCE = Path(__file__).resolve().parent.parent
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
                flags = ("-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", f"-I{SOURCE / 'include'}")
                self.assertEqual(output(*compiler, *flags, header), "")

    def test_descriptors_raise_no_warning_in_cpp(self):
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as program:
            program.write("#include <gpubaton/gpubaton.h>\n")
            program.write("int f(gbt_hub **h) { return gbt_hub_create(GBT_DESC(gbt_hub_desc, .flags = 0), h); }\n")
            program.flush()
            flags = ("-std=c++20", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only")
            self.assertEqual(output("c++", *flags, f"-I{SOURCE / 'include'}", program.name), "")

    def test_a_backend_that_is_not_built_keeps_its_symbols(self):
        with tempfile.TemporaryDirectory() as build:
            options = [f"-DGBT_WITH_{api}=OFF" for api in ["CUDA", "VULKAN", "OPENGL", "OPENCL"]]
            said = output("cmake", "-S", SOURCE, "-B", build, "-DGBT_WERROR=ON", "-DCMAKE_BUILD_TYPE=Debug", *options)
            self.assertIn("building without the command", said)
            output("cmake", "--build", build, "--parallel", "2")
            self.assertEqual(exported(f"{build}/libgpubaton.so"), exported(LIBRARY))
            library = ctypes.CDLL(f"{build}/libgpubaton.so")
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
