"""Every public name has its text, the site builds, and Python's errors have no C names. pytest runs this file."""

import ast
import dataclasses
import importlib
import inspect
import json
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import build_site
import pytest
import reference

import gpubaton
from gpubaton._base.messages import with_python_names

SOURCE = Path(__file__).resolve().parents[2]
HEADERS = sorted(SOURCE.glob("include/gpubaton/*.h"))


def is_whole(text):
    return len(text.split()) >= 3 and text.strip().endswith(".")


def text_of(element):
    return "" if element is None else " ".join("".join(element.itertext()).split())


def gaps_in_c_entry(entry):
    described = entry.element.find("detaileddescription")
    if not is_whole(text_of(described.find("para"))):
        yield "its text"
    for field in entry.element.iter("memberdef") if entry.kind == "struct" else []:
        if not is_whole(text_of(field.find("detaileddescription"))):
            yield field.findtext("name")
    if entry.kind != "function":
        return
    found = {each.findtext("title") or each.get("kind"): each.find("para") for each in described.iter("simplesect")}
    for item in described.iter("parameteritem"):
        found[item.findtext("*/parametername")] = item.find("parameterdescription")
    wanted = [each.text for each in entry.element.findall("param/declname")] + ["Errors", "Threads", "Blocking"]
    if text_of(entry.element.find("type")) != "gbt_status":
        wanted.append("return")
    yield from (name for name in wanted if not is_whole(text_of(found.get(name))))


def gaps_in_c(folder):
    entries = reference.c_entries(build_site.run_doxygen(folder))
    return sorted(f"{entry.name}: {gap}" for entry in entries for gap in gaps_in_c_entry(entry))


def test_every_c_name_has_its_text(tmp_path):
    shutil.copytree(SOURCE / "include", tmp_path / "include")
    assert gaps_in_c(tmp_path) == []


def test_a_c_name_with_no_text_is_noticed(tmp_path):
    (tmp_path / "include" / "gpubaton").mkdir(parents=True)
    (tmp_path / "include" / "gpubaton" / "new.h").write_text("""
        #define GBT_MACRO 1
        enum { GBT_CONSTANT = 1 /**< a fragment */ };
        /** This struct has its text. */
        typedef struct gbt_thing { int field; } gbt_thing;
        /** This function has its text.
         * @errors The call cannot fail. */
        GBT_EXPORT gbt_status gbt_call(int argument);
    """)
    assert gaps_in_c(tmp_path) == [
        *("GBT_CONSTANT: its text", "GBT_MACRO: its text"),
        *("gbt_call: Blocking", "gbt_call: Threads", "gbt_call: argument", "gbt_thing: field"),
    ]


def own_bases(kind):
    return [base for base in kind.__mro__ if base.__module__.startswith(("gpubaton", __name__))]


def attributes_of(kind):
    if dataclasses.is_dataclass(kind):
        yield from (field.name for field in dataclasses.fields(kind))
        return
    for base in own_bases(kind):
        yield from (name for name, value in vars(base).items() if isinstance(value, str | int | None))
        if "__init__" in vars(base):
            for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base.__init__)))):
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                    yield node.attr


def python_members(name, member):
    yield name, member
    for base in own_bases(member) if inspect.isclass(member) else []:
        for part in vars(base):
            value = inspect.getattr_static(member, part)
            if not part.startswith("_") and (inspect.isfunction(value) or isinstance(value, property)):
                yield f"{name}.{part}", value


def gaps_in_python_member(member):
    text = inspect.cleandoc(member.__doc__ or "")
    if not is_whole(text.partition("\n\n")[0]):
        yield "its text"
    if inspect.isclass(member):
        inherited = "".join(base.__doc__ or "" for base in own_bases(member))
        yield from {name for name in attributes_of(member) if name[0] != "_" and f" {name}: " not in inherited}
    if inspect.isfunction(member) or "Args:" in text:
        signature = inspect.signature(member)
        yield from (name for name in signature.parameters if name != "self" and f"\n    {name}: " not in text)
    if inspect.isfunction(member):
        sections = ["Threads and blocking"] + ["Returns"] * (signature.return_annotation is not None)
        yield from (name for name in sections if f"\n{name}:\n" not in text)


