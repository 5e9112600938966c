"""Filters for lists, the API and exports, and counts of where the bank is thin."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import django_filters as filters
from django.contrib.postgres.search import SearchQueryField
from django.db.models import BooleanField, Count, Exists, F, Func, IntegerField, OuterRef, QuerySet, Value
from django.db.models.functions import Cast

from itembank.accounts.models import User
from itembank.items.models import Item, SearchEntry, Status, Subject
from itembank.items.models.catalogue import SEPARATOR
from itembank.items.models.version import TYPE_LABELS
from itembank.items.search import search_query

ANY_FLAG = "any"
_EDGES = (-2, -1, 0, 1, 2)
BANDS = list(pairwise((None, *_EDGES, None)))
FEW = 3


class _Matches(Func):
    template, arg_joiner, output_field = "(%(expressions)s)", " @@ ", BooleanField()


def search(items: QuerySet[Item], text: str) -> QuerySet[Item]:
    if not (query := search_query(text)):
        return items.none() if text.strip() else items
    return items.filter(pk__in=SearchEntry.objects.filter(_Matches(F("words"), Cast(Value(query), SearchQueryField()))))


class ItemFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter(label="Search", method="by_text", max_length=300)
    status = filters.ChoiceFilter(choices=Status.choices, empty_label="Any")
    subject = filters.ModelChoiceFilter(
        queryset=Subject.objects.all(), to_field_name="path", method="by_subject", empty_label="Any"
    )
    author = filters.ModelChoiceFilter(
        queryset=User.objects.filter(Exists(Item.objects.filter(author=OuterRef("pk")))).order_by("username"),
        to_field_name="username",
        empty_label="Anyone",
    )
    type = filters.ChoiceFilter("current__type", label="Type", choices=list(TYPE_LABELS.items()), empty_label="Any")
    tag = filters.CharFilter(label="Tag", method="by_tag")
    flag = filters.CharFilter(label="Flag", method="by_flag", help_text=f"A flag's name, or “{ANY_FLAG}”.")
    difficulty_from = filters.NumberFilter("difficulty", "gte", label="Difficulty from")
    difficulty_below = filters.NumberFilter("difficulty", "lt", label="Difficulty below")

    def by_text(self, items: QuerySet[Item], _: str, text: str) -> QuerySet[Item]:
        return search(items, text)

    def by_subject(self, items: QuerySet[Item], _: str, subject: Subject) -> QuerySet[Item]:
        return items.filter(subject__in=list(subject.subtree().values_list("pk", flat=True)))

    def by_tag(self, items: QuerySet[Item], _: str, tag: str) -> QuerySet[Item]:
        return items.filter(tags__contains=[tag])

    def by_flag(self, items: QuerySet[Item], _: str, flag: str) -> QuerySet[Item]:
        flagged = items.exclude(flags=[])
        return flagged if flag == ANY_FLAG else flagged.filter(flags__contains=[flag])


def flags_in(items: QuerySet[Item]) -> list[str]:
    combinations = items.exclude(flags=[]).values_list("flags", flat=True).distinct()
    return sorted({flag for flags in combinations for flag in flags})


@dataclass(frozen=True)
class Coverage:
    """One subject's items, with those of the subjects below it."""

    path: str
    counts: list[int]  # one for each of BANDS
    unmeasured: int

    @property
    def name(self) -> str:
        return self.path.rpartition(SEPARATOR)[2]

    @property
    def depth(self) -> int:
        return self.path.count(SEPARATOR)

    @property
    def total(self) -> int:
        return sum(self.counts) + self.unmeasured


def coverage(items: QuerySet[Item]) -> list[Coverage]:
    """A row for every subject, even an empty one; then one with an empty path for items that have no subject."""
    band = Func(
        "difficulty", Value([float(edge) for edge in _EDGES]), function="width_bucket", output_field=IntegerField()
    )
    paths = dict(Subject.objects.values_list("pk", "path"))
    counts: dict[str, Counter[Any]] = defaultdict(Counter, {path: Counter() for path in paths.values()})
    for subject, position, count in items.annotate(band=band).values_list("subject", "band").annotate(Count("pk")):
        names = paths.get(subject, "").split(SEPARATOR)
        for depth in range(len(names)):
            counts[SEPARATOR.join(names[: depth + 1])][position] += count
    return [
        Coverage(path, [counts[path][position] for position in range(len(BANDS))], counts[path][None])
        for path in sorted(counts, key=lambda path: (not path, path.split(SEPARATOR)))
    ]
