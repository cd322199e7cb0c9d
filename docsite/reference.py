"""Writes the reference's pages, which tell Sphinx what to take from the headers and the docstrings."""

import ast
import dataclasses
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import gpubaton

PYTHON_PAGES = {
    "hubs, holds and resources": ("_hub", "_core"),
    "each API's port": ("_ports", "_arrays"),
    "rings, channels and video": ("_services",),
    "showing arrays": ("_show",),
    "video files": ("_video",),
    "errors": ("_base",),
}
PUBLIC_BASES = "Port, DevicePort, View, Resource, Error, BaseException"


class Entry(NamedTuple):
    """An entry is a public C name. Its kind is Doxygen's word, such as "function" or "enumvalue"."""

    header: str
    line: int
    kind: str
    name: str
    element: ElementTree.Element


def c_entries(xml: Path) -> Iterator[Entry]:
    for file in [*xml.glob("*_8h.xml"), *xml.glob("structgbt*.xml")]:
        (compound,) = ElementTree.parse(file).getroot()
        for member in [compound] if compound.get("kind") == "struct" else compound.iter("memberdef"):
            (location,) = member.findall("location")
            header, line = Path(location.attrib["file"]).name, int(location.attrib["line"])
            for element in member.findall("enumvalue") or [member]:
                name = element.findtext("name", element.findtext("compoundname", ""))
                # A struct's entry stands for its typedef too.
                if element.get("kind") != "typedef" or not (xml / f"struct{name.replace('_', '__')}.xml").exists():
                    yield Entry(header, line, element.get("kind", "enumvalue"), name, element)


def heading(title: str, rule: str) -> str:
    return f"{title}\n{rule * len(title)}\n"


def c_page(header: Path, entries: list[Entry]) -> str:
    """The entries keep the header's order, under the headings of its dividers."""
    blocks = [
        (number, heading(found[1], "-"))
        for number, line in enumerate(header.read_text().splitlines(), 1)
        if (found := re.fullmatch(r"/\* ---- (.*) ---- \*/", line))
    ]
    for entry in entries:
        if entry.header == header.name:
            options = "   :members:\n" if entry.kind == "struct" else ""
            blocks.append((entry.line, f".. doxygen{entry.kind}:: {entry.name}\n{options}"))
    opening = f".. doxygenfile:: {header.name}\n   :sections: detaileddescription\n"
    return "\n".join([heading(header.name, "="), opening, *(text for _, text in sorted(blocks, key=lambda b: b[0]))])


def python_names(package: str) -> Iterator[str]:
    """The names are those that gpubaton takes from one of its private packages."""
    for node in ast.parse(inspect.getsource(gpubaton)).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == package:
            yield from (alias.name for alias in node.names)


def python_page(title: str, is_first: bool) -> str:
    """The classes that only hold figures come last."""
    blocks = [heading(f"Python: {title}", "=")]
    blocks.append(".. automodule:: gpubaton\n" if is_first else ".. currentmodule:: gpubaton\n")
    names = [name for package in PYTHON_PAGES[title] for name in python_names(package)]
    for name in sorted(names, key=lambda each: dataclasses.is_dataclass(getattr(gpubaton, each))):
        member = getattr(gpubaton, name)
        if not inspect.isclass(member):
            blocks.append(f".. autofunction:: {name}\n")
            continue
        has_public_base = member.__mro__[1].__name__ in gpubaton.__all__
        blocks.append(
            f".. autoclass:: {name}\n   :members:\n   :inherited-members: {PUBLIC_BASES}\n"
            + ("   :show-inheritance:\n" if has_public_base else "")
        )
    return "\n".join(blocks)


def write_pages(folder: Path, headers: list[Path], xml: Path) -> list[Path]:
    entries = list(c_entries(xml))
    pages = {f"c-{header.stem}": c_page(header, entries) for header in headers}
    for index, (title, packages) in enumerate(PYTHON_PAGES.items()):
        pages[f"python-{packages[0].lstrip('_')}"] = python_page(title, index == 0)
    pages["python-mujoco"] = heading("Python: MuJoCo", "=") + "\n.. automodule:: gpubaton.mujoco\n   :members:\n"
    folder.mkdir()
    for name, text in pages.items():
        (folder / f"{name}.rst").write_text(text)
    return [folder / name for name in pages]
