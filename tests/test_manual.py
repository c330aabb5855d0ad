"""The manual and the help say what the product does."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import typer

from appliance.cli.main import door_commands
from appliance.config.file import STARTER, Config
from appliance_training.cli import app as workstation_app
from appliance_training.deep.training import FEWEST_PEOPLE
from support.sites import staged

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands_in(text):
    """The words after `appliance`, for each line that runs it."""
    for line in text.replace("\\\n", " ").splitlines():
        if found := re.match(r"(?:.*\| )?(?:sudo |\w+=\S+ )*appliance (.*)", line.strip()):
            yield shlex.split(re.split(r" [<>|] ", found[1])[0], comments=True)


def root_command():
    command = typer.main.get_command(door_commands())
    command.commands |= typer.main.get_command(workstation_app).commands
    return command


def all_commands(command):
    for inner in getattr(command, "commands", {}).values():
        yield inner
        yield from all_commands(inner)


def check_syntax(words):
    command = root_command()
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context(command.name, list(words))


@pytest.mark.parametrize("command", list(all_commands(root_command())), ids=lambda command: command.name)
def test_every_help_has_an_example_that_parses(command):
    (example,) = commands_in(command.help.partition("Example: ")[2])
    check_syntax(example)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_settings_and_links_are_valid(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    for block in blocks(page, "sh"):
        for words in commands_in(block):
            check_syntax(words)
    for block in blocks(page, "toml") if page.name != "datasets.md" else ():
        Config.model_validate(tomllib.loads(block.replace('"..."', f'"{"0123456789abcdef"[::-1] * 2}"')))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.is_file()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else ()
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_starter_config_shows_the_defaults():
    shown = re.sub(r"^# (\w+ = )", r"\1", STARTER.partition("# [mqtt]")[0], flags=re.M)
    assert Config.model_validate(tomllib.loads(shown)) == Config()


def follow(site, page, **environment):
    for words in commands_in(blocks(ROOT / "docs" / page, "sh")[0]):
        assert site(*words, stdin="four plain little words\n", **environment).returncode == 0, words


def test_the_door_pages_can_be_followed(site, orl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index in (1, 2, 3):
        shutil.copy(orl["s5"][index], f"ada{index}.jpg")
    staged(orl["s5"][4:], tmp_path / "visit")
    staged(orl["s6"][:2], tmp_path / "staff/Bo")
    for page in ("enrolment.md", "bundles.md"):
        follow(site, page)
    assert site.names() == ["Bo"]


def test_the_training_page_can_be_followed(builtin_site, data, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for person in sorted((data / "yale-b").iterdir())[:FEWEST_PEOPLE]:
        (folder := tmp_path / "yale-b" / person.name).mkdir(parents=True)
        for picture in sorted(person.iterdir())[::3]:  # A third of the lamps is enough, and is quicker.
            (folder / picture.name).symlink_to(picture)
    follow(builtin_site, "training.md", APPLIANCE_MODELS=models)
    assert builtin_site("models", "show").stdout.startswith("door")
