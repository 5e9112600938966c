"""Time writing and reading a simulated bank in each format: python -m benchmarks.formats [--items N]."""

import argparse
import time

from itembank.items.formats.catalogue import FORMATS
from itembank.items.formats.files import read_file, write_file
from itembank.items.formats.item import ItemData
from itembank.items.types import SingleChoice
from itembank.tables import Source


def simulated_bank(size: int) -> list[ItemData]:
    """Four options each. Every fourth stem has markup."""
    return [
        ItemData(
            id=f"Q{number}",
            type=SingleChoice(),
            stem=f"Which of these is nearest to {number} times {'seven' if number % 4 else '<em>minus</em> seven'}?",
            options=tuple(f"About {number * factor}" for factor in (-7, 6, 7, 8)),
            key=(2 if number % 4 else 0,),
            subject=("Mathematics", f"Unit {number // 500}"),
            tags=("simulated",),
        )
        for number in range(size)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000)
    bank = simulated_bank(parser.parse_args().items)
    print("| Format | Write, CPU seconds | Read, CPU seconds |\n|---|---|---|")
    for target in FORMATS.values():
        start = time.process_time()
        data = write_file(bank, target).data
        written = time.process_time()
        assert len(read_file(Source(f"bank{target.suffix}", data)).items) == len(bank)
        print(f"| {target.label} | {written - start:.1f} | {time.process_time() - written:.1f} |", flush=True)


if __name__ == "__main__":
    main()
