"""A file of examinees and their groups."""

from itembank.delivery.files import roles
from itembank.tables import ColumnRole, Source, read_table

GROUP = ColumnRole("group", (*roles.GROUP.aliases, "school", "centre", "center", "class", "language", "gender"))


def read_groups(source: Source) -> tuple[dict[str, str], list[str]]:
    """Each examinee's group, and notes on the reading. A row with no group says nothing."""
    table = read_table(source, (roles.EXAMINEE, roles.ROW_NAME, GROUP))
    examinee = table.find(roles.EXAMINEE) or table.find(roles.ROW_NAME) or table.require(roles.EXAMINEE)
    others = [name for name in table.columns if name != examinee]
    group = others[0] if len(others) == 1 else table.require(GROUP)
    groups: dict[str, str] = {}
    for index, (code, name) in enumerate(
        zip(table.names(examinee).values(), table.groups(group).values(), strict=True)
    ):
        if name and groups.setdefault(code, name) != name:
            raise table.error(f"Examinee {code} is in another group in an earlier row.", index=index, column=group)
    return groups, [f"Ids are from the column “{examinee}”, and groups from “{group}”.", *table.notes]
