from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from calibration.irt import ItemParameters
from calibration.virtual import predictor as predictors
from calibration.virtual.bank import TrainingBank
from calibration.virtual.features.words import language_of, zipfs
from calibration.virtual.items import ItemText
from calibration.virtual.methods.gaussian import GaussianProcess
from calibration.virtual.methods.registry import resolved
from calibration.virtual.predictor import TrainedPredictor, train
from calibration.virtual.settings import (
    ENGLISH_ENCODER,
    ENGLISH_SOLVER,
    MULTILINGUAL_ENCODER,
    NO_MODEL,
    SMALL_ENGLISH_ENCODER,
    ModelUnavailable,
    PredictorSettings,
)
from itembank.errors import InputError
from tests.virtual.banks import SMALL, shuffled, vocabulary, vocabulary_bank

NEW, TRUTH = vocabulary(12, seed=1, prefix="n")


@pytest.fixture(scope="module")
def predictor():
    return train(vocabulary_bank(), resolved(SMALL, []), folds=4)[0]


def test_new_items_come_out_near_their_true_difficulty(predictor):
    table = predictor.predict(NEW)
    assert (table["basis"] == "text").mean() > 0.9
    assert np.abs(table["b"] - TRUTH.difficulty).median() < 0.5
    assert ((table["p_lower"] < table["p_correct"]) & (table["p_correct"] < table["p_upper"])).all()


def test_batches_change_nothing(predictor, monkeypatch):
    whole = predictor.predict(NEW)
    monkeypatch.setattr(predictors, "BATCH_ITEMS", 5)
    pd.testing.assert_frame_equal(predictor.predict(NEW), whole, atol=1e-4)


def test_it_is_stored_with_its_data_and_its_encoders_revision(predictor):
    restored = TrainedPredictor.from_bytes(predictor.to_bytes())
    pd.testing.assert_frame_equal(restored.predict(NEW), predictor.predict(NEW))
    assert restored.training.items == predictor.training.items
    assert len(restored.settings.encoder.partition("@")[2]) == 40
    assert restored.settings.context_encoder == restored.settings.encoder


@pytest.mark.parametrize(
    ("changes", "basis"),
    [
        ({"has_media": True}, "media"),
        ({"stem": "[IMAGE: a map] Which of these is the word that fits?"}, "media"),
        ({"stem": "Integrate x^2 + 3x from 0 to 2.", "keys": ("26/3",), "distractors": ("10", "7")}, "unfamiliar"),
    ],
)
def test_an_item_that_it_cannot_read_gets_the_banks_spread(predictor, changes, basis):
    usual, odd = predictor.predict([NEW[0], replace(NEW[0], **changes)]).itertuples()
    assert (usual.basis, odd.basis) == ("text", basis)
    assert "bank's own" in odd.note
    assert odd.difficulty == pytest.approx(predictor.training.difficulty.mean())
    assert np.mean((odd.p_lower <= predictor.training.p_correct) & (predictor.training.p_correct <= odd.p_upper)) >= 0.9


def test_a_predictor_no_better_than_the_mean_says_so():
    items, parameters = vocabulary()
    table = train(TrainingBank.from_parameters(shuffled(items), parameters), SMALL, folds=3)[0].predict(NEW)
    assert table["note"].str.contains("learned nothing").all()
    assert table["b"].to_numpy() == pytest.approx(parameters.difficulty.mean())


def test_a_bank_of_identical_parameters_is_no_error():
    items, parameters = vocabulary(20)
    bank = TrainingBank.from_parameters(items, ItemParameters.from_difficulties(parameters.items, 1.0, 0.5))
    table = train(bank, SMALL, folds=2)[0].predict(NEW)
    assert table[["a", "b"]].to_numpy() == pytest.approx(np.tile([1, 0.5], (len(NEW), 1)), abs=1e-3)


