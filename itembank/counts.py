"""Counts of what was stored, and counts in words."""

from dataclasses import dataclass


def counted(number: int, noun: str) -> str:
    """For a noun whose plural ends in s."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def were(number: int) -> str:
    return "was" if number == 1 else "were"


@dataclass(frozen=True)
class Stored:
    """What became of a batch's rows. `erased` counts those left out because their examinee was erased."""

    stored: int
    already_stored: int
    erased: int = 0

    def _asdict(self) -> dict[str, int]:
        """As the API answers, with `erased` only where there is something to say."""
        counts = {"stored": self.stored, "already_stored": self.already_stored}
        return counts | ({"erased": self.erased} if self.erased else {})

    def report(self, noun: str, detail: str = "") -> str:
        sentences = [f"Stored {counted(self.stored, noun)}{detail}."]
        if self.already_stored:
            sentences.append(f"{self.already_stored:,} {were(self.already_stored)} there already.")
        if self.erased:
            sentences.append(f"Left out {counted(self.erased, noun)} whose examinee has been erased.")
        return " ".join(sentences)
