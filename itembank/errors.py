"""What services and readers raise. Pages, the API and commands each render these in one place."""


class ItembankError(Exception):
    """A refusal that the user can act on, with the place it concerns."""

    status = 400
    code = "invalid"

    def __init__(
        self, message: str, *, source: str | None = None, row: int | None = None, field: str | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.source = source
        self.row = row
        self.field = field

    def __str__(self) -> str:
        row = None if self.row is None else f"row {self.row}"
        place = ", ".join(filter(None, (self.source, row, self.field)))
        return f"{place}: {self.message}" if place else self.message


class InputError(ItembankError):
    """The input is malformed, ambiguous or past a limit."""


class Conflict(ItembankError):
    """The request is well formed but contradicts what is stored."""

    status = 409
    code = "conflict"


class NotAllowed(ItembankError):
    status = 403
    code = "permission_denied"


class TooLarge(InputError):
    status = 413
    code = "too_large"

    def __init__(self, most_bytes: int) -> None:
        super().__init__(f"The request is over {most_bytes >> 20} MB. Send it in parts.")
