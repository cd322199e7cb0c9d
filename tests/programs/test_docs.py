"""The manual's code compiles, and its links, names and quoted messages exist."""

import re
import shutil
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

from command import PROGRAM

SOURCE = Path(__file__).resolve().parents[2]
MANUAL = sorted(SOURCE.glob("docs/**/*.md"))
GUIDES = sorted(SOURCE.glob("docs/guides/*.md"))
SUFFIXES = (".c", ".cpp", ".cu", ".py")
EXAMPLES = {path.read_text(): path for path in SOURCE.glob("examples/**/*") if path.suffix in SUFFIXES}
PAGES = [*(SOURCE / f"{name}.md" for name in ("README", "CONTRIBUTING", "SECURITY")), *MANUAL]
HEADERS = sorted(SOURCE.glob("include/gpubaton/*.h"))
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
C = ["cc", "-std=gnu11", "-Wall", "-Wno-unused", "-Werror", "-fsyntax-only", "-isystem", "/usr/include/vkd3d"]
CUDA = ["nvcc", "-std=c++20", "-arch=sm_75", "-c", "-o", "/dev/null"]
PYTHON_PRELUDE = """
from typing import Any
import gpubaton
hub = gpubaton.Hub()
cuda, gl, vulkan = hub.cuda(), hub.opengl(), hub.vulkan()
points, texture = hub.buffer((1,), "float32"), hub.texture(1, 1)
anything: Any
moderngl = torch = model = x = y = tensor = draw = context = ptx = grid = block = packets = graph = anything
"""


def fragments(language):
    """A whole program is no fragment, since the tests build and run its file."""
    for page in PAGES:
        text = page.read_text()
        for found in FENCE.finditer(text):
            if found[2] == language and found[3] not in EXAMPLES:
                yield page, text.count("\n", 0, found.start(3)) + 1, textwrap.dedent(found[3])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def text_of(*patterns):
    return "".join(path.read_text() for pattern in patterns for path in SOURCE.glob(pattern) if path.is_file())


class Docs(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def complaints(self, *command):
        result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=SOURCE)
        return result.stdout + result.stderr if result.returncode else ""

    def compile(self, compiler, name, chosen):
        self.assertTrue(chosen)
        lines = [f'#include "{header}"' for header in [*HEADERS, SOURCE / "tests" / "programs" / "docs_prelude.h"]]
        for index, (page, line, code) in enumerate(chosen):
            lines.append(f'void fragment_{index}(void) {{\n#line {line} "{page}"\n{code}}}')
        (self.folder / name).write_text("\n".join(lines) + "\n")
        return self.complaints(*compiler, "-Iinclude", self.folder / name)

    def check_types(self, chosen):
        mypy = PROGRAM.parent / "venv" / "bin" / "mypy"
        if not mypy.exists():
            self.skipTest("there is no mypy; scripts/venv.sh installs it")
        for page, line, code in chosen:
            body = textwrap.indent(re.sub("^import .*", "", code), "    ")
            (self.folder / f"{page.stem}_{line}.py").write_text(f"{PYTHON_PRELUDE}\ndef main() -> None:\n{body}")
        options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent", "--allow-redefinition"]
        return self.complaints(
            "env", "MYPYPATH=python", mypy, *options, f"--cache-dir={mypy.parent}/.cache", self.folder
        )

    def test_the_c_compiles(self):
        self.assertEqual(self.compile(C, "all.c", [each for each in fragments("c") if "<<<" not in each[2]]), "")
        self.assertIn("sizes", self.compile(C, "bad.c", [("bad", 1, "GBT_DESC(gbt_buffer_desc, .sizes = 1);")]))

    @unittest.skipUnless(shutil.which("nvcc"), "there is no nvcc")
    def test_the_cuda_compiles(self):
        self.assertEqual(self.compile(CUDA, "all.cu", [each for each in fragments("c") if "<<<" in each[2]]), "")

    def test_the_python_has_the_right_types(self):
        self.assertEqual(self.check_types(fragments("python")), "")
        self.assertIn("buffers", self.check_types([(Path("bad"), 1, "hub.buffers(1)\n")]))

    def test_every_fragment_names_its_language(self):
        languages = {found[2] for page in PAGES for found in FENCE.finditer(page.read_text())}
        self.assertLessEqual(languages, {"c", "cpp", "csharp", "cuda", "python", "sh", "cmake", "json", "text"})

    def test_whole_programs_are_the_examples(self):
        for page in PAGES:
            for found in FENCE.finditer(page.read_text()):
                if found[2] in ("cpp", "cuda") or re.search(r'^(int main|import |""")', found[3], re.MULTILINE):
                    with self.subTest(page=page.name, program=found[3].partition("\n")[0]):
                        self.assertTrue(found[3] in EXAMPLES)

    def test_each_guide_starts_with_a_whole_program(self):
        self.assertTrue(GUIDES)
        self.assertEqual([page.name for page in GUIDES if FENCE.search(page.read_text())[3] not in EXAMPLES], [])

    def test_every_example_is_listed_and_run(self):
        listed, run = text_of("docs/examples.md"), text_of("examples/CMakeLists.txt", "python/tests/test_examples.py")
        ours = [path for path in EXAMPLES.values() if path.parent.name != "windows"]
        self.assertEqual([path.name for path in ours if f"[{path.name}]" not in listed], [])
        self.assertEqual([path.name for path in ours if path.stem.removesuffix("_opengl") not in run], [])

    def test_the_reference_lists_every_header(self):
        self.assertEqual([each.name for each in HEADERS if f"[{each.name}]" not in text_of("docs/reference.md")], [])

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text())):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_readme_lists_every_page(self):
        self.assertEqual(
            [page.name for page in MANUAL if f"({page.relative_to(SOURCE)})" not in PAGES[0].read_text()], []
        )

    def test_names_exist(self):
        name = re.compile(r"\b(?:gbti?|GBTI?)_\w*[^\W_](?![\w*])")
        known = text_of(
            "include/**/*.h",
            "src/core/**/*.h",
            "CMakeLists.txt",
            "src/CMakeLists.txt",
            "cmake/*.cmake",
            "scripts/*",
            "tests/*/*.c",
        )
        used = {found for page in PAGES for found in name.findall(page.read_text())}
        self.assertEqual(used - set(name.findall(known)), set())

    def test_the_messages_of_troubleshooting_are_the_librarys(self):
        library = re.sub(r'"\s*\n\s*"', "", text_of("src/**/*.[ch]"))
        cells = re.findall(r"^\| (`.*?) \|", text_of("docs/troubleshooting.md"), re.MULTILINE)
        messages = [message for cell in cells for message in re.findall("`(.*?)`", cell)]
        self.assertGreater(len(messages), 30)
        self.assertEqual([message for message in messages if message not in library], [])


if __name__ == "__main__":
    unittest.main()
