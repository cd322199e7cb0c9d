"""A Sphinx extension that links each public name in the text to its entry in the reference."""

import re

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

C_NAME = re.compile(r"\b((?:gbt|GBT)_\w*[^\W_]\b(?:\(\))?)")
PYTHON_NAME = re.compile(r"(?:gpubaton\.)?([A-Z][a-z]\w+(?:\.\w+)?)|gpubaton\.(\w+)|hub\.(\w+)(?:\(.*\))?")
NOT_PROSE = (nodes.reference, nodes.literal_block, nodes.title, addnodes.pending_xref, addnodes.desc_signature)


def is_prose(node: nodes.Node) -> bool:
    return node.parent is None or (not isinstance(node.parent, NOT_PROSE) and is_prose(node.parent))


def as_code(text: str) -> nodes.Node:
    """Sphinx leaves the text unlinked if the reference has no such name."""
    code = nodes.literal(text, text)
    if C_NAME.fullmatch(text):
        return addnodes.pending_xref("", code, refdomain="c", reftype="identifier", reftarget=text.removesuffix("()"))
    if found := PYTHON_NAME.fullmatch(text):
        name = found[1] or found[2] or f"Hub.{found[3]}"
        return addnodes.pending_xref("", code, refdomain="py", reftype="obj", reftarget=f"gpubaton.{name}")
    return code


def link_names(_app: Sphinx, document: nodes.document) -> None:
    for text in list(filter(is_prose, document.findall(nodes.Text))):
        if isinstance(text.parent, nodes.literal):
            text.parent.replace_self(as_code(text.astext()))
        elif len(pieces := C_NAME.split(text.astext())) > 1:
            text.parent.replace(text, [(as_code if at % 2 else nodes.Text)(each) for at, each in enumerate(pieces)])


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", link_names)
