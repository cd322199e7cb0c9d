"""Builds the manual and the reference into FOLDER/html. Usage: build_site.py FOLDER"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import reference
from sphinx.cmd.build import build_main

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent


def run_doxygen(folder: Path) -> Path:
    """Reads FOLDER/include, and returns the folder of the XML."""
    subprocess.run(["doxygen", HERE / "Doxyfile"], cwd=folder, check=True)
    return folder / "xml"


def copy_pages(source: Path) -> None:
    """The pages keep their places, so that their links hold. The README becomes the site's first page."""
    for name in ("docs", "examples", "include"):
        shutil.copytree(ROOT / name, source / name)
    for file in [ROOT / "LICENSE", *ROOT.glob("*.md")]:
        shutil.copy(file, source)
    (source / "README.md").rename(source / "index.md")
    for page in source.rglob("*.md"):
        page.write_text(page.read_text().replace("README.md", "index.md"))


def append_contents(page: Path, entries: list[str], *options: str) -> None:
    with page.open("a") as file:
        file.write("\n".join(["", "```{toctree}", *options, *entries, "```", ""]))


def add_navigation(source: Path) -> None:
    """The README's tables of pages give the site's menu."""
    index = source / "index.md"
    for section in index.read_text().split("\n### ")[1:]:
        pages = re.findall(r"^\| \[(.*?)\]\((.*?)\)", section, re.MULTILINE)
        caption = section.partition("\n")[0]
        append_contents(index, [f"{title} <{path}>" for title, path in pages], ":hidden:", f":caption: {caption}")


def add_reference(source: Path, xml: Path) -> None:
    """The table of headers gives the order of the C pages, and then links to them."""
    page = source / "docs" / "reference.md"
    header_link = re.compile(r"\(\.\./include/gpubaton/(\w+)\.h\)")
    headers = [source / "include" / "gpubaton" / f"{name}.h" for name in header_link.findall(page.read_text())]
    written = reference.write_pages(source / "docs" / "reference", headers, xml)
    page.write_text(header_link.sub(r"(reference/c-\1.rst)", page.read_text()) + "\n## Pages\n")
    append_contents(page, [f"reference/{each.name}" for each in written], ":maxdepth: 1")


def main(folder: Path) -> int:
    source, html = folder / "source", folder / "html"
    for stale in (source, html):
        shutil.rmtree(stale, ignore_errors=True)
    copy_pages(source)
    xml = run_doxygen(source)
    add_navigation(source)
    add_reference(source, xml)
    options = ["--quiet", "--fail-on-warning", "-c", str(HERE), "-D", f"breathe_projects.gpubaton={xml}"]
    return build_main([*options, str(source), str(html)])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
