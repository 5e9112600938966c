"""`itembank import items` and `itembank export items`."""

from pathlib import Path

import click

from itembank.errors import InputError
from itembank.items.formats.catalogue import target_format
from itembank.items.formats.commands import echo_problems, items_count, save, target_argument, to_option
from itembank.local.database import database
from itembank.options import input_file


@click.command("items")
@click.argument("file", type=input_file)
@click.option("--preview", is_flag=True, help="Say what would happen, and store nothing.")
@click.option(
    "--status",
    type=click.Choice(["draft", "submitted", "approved", "pretest", "operational"]),
    default="draft",
    show_default=True,
    help="An item with no key stays a draft.",
)
@click.option(
    "--on-clash",
    type=click.Choice(["stop", "update", "keep-both"]),
    help="For an id that an item with other content has. Default: keep-both for QTI, else stop.",
)
@click.option("--author", metavar="USERNAME", help="Import as this user, with their permissions.")
@database()
def import_items(file: Path, preview: bool, status: str, on_clash: str | None, author: str | None) -> None:
    """Load items from CSV, XLSX, QTI, Moodle XML, GIFT or Aiken."""
    from itembank.accounts.models import User
    from itembank.items.exchange import imports
    from itembank.items.exchange.clashes import OnClash
    from itembank.items.formats.package import files_in
    from itembank.tables import Source

    user = User.objects.filter(username=author).first() if author else None
    if author and user is None:
        raise InputError(f"There is no user {author}.")
    source, beside, choice = Source.open(file), files_in(file.parent), OnClash(on_clash) if on_clash else None
    found = None
    if preview:
        found = imports.preview_import(source=source, user=user, on_clash=choice, find_file=beside)
        problems, (created, changed, unchanged) = found.problems, found.counts.values()
    else:
        done = imports.import_items(source=source, user=user, status=status, on_clash=choice, find_file=beside)
        problems, created, changed, unchanged = done.problem_list, done.created, done.changed, done.unchanged
    echo_problems(problems)
    lead = "Nothing was stored. The file has " if preview else ""
    click.echo(f"{lead}{items_count(created)} new, {changed:,} updated, {unchanged:,} already in the bank.")
    if found and found.has_errors:
        raise InputError("It cannot be imported until the errors are mended.", source=file.name)


@click.command("items")
@target_argument
@to_option
@click.option("--status", help="Only items with this status, such as operational.")
@click.option("--subject", help="Only this subject and those below it, such as 'Maths / Algebra'.")
@click.option("--tag", help="Only items with this tag.")
@click.option("--search", "q", help="Only items with these words.")
@database()
def export_items(target: Path, to: str | None, **filters: str | None) -> None:
    """Write the current version of each item, with its key."""
    from itembank.items.exchange import exports

    wanted = target_format(target.name, to)
    given = {name: value for name, value in filters.items() if value}
    exported = exports.export_items(filters=given, target=wanted, user=None, filename=target.name)
    save(target, exported.data)
    echo_problems(exported.record.problem_list)
    click.echo(f"Wrote {items_count(exported.record.count)} to {target.name} ({wanted.label}).")
