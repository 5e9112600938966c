"""The solver against a plain checker and against trying every form."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.assembly import designs, simulated_bank
from calibration.irt import ItemParameters
from itembank.assembly.solver.diagnosis import NoFormError
from itembank.assembly.solver.solve import assemble
from itembank.assembly.solver.spec import Candidate, FormSpec, PretestSlots, SubjectCount, information
from itembank.errors import InputError


def birnbaum(item, theta):
    right = item.c + (1 - item.c) / (1 + math.exp(-item.a * (theta - item.b)))
    return item.a**2 * (1 - right) / right * ((right - item.c) / (1 - item.c)) ** 2


def meets(form, bank, design):
    ids = {item.id for item in form}
    scored = [item for item in form if not item.pretest]
    sizes = Counter(item.passage for item in bank if item.passage)
    taken = Counter(item.passage for item in form if item.passage)
    return (
        len(scored) == design.length
        and ids >= set(design.anchors)
        and not any(ids >= set(pair) for pair in design.enemies)
        and all(
            count.least <= sum(item.subject[: len(count.subject)] == count.subject for item in scored) <= count.most
            for count in design.subjects
        )
        and all(
            design.passage_items[0] <= number <= design.passage_items[1] if design.passage_items else number == sizes[p]
            for p, number in taken.items()
        )
        and all(
            sum(item.pretest and slots.lower <= item.b < slots.upper for item in form) == slots.count
            for slots in design.pretest
        )
        and all(
            abs(sum(birnbaum(item, theta) for item in scored) / wanted - 1) <= design.tolerance + 1e-6
            for theta, wanted in design.target
        )
    )


def test_information_matches_the_formula_and_the_calibration():
    theta = np.array([-30.0, -1.0, 0.3, 2.0])
    guessable, partial = Candidate("1", 1.7, 0.4, 0.2), Candidate("2", 0.8, 0.1, steps=(-1.0, 0.2, 1.1))
    found = information([guessable, partial, Candidate("3", pretest=True)], theta)
    assert found[0] == pytest.approx([birnbaum(guessable, each) for each in theta])
    assert found[1] == pytest.approx(
        ItemParameters.from_difficulties(["2"], 0.8, [partial.steps]).curves(theta).information[0]
    )
    assert not found[2].any()


@pytest.mark.parametrize("name", ["One form", "One form, 2 or 3 items a passage", "Four parallel forms"])
def test_forms_meet_the_design(name):
    bank, design = simulated_bank(1000, seed=1), designs(1000, seed=1)[name]
    forms = assemble(bank, design)
    assert len(forms) == design.forms
    assert all(meets(form, bank, design) for form in forms)
    uses = Counter(item.id for form in forms for item in form)
    assert {item_id for item_id, count in uses.items() if count > 1} <= set(design.anchors)
    for form in forms:
        runs = [passage for passage, _ in itertools.groupby(item.passage for item in form) if passage]
        assert len(runs) == len(set(runs))


def test_a_form_is_found_exactly_when_one_exists():
    outcomes = Counter()
    for seed in range(40):
        rng = np.random.default_rng(seed)
        bank = [
            Candidate(str(n), rng.uniform(0.6, 2), rng.normal(), subject=("AB"[n % 2],), passage="P" if n < 3 else None)
            for n in range(9)
        ]
        design = FormSpec(
            length=3,
            forms=1 + seed % 2,
            subjects=(SubjectCount(("A",), 1, 2),),
            target=((-1.0, 0.8), (1.0, 0.8)),
            tolerance=0.12,
            enemies=(("3", "4"), ("5", "8")),
            passage_items=(1, 2) if seed % 3 else None,
        )
        valid = [set(form) for form in itertools.combinations(bank, 3) if meets(form, bank, design)]
        exists = any(
            len(set().union(*each)) == 3 * design.forms for each in itertools.combinations(valid, design.forms)
        )
        outcomes[exists] += 1
        if exists:
            assert all(set(form) in valid for form in assemble(bank, design))
        else:
            with pytest.raises(NoFormError):
                assemble(bank, design)
    assert min(outcomes[True], outcomes[False]) >= 5


BANK = [
    *(Candidate(f"A{n}", 1.0, n - 2.0, subject=("Maths", "Algebra")) for n in range(4)),
    *(Candidate(f"R{n}", 1.0, 0.0, subject=("Reading",), passage=f"P{n // 3}") for n in range(6)),
    Candidate("new", b=0.5, pretest=True),
    Candidate("unknown", pretest=True),
]


@pytest.mark.parametrize(
    ("design", "named"),
    [
        (FormSpec(length=11), ["the length of 11 scored items (the bank has 10 ready)"]),
        (FormSpec(length=6, subjects=(SubjectCount(("Maths",), 5),)), ["at least 5 in Maths (the bank has 4 ready)"]),
        (
            FormSpec(length=4, anchors=("A0", "A1"), enemies=(("A0", "A1"),)),
            ["anchor item A0", "anchor item A1", "enemy"],
        ),
        (FormSpec(length=4, anchors=("new",)), ["the anchor item new, which is not in use"]),
        (FormSpec(length=5, subjects=(SubjectCount(("Maths",), 0, 0),)), ["length", "at most 0", "passage's items"]),
        (FormSpec(length=6, forms=2), ["length", "2 forms that share only their anchors"]),
        (FormSpec(length=3, target=((0.0, 0.7), (3.0, 9.0))), ["information within 10% of 9 at θ = 3"]),
        (
            FormSpec(length=0, pretest=(PretestSlots(1, upper=0),)),
            ["predicted difficulty below 0 (the bank has 0 ready)"],
        ),
    ],
)
def test_the_constraint_that_cannot_be_met_is_named(design, named):
    with pytest.raises(NoFormError) as raised:
        assemble(BANK, design)
    assert len(raised.value.constraints) == len(named)
    assert all(words in constraint for words, constraint in zip(named, raised.value.constraints, strict=True))


def test_an_empty_bank_is_named():
    with pytest.raises(NoFormError, match="the bank has 0 ready"):
        assemble([], FormSpec(length=1))


def test_pretest_items_stand_where_their_prediction_puts_them():
    design = FormSpec(length=4, subjects=(SubjectCount(("Maths",), 4),), pretest=(PretestSlots(1, 0, 1),))
    assert [item.id for item in assemble(BANK, design)[0]] == ["A0", "A1", "A2", "new", "A3"]
    [form] = assemble(BANK, FormSpec(length=0, pretest=(PretestSlots(2),)))
    assert {item.id for item in form} == {"new", "unknown"}


def test_an_anchor_brings_its_passage_to_every_form():
    forms = assemble(BANK, FormSpec(length=4, forms=2, anchors=("R0",)))
    assert all({"R0", "R1", "R2"} < {item.id for item in form} for form in forms)


def test_without_a_target_forms_are_precise_and_alike():
    bank = simulated_bank(300, seed=2)
    curves = np.array(
        [information(form, [-1, 0, 1]).sum(axis=0) for form in assemble(bank, FormSpec(length=20, forms=3))]
    )
    random_form = 20 * information([item for item in bank if not item.pretest], [-1, 0, 1]).mean(axis=0)
    assert (curves > 1.4 * random_form).all()
    assert np.abs(curves / curves.mean(axis=0) - 1).max() < 0.05


def test_parallel_forms_are_alike_where_the_target_says_nothing():
    forms = assemble(simulated_bank(300, seed=2), FormSpec(length=20, forms=2, target=((0.0, 6.0),)))
    first, second = (information(form, [-2, -1, 0, 1, 2]).sum(axis=0) for form in forms)
    assert first == pytest.approx(second, rel=0.1)


def test_running_out_of_time_is_not_called_impossible():
    with pytest.raises(InputError, match="though one may exist"):
        assemble(simulated_bank(5000, seed=1), replace(designs(5000, seed=1)["One form"], forms=10), seconds=0)
