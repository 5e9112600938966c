"""Responses into and out of the database."""

import functools
from collections.abc import Callable
from typing import Any

import click

from itembank.options import column_option, day_first_option

Command = Callable[..., None]


def reading_options(command: Command) -> Command:
    """Options of every command that reads responses. They arrive as `read_responses` takes them."""

    @column_option
    @click.option("--omitted-code", multiple=True, metavar="VALUE", help="Seen but skipped; “blank” is the empty cell.")
    @click.option("--not-reached-code", multiple=True, metavar="VALUE", help="Not reached before time ran out.")
    @click.option("--not-shown-code", multiple=True, metavar="VALUE", help="Never shown, as blank, 9, 99 and -1 are.")
    @click.option(
        "--repeats",
        type=click.Choice(["refuse", "first", "last"]),
        default="refuse",
        show_default=True,
        help="Which counts when an examinee gave one item different responses.",
    )
    @day_first_option
    @functools.wraps(command)
    def with_codes(
        omitted_code: tuple[str, ...], not_reached_code: tuple[str, ...], not_shown_code: tuple[str, ...], **rest: Any
    ) -> None:
        from itembank.delivery.files import Codes

        command(codes=Codes(omitted_code, not_reached_code, not_shown_code), **rest)

    return with_codes
