"""`itembank erase`."""

import click

from itembank.local.database import database


@click.command()
@click.argument("code", metavar="EXAMINEE")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@database()
def erase(code: str, yes: bool) -> None:
    """Erase an examinee's identity and scripts, keeping their ratings and responses under an alias."""
    from itembank.privacy.selectors import find_examinee, reach_of
    from itembank.privacy.services import erase_examinee
    from itembank.tables.table import clean_id

    reach = reach_of(find_examinee(clean_id(code)))
    click.echo(str(reach))
    if not yes:
        click.confirm("This cannot be undone. Erase the examinee?", abort=True)
    click.echo(erase_examinee(code=reach.examinee.code, user=None, seen=reach.fingerprint).report())
