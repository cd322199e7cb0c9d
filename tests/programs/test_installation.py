"""A program outside the tree, built against the library in each way that the manual gives."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from command import PROGRAM, succeed

SOURCE, BUILD = Path(__file__).resolve().parents[2], PROGRAM.parent
VERSION = succeed("--version").split()[1]


def output(*arguments, **options):
    result = subprocess.run([*map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


class Installation(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        output("cmake", "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")
        cls.consumer = shutil.copytree(SOURCE / "tests" / "programs" / "consumer", cls.folder / "consumer")

    def expect_to_run(self, program, is_shared, **options):
        self.assertEqual(output(program, **options), f"{VERSION} 42\n")
        self.assertEqual("[libgpubaton.so.0]" in output("readelf", "-d", program), is_shared)

    def build_with_cmake(self, name, *options):
        build = self.folder / name
        output("cmake", "-S", self.consumer, "-B", build, *options)
        output("cmake", "--build", build, "--parallel", 2)
        self.expect_to_run(build / "with_gpubaton", True)
        self.expect_to_run(build / "with_gpubaton_static", False)
        return build

    def test_the_command_finds_its_own_library(self):
        command = self.prefix / "bin" / "gpubaton"
        self.assertEqual(output(command, "--version"), f"gpubaton {VERSION}\n")
        self.assertIn(str(self.prefix), output("ldd", command))

    def test_find_package(self):
        self.build_with_cmake("found", f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_pkg_config(self):
        (description,) = self.prefix.rglob("gpubaton.pc")
        env = os.environ | {"PKG_CONFIG_PATH": str(description.parent), "LD_LIBRARY_PATH": str(description.parents[1])}
        self.assertEqual(output("pkg-config", "--modversion", "gpubaton", env=env), f"{VERSION}\n")
        for is_shared in True, False:
            flags = output("pkg-config", "--cflags", "--libs", *[] if is_shared else ["--static"], "gpubaton", env=env)
            flags = flags if is_shared else flags.replace("-lgpubaton", "-l:libgpubaton.a")
            output("cc", self.consumer / "consumer.c", *flags.split(), "-o", self.folder / "configured")
            self.expect_to_run(self.folder / "configured", is_shared, env=env)

    def test_fetch_content_builds_only_the_library_and_installs_nothing(self):
        origin = self.folder / "origin"
        shutil.copytree(SOURCE, origin, ignore=shutil.ignore_patterns(".*", "build", "docs"))
        for step in "init -b main", "add .", "-c user.name=test -c user.email=test@invalid commit -m all":
            output("git", *step.split(), cwd=origin)
        build = self.build_with_cmake("fetched", f"-DGIT_URL={origin.as_uri()}", "-DGBT_NVCC_TARGETS=-arch=sm_75")
        self.assertFalse((build / "_deps" / "gpubaton-build" / "cli").exists())
        output("cmake", "--install", build, "--prefix", build / "prefix")
        self.assertFalse((build / "prefix").exists())

    def test_the_deb_has_it_all(self):
        output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder / "deb")
        (package,) = (self.folder / "deb").glob(f"gpubaton_{VERSION}_*.deb")
        self.assertIn("libc6", output("dpkg-deb", "--field", package, "Depends"))
        output("dpkg-deb", "--extract", package, self.folder / "root")
        self.assertIn(VERSION, output(self.folder / "root/usr/bin/gpubaton", "--version"))
        self.build_with_cmake("unpacked", f"-DCMAKE_PREFIX_PATH={self.folder / 'root/usr'}")


if __name__ == "__main__":
    unittest.main()
