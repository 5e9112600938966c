"""Ratings from a specification file for Linacre's FACETS, with its data inside it or beside it."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from itembank.errors import InputError
from itembank.tables import Source
from itembank.tables.columns import squash
from itembank.tables.numbers import NUMBER, is_missing
from itembank.tables.table import clean_id
from raters.analysis.rating_set import ANCHOR_FACETS, Anchor
from raters.files import roles
from raters.files.facets_data import RANGE, Companion, Line, data_lines, fields, numbered_lines, observations
from raters.files.options import ReadingOptions

# FACETS takes any abbreviation of a keyword.
KEYWORDS = ("facets", "labels", "data", "dvalues", "delements", "models", "missing", "ratingscale", "interrater",
            "positive", "negative", "entryorder", "entered", "umean")  # fmt: skip
FACET_ROLES = (roles.RATER, roles.EXAMINEE, roles.TASK, roles.CRITERION, roles.SLOT, roles.GROUP, roles.ATTEMPT)
OTHER_NAMES = {"slot": ("time", "date"), "examinee": ("child", "children", "subject", "people", "performer")}


@dataclass
class Facet:
    name: str
    anchored: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    ranges: list[range] = field(default_factory=list)


@dataclass
class Specification:
    """Each keyword's lines, those of its list included."""

    source: str
    lines: dict[str, list[Line]]

    def values(self, keyword: str) -> list[str]:
        return [value for _, line in self.lines.get(keyword, []) for value in fields(line) if value]

    def numbers(self, keyword: str) -> list[int]:
        return [int(value) for value in self.values(keyword) if re.fullmatch(r"\d{1,3}", value, re.ASCII)]

    def error(self, message: str, row: int | None = None) -> InputError:
        return InputError(message, source=self.source, row=row)


def is_specification(source: Source) -> bool:
    top = source.data[:100_000].replace(b"\0", b"").replace(b"\r", b"\n")
    return bool(re.search(rb"(?im)^\W{0,3} *fa[a-z ]{0,14}= *\d", top))


def read_specification(
    source: Source, options: ReadingOptions, companion: Companion | None
) -> tuple[pd.DataFrame, list[Anchor], list[str]]:
    specification = _parse(source)
    count = next(iter(specification.numbers("facets")), 2)
    order = specification.numbers("entryorder") or specification.numbers("entered") or list(range(1, count + 1))
    if sorted(set(order) - {0}) != sorted(filter(None, order)):
        raise specification.error("A facet is entered twice, as in paired comparisons, which are not ratings.")
    facets = _read_labels(specification, order)
    table = _read_data(specification, order, companion)
    table, notes = _apply_models(specification, table, order, options)
    assigned = _assign_roles(specification, facets, options)

    by_label = "L" in "".join(specification.values("delements")).upper()
    frame = pd.DataFrame({"score": table["score"], "attempt": 1, "column": "observation"})
    listed = np.ones(len(frame), dtype=bool)
    for role, number in assigned.items():
        elements = table[f"facet {number}"]
        names = _element_names(
            facets[number], elements.unique().tolist(), by_label=by_label, keep_number=role == "slot"
        )
        frame[role] = elements.map(names)
        listed &= frame[role].notna().to_numpy()
    if not listed.any():
        raise specification.error("No observation has all of its elements listed under Labels=.")
    if not listed.all():
        notes.append(f"Left out, as FACETS does, {(~listed).sum():,} observations of elements not under Labels=.")
    frame = frame[listed].assign(attempt=lambda rows: pd.factorize(rows["attempt"], sort=True)[0] + 1)
    labelled = {"examinee", "rater", "task", "criterion", "group", *assigned} - {"attempt"}
    frame = frame.assign(**{role: frame.get(role, "") for role in labelled}).astype(dict.fromkeys(labelled, "category"))

    notes.insert(0, "FACETS facets: " + ", ".join(f"{role} “{facets[n].name}”" for role, n in assigned.items()) + ".")
    if unused := [f"“{facet.name}”" for number, facet in facets.items() if number not in assigned.values()]:
        notes.append(f"Not used: {', '.join(unused)}.")
    return frame, _anchors(specification, facets, assigned), notes


