"""The site that `make docs` builds.

Its sources begin at the repository's root, so that links to the README and the examples work as
they do on a git host. The pages hold no directives: the sidebar is made from the lists of links in
the index, and the command reference is appended to its page.
"""

import functools
import inspect
import re
import sys
from unittest.mock import MagicMock

import typer
from sphinx.util.inspect import stringify_signature
from typer.cli import get_docs_for_click

from ferbl_env.provenance import VERSION
from ferbl_experiments.cli.commands import app

project, release, html_title = "Ferbl", VERSION, f"Ferbl {VERSION}"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build", "node_modules", "runs", "tests"]  # these are not even walked

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3
smartquotes_action = "D"  # dashes only, since docstrings quote values as Python does

default_role = "py:obj"
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give shapes, which say more than the types do
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["site/manual.css"]
html_css_files = ["manual.css"]
html_extra_path = ["site/index.html"]
html_copy_source = html_show_copyright = False

# The adapters for these libraries are documented without installing them.
autodoc_mock_imports = ["sb3_contrib", "stable_baselines3", "open_spiel"]
sys.modules["pyspiel"] = MagicMock(Game=object, State=object)  # its constants must be numbers


def sidebar(page):
    """Return a hidden table of contents for each section that lists pages."""
    trees = []
    for section in page.split("\n## "):
        if links := re.findall(r"^- \[(.*?)\]\((.*?\.(?:md|rst))\)", section, re.MULTILINE):
            caption = [] if section.startswith("#") else [f":caption: {section.splitlines()[0]}"]
            entries = [f"{title.strip('`')} <{path}>" for title, path in links]
            trees += ["", "```{toctree}", ":hidden:", *caption, "", *entries, "```"]
    return "\n".join(trees)


def commands():
    """Return Typer's own description of every command."""
    group = typer.main.get_command(app)
    sections = [
        get_docs_for_click(obj=command, ctx=typer.Context(command), indent=1, call_prefix="ferbl")
        for command in group.commands.values()
    ]
    text = re.sub(r"\* `--help`.*\n", "", "".join(sections))
    text = re.sub(r"\[default: \((.*)\)\]", r"[default: \1]", text)
    return "\n" + re.sub(r"`[^`\n]+`|(--[a-z-]+)", lambda m: f"`{m[1]}`" if m[1] else m[0], text)


def complete_page(_, name, source):
    if name in ("docs/index", "docs/reference"):
        source[0] += sidebar(source[0])
    elif name == "docs/commands":
        source[0] += commands()


def skip_tuple_fields(_, kind, name, member, skip, options):
    """Leave out "Alias for field number 0", since the class's docstring explains its fields."""
    return skip or type(member).__name__ == "_tuplegetter"


def constructor(_, kind, name, item, options, signature, result):
    """Take a class's signature from `__init__`, where `__new__` or a mocked base would hide it."""
    if kind != "class" or issubclass(item, tuple | Exception):
        return None
    own = inspect.signature(functools.partial(item.__init__, None))
    if getattr(item, "_is_protocol", False) or any(each[0] == "_" for each in own.parameters):
        return "", None  # users do not build it
    return stringify_signature(own, show_annotation=False, show_return_annotation=False), None


def link_between_packages(sphinx, environment, node, content):
    """Let a docstring name a class of another package without its module."""
    target, domain = node["reftarget"], environment.domains["py"]
    if node.get("refdomain") != "py" or not target[:1].isupper():
        return None
    node["refspecific"] = True
    return domain.resolve_xref(
        environment, node["refdoc"], sphinx.builder, "obj", target, node, content
    )


def setup(sphinx):
    sphinx.connect("source-read", complete_page)
    sphinx.connect("autodoc-skip-member", skip_tuple_fields)
    sphinx.connect("autodoc-process-signature", constructor)
    sphinx.connect("missing-reference", link_between_packages)