@pytest.mark.parametrize("method", ["auto", "qa"])
def test_methods_with_a_solver_are_stored_whole(method, tiny_encoder, tiny_solver):
    settings = PredictorSettings(method=method, encoder=tiny_encoder, solver=tiny_solver, language="en")
    trained = train(vocabulary_bank(24), settings, folds=2)[0]
    odd = replace(NEW[0], passage="long " * 5000, keys=("", "two"), distractors=tuple("abcdefghijklmnopqrstuvwx"))
    before, after = (
        each.examinee.predict([*NEW, odd]) for each in (trained, TrainedPredictor.from_bytes(trained.to_bytes()))
    )
    assert before.p_correct.std() > 0.01
    assert after.p_correct == pytest.approx(before.p_correct)


def test_a_fine_tuned_method_loads_no_model_but_its_encoder(tiny_encoder, tmp_path):
    absent = str(tmp_path / "absent")
    settings = PredictorSettings(
        method="direct", encoder=tiny_encoder, context_encoder=absent, solver=absent, language="en"
    )
    trained = train(vocabulary_bank(24), resolved(settings, []), folds=2)[0]
    assert trained.settings.context_encoder == ""
    known = trained.training.items[0]
    assert trained.most_similar([known], 1) == [[known.id]]


def test_models_of_the_wrong_kind_are_refused(tiny_encoder, tiny_solver):
    for encoder, solver in ((tiny_solver, tiny_solver), (tiny_encoder, tiny_encoder)):
        with pytest.raises(InputError, match="wrong kind of model"):
            train(vocabulary_bank(20), replace(SMALL, encoder=encoder, solver=solver))


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelUnavailable, match="could not be loaded"):
        train(vocabulary_bank(20), replace(SMALL, encoder=str(tmp_path)))


@pytest.mark.parametrize(
    ("stem", "language"),
    [
        ("Which of these is a mammal?", "en"),
        ("次のうち、哺乳類はどれですか。", "ja"),
        ("下列哪一种动物是哺乳动物？", "zh"),
        ("¿Cuál de estos animales es un mamífero?", "es"),
        ("Welches dieser Tiere ist ein Säugetier?", "de"),
        ("Какое из этих животных является млекопитающим?", "ru"),
        ("12 + 30 =", "en"),
    ],
)
def test_default_models_suit_the_language(stem, language):
    settings = PredictorSettings(language=language_of([ItemText(id="1", stem=stem, keys=("a",), distractors=("b",))]))
    assert settings.language == language
    models = (ENGLISH_ENCODER, ENGLISH_SOLVER) if language == "en" else (MULTILINGUAL_ENCODER, NO_MODEL)
    assert (settings.encoder_name(), settings.solver_name()) == models


def test_the_small_encoder_reads_in_context_unless_one_is_named():
    assert PredictorSettings(language="en").context_encoder_name() == SMALL_ENGLISH_ENCODER
    assert PredictorSettings(language="ja").context_encoder_name() == MULTILINGUAL_ENCODER
    assert PredictorSettings(language="en", encoder="own/folder").context_encoder_name() == "own/folder"


@pytest.mark.parametrize(
    ("language", "forms"), [("en", "steal steals stole stealing"), ("es", "comer comieron comemos")]
)
def test_a_words_forms_share_one_frequency_that_counts_them_all(language, forms):
    alone, together = np.array(zipfs(forms, language)), zipfs(forms, language, all_forms=True)
    assert len(set(together)) == 1
    assert together[0] >= np.log10((10**alone).sum())


def test_one_very_steep_item_does_not_rule_the_slopes():
    items, parameters = vocabulary()
    slopes = np.r_[60, parameters.slope[1:]]
    bank = TrainingBank.from_parameters(
        items, ItemParameters.from_difficulties(parameters.items, slopes, parameters.difficulty)
    )
    assert GaussianProcess.train(bank.whole, SMALL).predict(NEW).slope.mean() == pytest.approx(
        slopes[1:].mean(), abs=0.35
    )


def test_japanese_words_have_frequencies_without_spaces():
    school, rare = zipfs("学校憂鬱", "ja")
    assert school > 5 > 4.5 > rare > 2
