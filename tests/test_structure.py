"""Rules of the code's shape that the import contracts cannot state."""

import ast
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import appliance.app
from appliance.app.catalogue import BY_ACTION, REQUESTS
from appliance.app.request import Request
from appliance.cli.cures import CURES as TERMINAL_CURES
from appliance.domain.actor import Actor, Permission
from appliance.domain.errors import ERROR_KINDS, Cure, Forbidden
from appliance.web.cures import CURES as CONSOLE_CURES
from appliance.web.cures import STATUS

ROOT = Path(__file__).parents[1]
DEVICE = ROOT / "device/appliance"
INTERFACES = ("cli", "web", "demo", "tools", "integrations")
MOST_FILES = 20


def nodes_in(*folders):
    for path in sorted(path for folder in folders for path in folder.rglob("*.py")):
        yield from ((path.relative_to(ROOT), node) for node in ast.walk(ast.parse(path.read_text())))


def test_the_table_holds_every_request_under_a_name_of_its_own():
    modules = [
        importlib.import_module(each.name) for each in pkgutil.walk_packages(appliance.app.__path__, "appliance.app.")
    ]
    classes = {each for module in modules for each in vars(module).values() if isinstance(each, type)}
    assert {each for each in classes if issubclass(each, Request) and not each.__abstractmethods__} == set(REQUESTS)
    assert len(BY_ACTION) == len(REQUESTS) and all(re.fullmatch(r"[a-z]+\.[a-z_]+", name) for name in BY_ACTION)


@pytest.mark.parametrize("kind", REQUESTS, ids=lambda kind: kind.action)
def test_each_request_is_refused_to_an_actor_without_its_permission(kind, builtin_site):
    assert isinstance(vars(kind)["permission"], Permission)
    actor = Actor(name="almost the owner", permissions=set(Permission) - {kind.permission})
    with builtin_site.client(actor) as client, pytest.raises(Forbidden, match=kind.action):
        client.send(kind.model_construct())


def test_no_interface_opens_the_store():
    used = [
        (path, node.attr)
        for path, node in nodes_in(*(DEVICE / each for each in INTERFACES))
        if isinstance(node, ast.Attribute)
    ]
    assert not [each for each in used if each[1] in ("store", "reading", "run_command", "run_order")]


def test_only_the_terminal_names_its_flags_in_errors():
    raised = [(path, ast.unparse(node)) for path, node in nodes_in(DEVICE) if isinstance(node, ast.Raise)]
    assert not [each for each in raised if "cli" not in each[0].parts and re.search(r"(?<!\w)--[a-z]", each[1])]


def test_each_interface_words_every_cure_and_kind():
    assert TERMINAL_CURES.keys() == CONSOLE_CURES.keys() == set(Cure) and STATUS.keys() == ERROR_KINDS.keys()
    assert not [words for words in CONSOLE_CURES.values() if "--" in words or "`" in words]


def test_no_package_is_too_large_to_survey():
    packages = [path.parent for top in ("device", "training") for path in (ROOT / top).rglob("__init__.py")]
    assert not [package for package in packages if len(list(package.glob("[!_]*.py"))) > MOST_FILES]


def test_every_public_class_says_what_it_is():
    classes = [(path, node) for path, node in nodes_in(DEVICE, ROOT / "training") if isinstance(node, ast.ClassDef)]
    silent = [(path, node.name) for path, node in classes if not (node.name.startswith("_") or ast.get_docstring(node))]
    assert not silent