def _parse(source: Source) -> Specification:
    lines: dict[str, list[Line]] = {}
    open_list = ""
    for number, line in numbered_lines(source.text().lstrip("\ufeff")):
        name, equals, value = line.partition("=")
        word = squash(re.sub(r"\(.*\)", "", name))
        keyword = next((key for key in KEYWORDS if word and (key.startswith(word) or word.startswith(key))), word)
        is_keyword = bool(equals) and line.lstrip()[0].isalpha()
        if line.startswith("%"):
            raise InputError("%include is not supported. Paste the file in.", source=source.name, row=number)
        if open_list in ("labels", "ratingscale") and is_keyword and lines[open_list][-1][1].strip(", \t") != "*":
            is_keyword = open_list == "labels" and word == "data"
        if is_keyword and open_list != "data":
            lines.setdefault(keyword, []).append((number, value.strip()))
            open_list = "" if keyword == "data" and value.strip(", \t") else keyword
            if keyword == "data" and not open_list:
                lines.setdefault("datafiles", []).append(lines["data"].pop())
        elif open_list:
            lines[open_list].append((number, line))
    return Specification(source.name, lines)


def _read_labels(specification: Specification, order: list[int]) -> dict[int, Facet]:
    facets = {number: Facet(f"facet {number}") for number in order if number}
    facet = None
    for row, line in specification.lines.get("labels", [])[1:]:
        first, label, value, *_ = *fields(line), "", ""
        if first == "*":
            facet = None
        elif facet is None:
            if not first.isdecimal():
                raise specification.error("Expected a facet's number and name.", row)
            facet = facets[int(first)] = Facet(label, anchored=value.upper() == "A")
        elif run := RANGE.fullmatch(first):
            facet.ranges.append(range(int(run[1]), int(run[2]) + 1))
        else:
            element = first.lstrip("0") or first
            facet.labels[element] = clean_id(label) or element
            if facet.anchored and NUMBER.fullmatch(value):
                facet.values[element] = float(value)
    return {number: facet for number, facet in facets.items() if number in order}


def _read_data(specification: Specification, order: list[int], companion: Companion | None) -> pd.DataFrame:
    constants = {}
    for row, line in specification.lines.get("dvalues", []):
        given = [value for value in fields(line) if value not in ("", "*")]
        if len(given) == 2 and given[0].isdecimal():
            constants[int(given[0]) - 1] = given[1]
        elif given:
            raise specification.error("Dvalues= that take an element from another's label are not supported.", row)
    blocks = [(specification.source, [line for line in specification.lines.get("data", []) if line[1].strip("*, \t")])]
    for row, files in specification.lines.get("datafiles", []):
        for name in (name.strip(' ",\t') for name in files.split("+")):
            if companion is None:
                raise specification.error(f"The data are in “{name}”. Paste them below Data= instead.", row)
            blocks.append((name, data_lines(companion(re.split(r"[\\/]", name)[-1]))))
    numbered = "L" not in "".join(specification.values("delements")).upper()
    rows = [
        (row, *elements, value, name)
        for name, lines in blocks
        for row, elements, value in observations(
            lines, facets=len(order), constants=constants, numbered=numbered, source=name
        )
    ]
    if not rows:
        raise specification.error("There are no observations under Data=.")
    names = [f"facet {number}" if number else f"skipped {position}" for position, number in enumerate(order)]
    table = pd.DataFrame(rows, columns=["row", *names, "text", "file"]).set_index("row")
    return table.assign(**{name: table[name].str.replace(r"^0+(?=\d+$)", "", regex=True) for name in names if numbered})


