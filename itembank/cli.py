"""The `itembank` command. Subcommands load on use, so that help and the file commands start at once."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import click

from itembank.errors import ItembankError

COMMANDS = {
    "drift": "raters.commands:drift",
    "calibrate": "calibration.commands:calibrate",
    "predict": "calibration.virtual.commands:predict",
    "evaluate": "calibration.virtual.commands:evaluate",
    "convert": "itembank.items.formats.commands:convert",
}
IMPORTS = {
    "ratings": "raters.commands:import_ratings",
}
EXPORTS = {
    "ratings": "raters.commands:export_ratings",
}


class LazyGroup(click.Group):
    def __init__(self, *args: Any, paths: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.paths = paths

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.paths, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(self.paths[cmd_name]) if cmd_name in self.paths else self.commands.get(cmd_name)


class Itembank(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ItembankError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)


@click.group(cls=Itembank, paths=COMMANDS, epilog="Django's own commands run too, such as `itembank createsuperuser`.")
@click.version_option(package_name="itembank")
def main() -> None:
    """A psychometric item bank."""


main.add_command(LazyGroup("import", paths=IMPORTS, help="Load a file into the database."))
main.add_command(LazyGroup("export", paths=EXPORTS, help="Write stored data to a file."))
