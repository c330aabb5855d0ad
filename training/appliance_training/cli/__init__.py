"""The workstation's commands. Each imports what is heavy when it runs, so that help appears at once."""

import typer

from appliance_training.cli import export, reproduce, simulate, train

app = typer.Typer(rich_markup_mode=None)
app.command()(simulate.simulate)
app.add_typer(train.app, name="train")
app.command()(export.export)
app.command()(export.evaluate)
app.add_typer(reproduce.app, name="reproduce")