def _apply_models(
    specification: Specification, table: pd.DataFrame, order: list[int], options: ReadingOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Scores by the first model that matches each observation: `M` drops it, and `R5` drops values above 5."""
    missing = {*specification.values("missing"), *options.missing}
    highest = {"D": 1.0, "R": 9.0, "M": -1.0}
    recodes: dict[str, dict[str, float]] = {}
    scale = ""
    for _, line in specification.lines.get("ratingscale", []):
        first, second, _, recode, *_ = *fields(line), "", "", ""
        if first != "*" and not re.fullmatch(r"-?\d+", first):
            scale = first.upper()
            highest[scale] = _highest(second.upper(), highest) or 9.0
        elif recode:
            recodes.setdefault(scale, {}).update(dict.fromkeys(map(str.strip, recode.split("+")), float(first)))

    score = np.full(len(table), np.nan)
    unmatched = np.ones(len(table), dtype=bool)
    models = [(row, fields(line)) for row, line in specification.lines.get("models", []) if line.strip("*, \t")]
    for row, model in models or [(0, [*"?" * len(order), "R255"])]:
        kind = model[len(order)].upper() if len(model) > len(order) else ""
        if (top := _highest(kind, highest)) is None:
            raise specification.error("Only models that end in R, D, M or a rating scale's name are supported.", row)
        matches = unmatched.copy()
        for number, control in zip(order, model, strict=False):
            if number and (chosen := re.match(r"(\d+)(?:-(\d+))?", control)) and chosen[1] != "0":
                element = pd.to_numeric(table[f"facet {number}"], errors="coerce")
                matches &= element.between(int(chosen[1]), int(chosen[2] or chosen[1])).to_numpy()
        unmatched &= ~matches
        text = table["text"][matches]
        value = text.map(recodes.get(kind, {})).astype(float).fillna(pd.to_numeric(text, errors="coerce"))
        score[matches] = value.where(value.between(0, top) & ~text.isin(missing))
    dropped = int((np.isnan(score) & ~table["text"].map(is_missing).to_numpy(dtype=bool)).sum())
    if np.isnan(score).all():
        raise specification.error("No observation fits a line of Models=.")
    notes = [f"Left out {dropped:,} observations that Models= or Missing= treat as missing."] if dropped else []
    return table.assign(score=score).dropna(subset="score"), notes


def _highest(kind: str, named: dict[str, float]) -> float | None:
    if kind in named:
        return named[kind]
    match = re.fullmatch(r"R(\d*)K?", kind)
    return float(match[1] or 9) if match else None


def _assign_roles(specification: Specification, facets: dict[int, Facet], options: ReadingOptions) -> dict[str, int]:
    """By the user's choice, then `Inter-rater=`, then the facets' names; what is left is the examinees, then items."""
    assigned: dict[str, int] = {}

    def assign(role: str, numbers: list[int]) -> None:
        free = [number for number in numbers if number in facets and number not in assigned.values()]
        if free and role not in assigned:
            assigned[role] = free[0]

    for role_name, name in options.columns.items():
        chosen = [number for number, facet in facets.items() if squash(name) in (squash(facet.name), str(number))]
        if not chosen or role_name not in ["time", *(role.name for role in FACET_ROLES)]:
            raise specification.error(f"No facet “{name}” can be the {role_name}.")
        assign("slot" if role_name == "time" else role_name, chosen)
    assign("rater", specification.numbers("interrater"))
    for role in FACET_ROLES:
        for word in map(squash, (role.name, *role.aliases, *OTHER_NAMES.get(role.name, ()))):
            pattern = re.compile(rf"{word}(s|es)?(id)?")
            assign(role.name, [number for number, facet in facets.items() if pattern.fullmatch(squash(facet.name))])
    assign("examinee", specification.numbers("positive") or [1])
    for required in ("rater", "examinee"):
        if required not in assigned:
            names = ", ".join(facet.name for facet in facets.values())
            raise specification.error(f"Say which facet is the {required} (--column {required}=NAME): {names}.")
    ignored = set(map(squash, options.ignore))
    for spare in ("criterion", "task"):
        assign(spare, [number for number, facet in facets.items() if squash(facet.name) not in ignored])
    return assigned


def _element_names(facet: Facet, elements: list[str], *, by_label: bool, keep_number: bool) -> dict[str, str]:
    """Labels, with the element's number where two share a label. Elements that are not listed get no name."""
    if not (facet.labels or facet.ranges):
        return {element: element for element in elements}
    shared = {label for label, count in pd.Series(facet.labels).value_counts().items() if count > 1}
    names = {element: f"{label} ({element})" if label in shared else label for element, label in facet.labels.items()}
    if keep_number:
        names = {element: element for element in names}
    for element in elements:
        if by_label and element not in names:
            names[element] = clean_id(element)
        elif element.isdecimal() and any(int(element) in run for run in facet.ranges):
            names.setdefault(element, element)
    return names


def _anchors(specification: Specification, facets: dict[int, Facet], assigned: dict[str, int]) -> list[Anchor]:
    """In logits, signed so that examinees rise with the score and everything else falls."""
    positive = specification.numbers("positive") or [1]
    if negative := specification.numbers("negative"):
        positive = [number for number in facets if number not in negative]
    user = [float(value) for value in specification.values("umean") if NUMBER.fullmatch(value)]
    mean, unit = user[0] if user else 0.0, user[1] if len(user) > 1 and user[1] else 1.0
    anchors = []
    for role in ANCHOR_FACETS:
        if role in assigned:
            facet = facets[assigned[role]]
            sign = 1 if (assigned[role] in positive) == (role == "examinee") else -1
            names = _element_names(facet, [], by_label=False, keep_number=False)
            anchors += [Anchor(role, names[key], sign * (value - mean) / unit) for key, value in facet.values.items()]
    return anchors
