"""Where an examinee's id is used, and so what erasing it would reach."""

import hashlib
from typing import NamedTuple

from itembank.delivery.models import Examinee
from itembank.errors import Conflict, InputError
from itembank.privacy.models import Erasure
from itembank.privacy.registry import ERASERS

SEVERAL = "All of these are erased together. Make sure that the id is the same person in each."


def find_examinee(code: str) -> Examinee:
    examinee = Examinee.objects.filter(code=code).first()
    if examinee is None:
        raise InputError(f"There is no examinee “{code}”.", field="code")
    if Erasure.objects.filter(examinee=examinee).exists():
        raise Conflict("This examinee has been erased already.", field="code")
    return examinee


class Reach(NamedTuple):
    examinee: Examinee
    places: dict[str, list[str]]  # by kind of place, a line for each
    scripts: int

    @property
    def caution(self) -> str:
        return SEVERAL if sum(map(len, self.places.values())) > 1 else ""

    @property
    def fingerprint(self) -> str:
        """A confirmation carries it, so that it erases only what was shown."""
        return hashlib.sha256(repr((self.examinee.pk, self.places)).encode()).hexdigest()

    def __str__(self) -> str:
        lines = [f"  {place} {line}" for place, lines in self.places.items() for line in lines]
        heading = f"Erasing “{self.examinee.code}” reaches{':' if lines else ' no assessment or sitting.'}"
        return "\n".join(filter(None, (heading, *lines, self.caution)))


def reach_of(examinee: Examinee) -> Reach:
    places = {place: lines for place in sorted(ERASERS) if (lines := ERASERS[place].describe(examinee))}
    return Reach(examinee, places, sum(eraser.count_scripts(examinee) for eraser in ERASERS.values()))
