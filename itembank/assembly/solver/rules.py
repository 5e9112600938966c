"""A specification as linear constraints on one form, each with a name that a person can read.

A form's variables are one 0/1 for each item, then one for each set of items that share a passage.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from itembank.assembly.solver.spec import Candidate, Floats, FormSpec, PretestSlots, SubjectCount

Row = tuple[dict[int, float], float, float]  # weights by variable, lower bound, upper bound


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    matrix: Any  # sparse, (rows, a form's variables)
    lower: Floats
    upper: Floats


class Pool:
    def __init__(self, items: Sequence[Candidate], spec: FormSpec) -> None:
        self.spec = spec
        self.items = [item for item in items if not item.pretest or any(slots.takes(item.b) for slots in spec.pretest)]
        self.position = {item.id: position for position, item in enumerate(self.items)}
        self.scored = [position for position, item in enumerate(self.items) if not item.pretest]
        sets = defaultdict(list)
        for position, item in enumerate(self.items):
            if item.passage is not None:
                sets[item.passage, item.pretest].append(position)
        self.sets = list(sets.values())
        self.width = len(self.items) + len(self.sets)

    def uses(self) -> Floats:
        """How many forms may hold each item: all for an anchor and what must come with it, else one."""
        shared = {self.position[anchor] for anchor in self.spec.anchors}
        if self.spec.passage_items is None:
            shared.update(*(members for members in self.sets if shared.intersection(members)))
        uses = np.ones(len(self.items))
        uses[list(shared)] = self.spec.forms
        return uses

    def rules(self) -> list[Rule]:
        spec = self.spec
        named: list[tuple[str, Iterable[Row]]] = [
            (
                f"the length of {spec.length} scored items ({_supply(len(self.scored))})",
                [_count(self.scored, spec.length, spec.length)],
            ),
            *(rule for count in spec.subjects for rule in self._subject_rules(count)),
            *(self._pretest_rule(slots) for slots in spec.pretest),
            *((f"the anchor item {anchor}", [_count([self.position[anchor]], 1, 1)]) for anchor in spec.anchors),
            ("keeping enemy items apart", self._enemy_rows()),
            (_passage_name(spec.passage_items), self._passage_rows()),
        ]
        return [self._rule(name, listed) for name, rows in named if (listed := list(rows))]

    def _subject_rules(self, count: SubjectCount) -> Iterator[tuple[str, list[Row]]]:
        depth, path = len(count.subject), " / ".join(count.subject)
        members = [each for each in self.scored if self.items[each].subject[:depth] == count.subject]
        if count.least:
            yield f"at least {count.least} in {path} ({_supply(len(members))})", [_count(members, count.least)]
        if count.most is not None:
            yield f"at most {count.most} in {path}", [_count(members, 0, count.most)]

    def _pretest_rule(self, slots: PretestSlots) -> tuple[str, list[Row]]:
        members = [each for each, item in enumerate(self.items) if item.pretest and slots.takes(item.b)]
        ends = [f"from {slots.lower:g}"] * math.isfinite(slots.lower)
        ends += [f"below {slots.upper:g}"] * math.isfinite(slots.upper)
        band = f" with a predicted difficulty {' to '.join(ends)}" if ends else ""
        name = f"{slots.count} pre-test slot{'s' * (slots.count != 1)}{band} ({_supply(len(members))})"
        return name, [_count(members, slots.count, slots.count)]

    def _enemy_rows(self) -> Iterator[Row]:
        for pair in self.spec.enemies:
            if all(each in self.position for each in pair) and len(set(pair)) == 2:
                yield _count([self.position[each] for each in pair], 0, 1)

    def _passage_rows(self) -> Iterator[Row]:
        for in_use, members in enumerate(self.sets, start=len(self.items)):
            if self.spec.passage_items is None:
                yield from (({member: 1.0, in_use: -1.0}, 0, 0) for member in members)
                continue
            least, most = self.spec.passage_items
            least = 1 if self.items[members[0]].pretest else least
            yield {**dict.fromkeys(members, 1), in_use: -least}, 0, math.inf
            yield {**dict.fromkeys(members, 1), in_use: -most}, -math.inf, 0
            # Implied by the row above, but without these the relaxation takes a sliver of every passage.
            yield from (({member: 1.0, in_use: -1.0}, -math.inf, 0) for member in members)

    def _rule(self, name: str, rows: list[Row]) -> Rule:
        weights, lower, upper = zip(*rows, strict=True)
        starts = np.cumsum([0, *map(len, weights)])
        columns = np.array([column for row in weights for column in row], dtype=np.intp)
        values = np.array([value for row in weights for value in row.values()], dtype=float)
        matrix = sparse.csr_array((values, columns, starts), shape=(len(rows), self.width))
        return Rule(name, matrix, np.array(lower, dtype=float), np.array(upper, dtype=float))


def _count(members: Iterable[int], least: float, most: float = math.inf) -> Row:
    return dict.fromkeys(members, 1), least, most


def _supply(count: int) -> str:
    return f"the bank has {count:,} ready"


def _passage_name(passage_items: tuple[int, int] | None) -> str:
    if passage_items is None:
        return "keeping all of a passage's items together"
    return "from {} to {} items for each passage".format(*passage_items)
