"""The workstation's commands. Each imports what is heavy when it runs, so that help appears at once."""

import typer

from appliance_training.cli import reproduce, simulate

app = typer.Typer(rich_markup_mode=None)
app.command()(simulate.simulate)
app.add_typer(reproduce.app, name="reproduce")