def gaps_in_python(members):
    return sorted(
        f"{name}: {gap}"
        for public in members.items()
        for name, member in python_members(*public)
        for gap in gaps_in_python_member(member)
    )


PYTHON_NAMES = {name: getattr(gpubaton, name) for name in gpubaton.__all__}


def test_every_python_name_has_its_text():
    assert gaps_in_python(PYTHON_NAMES) == []


def test_the_mujoco_module_has_its_text(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "egl")
    module = importlib.import_module("gpubaton.mujoco")
    assert gaps_in_python({name: getattr(module, name) for name in module.__all__}) == []


def test_a_python_name_with_no_text_is_noticed():
    class Thing:
        def __init__(self):
            self.size = 1

        def grow(self, by) -> int:
            """This method has its text."""

    assert gaps_in_python({"Thing": Thing}) == [
        *("Thing.grow: Returns", "Thing.grow: Threads and blocking", "Thing.grow: by"),
        *("Thing: its text", "Thing: size"),
    ]


def test_the_sites_search_finds_every_public_name(tmp_path):
    subprocess.run([sys.executable, "-B", SOURCE / "docsite" / "build_site.py", tmp_path], check=True)
    index = json.loads((tmp_path / "html" / "searchindex.js").read_text().partition("(")[2].rstrip(")"))
    found = {f"{prefix}.{each[-1]}".lstrip(".") for prefix, objects in index["objects"].items() for each in objects}
    code = re.sub(r"/\*.*?\*/", "", "".join(header.read_text() for header in HEADERS), flags=re.DOTALL)
    c_names = set(re.findall(r"\b(?:gbt|GBT)_\w+", code)) - {"gbt_desc_address", "GBT_EXPORT"}  # These serve macros.
    assert c_names - found == set()
    assert {f"gpubaton.{name}" for name in PYTHON_NAMES} | {"gpubaton.Hub.buffer", "gpubaton.Port.read"} <= found
    assert "gpubaton.mujoco.Renderer.render_batch" in found
    entry = (tmp_path / "html" / "docs" / "reference" / "c-pool.html").read_text().partition("an empty pool")[2]
    assert entry.index("Parameters") < entry.index("Errors")
    assert "c-gpubaton.html#c.gbt_acquire_uses" in (tmp_path / "html" / "docs" / "concepts.html").read_text()


# Python cannot cause these messages, since it fills the structs itself or lacks the feature.
C_ONLY = re.compile(
    r"^(gbt_\w+(\.reserved|\.flags|\.features|\.dedicated)?|GBT_\w+)$|struct_size|is NULL|use GBT_API_BIT"
    r"|is not (a GBT_|a gbt_|GBT_READ)|\.device goes with|GBT_CUDA_PRIMARY_CONTEXT|give either a stream"
    r"|go with GBT_CONVERT_|FULL_RANGE|GBT_CONVERT_NO_INLINE|gbt_vulkan_(memory|plane_image|submit_desc|desc\.%s)"
    r"|gbt_use\.reserved|gbt_host_read_result|EXPORT_WHOLE_BLOCK|GBT_FENCE_EXPORTABLE|needs GBT_USAGE_%s"
    r"|gbt_vulkan_forget_commands|GBT_PREFER_DISCRETE_GPU"
)


def test_pythons_errors_have_no_c_names():
    files = [each for each in SOURCE.glob("src/**/*.[ch]") if not each.parent.name.startswith(("d3d", "directx"))]
    code = re.sub(r"/\*.*?\*/|#include.*?\n", "", "".join(each.read_text() for each in files), flags=re.DOTALL)
    messages = re.findall(r'"((?:[^"\\\n]|\\.)*)"', re.sub(r'"[\s\\]*\n\s*"', "", code))
    c_name = re.compile(r"gbt_|GBT_|(later|disabled)_apis")
    messages = [each for each in messages if c_name.search(each) and not C_ONLY.search(each)]
    assert len(messages) > 40
    assert [each for each in messages if c_name.search(with_python_names(each))] == []


@pytest.mark.parametrize("usage", ["STORAGE", "SAMPLED", "HOST_VISIBLE"])
def test_a_missing_usage_has_its_python_name(usage):
    assert "GBT_" not in with_python_names(f"the view asked for needs GBT_USAGE_{usage} at creation")
