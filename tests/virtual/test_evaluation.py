from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.virtual.bank import TrainingBank
from calibration.virtual.evaluation import assign_folds, cross_validate
from calibration.virtual.features.near_copies import copy_groups, near_copies
from calibration.virtual.items import ItemText
from calibration.virtual.methods.kernels import stated_kernels
from calibration.virtual.settings import BankTooSmall
from itembank.errors import InputError
from tests.virtual.banks import SMALL, answered, shuffled, vocabulary, vocabulary_bank


@pytest.fixture(scope="module")
def held_out():
    return cross_validate(vocabulary_bank(), SMALL, folds=4)


def test_it_learns_that_rare_words_are_hard(held_out):
    accuracy = held_out.accuracy()
    assert accuracy.learned
    assert accuracy.r_difficulty > 0.8
    assert 0.8 <= accuracy.coverage <= 0.98


def test_accuracy_is_what_the_table_shows(held_out):
    table, accuracy = held_out.table(), held_out.accuracy()
    predicted, measured = (np.log((1 - table[name]) / table[name]) for name in ("p_correct", "measured_p_correct"))
    assert accuracy.r_difficulty == pytest.approx(predicted.corr(measured))
    assert accuracy.rmse_difficulty == pytest.approx(((predicted - measured) ** 2).mean() ** 0.5)
    assert accuracy.coverage == table["measured_p_correct"].between(table["p_lower"], table["p_upper"]).mean()
    by_split = [rows["b"].corr(rows["measured_b"]) for _, rows in table.groupby("fold")]
    assert accuracy.paper_r_b == pytest.approx(np.mean(by_split))


def test_a_folds_own_responses_change_nothing_in_its_predictions(held_out):
    bank = vocabulary_bank()
    responses, in_fold = bank.evidence, held_out.fold == 0
    flipped = np.where(in_fold[responses.item], 1 - responses.score, responses.score).astype(np.int8)
    again = cross_validate(TrainingBank.from_responses(bank.items, replace(responses, score=flipped)), SMALL, folds=4)
    before, after = (each.table()[["item_id", "a", "b", "p_lower", "p_upper"]] for each in (held_out, again))
    pd.testing.assert_frame_equal(before[in_fold], after[in_fold])
    assert not np.allclose(before["b"][~in_fold], after["b"][~in_fold], atol=0.1)


def test_shuffled_texts_teach_nothing():
    items, parameters = vocabulary()
    bank = TrainingBank.from_responses(shuffled(items), answered(parameters))
    accuracy = cross_validate(bank, SMALL, folds=4).accuracy()
    assert abs(accuracy.r_difficulty) < 0.35
    assert not accuracy.learned


def test_a_predictor_of_noise_passes_for_one_that_has_learned_in_about_one_bank_in_a_hundred(held_out):
    random, accuracy, passed = np.random.default_rng(0), held_out.accuracy(), []
    vectors = random.normal(size=(200, 300))
    weights = vectors @ vectors.T * (1 - np.eye(200))
    for noise in random.normal(size=(2000, 200)):
        passed.append(replace(accuracy, items=200, r_difficulty=np.corrcoef(weights @ noise, noise)[0, 1]).learned)
    assert 0.002 < np.mean(passed) < 0.02


def test_stated_facts_are_learned_unless_withheld():
    items, parameters = vocabulary()
    graded = [
        replace(item, stated={"grade": "8" if b > 0 else "4"})
        for item, b in zip(shuffled(items), parameters.difficulty, strict=True)
    ]
    bank = TrainingBank.from_parameters(graded, parameters)

    def r(**changes):
        return cross_validate(bank, replace(SMALL, **changes), folds=3).accuracy().r_difficulty

    assert min(r(), r(method="baseline")) > 0.7 > 0.35 > r(text_only=True)


def test_items_that_state_no_subject_are_not_thereby_alike():
    kernel = stated_kernels([{}, {"subject": "maths"}], [{"subject": "maths"}, {"subject": "art"}, {}])
    assert kernel["stated:subject"].tolist() == [[0, 0, 0], [1, 0, 0]]


def test_one_more_word_in_a_short_stem_is_still_a_near_copy():
    items = [replace(each, stem=f"Which is closest to “{each.keys[0][:5]}”?") for each in vocabulary(30)[0]]
    copy = replace(items[0], stem=items[0].stem.replace("Which", "Which word"))
    assert np.flatnonzero(near_copies([copy, *items])[0]).tolist() == [0, 1]


def text_item(stem, key="True", others=("False",), **more):
    return ItemText(id=stem, stem=stem, keys=(key,), distractors=others, **more)


def test_items_that_give_each_other_away_are_grouped():
    light = "Light travels faster through a vacuum than it does through water or glass"
    items = [
        text_item(light),
        text_item(f"{light.lower()} too."),
        text_item(light, "False", ("True",)),
        text_item("Who speaks first?", passage_id="p"),
        text_item("Where is the story set?", passage_id="p"),
        text_item("Iron rusts", family="7"),
        text_item("Steel corrodes in wet air", family="7"),
        text_item("Which is correct?", "Bats are mammals", ("Bats lay eggs",)),
        text_item("Which is correct?", "Seven is prime", ("Nine is prime",)),
    ]
    assert copy_groups(items).tolist() == [0, 0, 0, 1, 1, 2, 2, 3, 4]


def test_a_shared_instruction_does_not_make_copies():
    instruction = "Read the statement below and decide whether it is true or false. "
    items = [text_item(instruction + " ".join(each.options)) for each in vocabulary()[0]]
    assert len(set(copy_groups(items))) == len(items)


@given(st.lists(st.integers(1, 6), min_size=9, max_size=40), st.integers(2, 10), st.integers(0, 9))
def test_folds_keep_groups_whole_and_are_even(sizes, folds, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    fold = assign_folds(groups, folds, seed)
    assert all(len(set(fold[groups == group])) == 1 for group in range(len(sizes)))
    assert np.bincount(fold).min() > 0
    assert np.ptp(np.bincount(fold)) <= max(sizes)


def test_a_bank_on_one_passage_cannot_be_held_out():
    with pytest.raises(InputError, match="share a passage"):
        assign_folds(np.zeros(30, int), 10, 0)


def test_items_with_few_responses_do_not_count():
    items, parameters = vocabulary(24)
    responses = answered(parameters, people=30)
    with pytest.raises(BankTooSmall, match="has 17, so it needs 3 more"):
        TrainingBank.from_responses(items, responses.where((responses.item < 17) | (responses.examinee < 19)))
