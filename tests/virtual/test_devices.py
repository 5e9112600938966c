from dataclasses import replace

import numpy as np
import pytest
import torch

from calibration.virtual.bank import TrainingBank
from calibration.virtual.features import cache, pretrained
from calibration.virtual.methods.finetuned import Direct, FineTuned
from calibration.virtual.methods.registry import method_named, resolved
from calibration.virtual.settings import METHODS, SMALL_ENGLISH_ENCODER, PredictorSettings
from tests.virtual.banks import answered, vocabulary, vocabulary_bank

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


@pytest.fixture
def move_to(monkeypatch):
    """Carry on as a new process on that device would."""

    def forget():
        pretrained.frozen.cache_clear()
        cache._cache.clear()

    def move(device):
        monkeypatch.setattr(pretrained, "DEVICE", torch.device(device))
        forget()

    yield move
    forget()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_only_a_gpu_is_held_to_repeatable_kernels_and_only_meanwhile(device, monkeypatch):
    monkeypatch.setattr(pretrained, "DEVICE", torch.device(device))
    during = []

    @pretrained.deterministic()
    def fail():
        during.append(torch.are_deterministic_algorithms_enabled())
        raise MemoryError

    with pytest.raises(MemoryError):
        fail()
    assert during == [device == "cuda"]
    assert not torch.are_deterministic_algorithms_enabled()


@needs_gpu
@pytest.mark.parametrize("method", [FineTuned, Direct])
def test_one_seed_trains_one_model_on_a_gpu(method):
    items, parameters = vocabulary()
    # Attention's gradients are split among threads only in long sequences.
    long = [replace(each, passage=f"{each.keys[0]} and " * 150) for each in items]
    training = TrainingBank.from_responses(long, answered(parameters)).whole
    first, second = (
        method.train(training, PredictorSettings(encoder=SMALL_ENGLISH_ENCODER)).arrays() for _ in range(2)
    )
    assert [name for name in first if not np.array_equal(first[name], second[name])] == []


@needs_gpu
@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")], ids="-to-".join)
@pytest.mark.parametrize("name", METHODS)
def test_what_one_device_trains_predicts_alike_on_the_other(name, devices, move_to, tiny_solver):
    training, new = vocabulary_bank().whole, vocabulary(12, seed=1, prefix="n")[0]
    settings = resolved(
        PredictorSettings(method=name, encoder=SMALL_ENGLISH_ENCODER, solver=tiny_solver, language="en"), []
    )
    move_to(devices[0])
    examinee = method_named(name).train(training, settings)
    here = examinee.predict(new)
    move_to(devices[1])
    there = method_named(name).restore(examinee.arrays(), training, settings).predict(new)
    assert there.p_correct == pytest.approx(here.p_correct, abs=0.02)
    assert there.slope == pytest.approx(here.slope, abs=0.1)
