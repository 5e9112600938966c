"""`itembank convert`."""

from collections.abc import Iterable
from pathlib import Path

import click

from itembank.errors import InputError
from itembank.items.formats.catalogue import FORMATS, LABELS, target_format
from itembank.items.formats.problems import Problem, summarise
from itembank.options import input_file

target_argument = click.argument("target", type=click.Path(dir_okay=False, writable=True, path_type=Path))
to_option = click.option("--to", metavar="FORMAT", help=f"{', '.join(FORMATS)}. Default: by TARGET's ending.")


@click.command()
@click.argument("source", type=input_file)
@target_argument
@to_option
def convert(source: Path, target: Path, to: str | None) -> None:
    """Convert items from any format to any other."""
    from itembank.items.formats.files import read_file, write_file
    from itembank.items.formats.package import files_in
    from itembank.tables import Source

    wanted = target_format(target.name, to)
    if target.exists() and target.samefile(source):
        raise InputError("The target is the source. Choose another name.", source=target.name)
    reading = read_file(Source.open(source), files_in(source.parent))
    reading.raise_errors()
    written = write_file(reading.items, wanted, filename=target.name)
    save(target, written.data)
    click.echo(f"Read {items_count(len(reading.items))} from {source.name} ({LABELS[reading.format]}).")
    echo_problems([*reading.problems, *written.problems])
    click.echo(f"Wrote {items_count(len(written.items))} to {target.name} ({wanted.label}).")


def save(target: Path, data: bytes) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
    except OSError as error:
        raise InputError(f"{error.strerror}.", source=str(target)) from error


def echo_problems(problems: Iterable[Problem]) -> None:
    for problem in summarise(problems):
        click.echo(problem)


def items_count(count: int) -> str:
    return f"{count:,} item{'' if count == 1 else 's'}"
