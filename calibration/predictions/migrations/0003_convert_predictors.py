"""Bring Gaussian-process predictors from before `contextual` into today's format, with the same predictions.

Stored files never change, so each gets a new file and its row is pointed at that. The old file stays for any backup or
worker that is still reading it. A file that is missing is passed over: once it is back, migrate `predictions` to 0002
and forward again.
"""

import hashlib
import json
from typing import Any

import numpy as np
import safetensors.numpy
from django.core.files.base import ContentFile
from django.db import migrations

GAUSSIAN = ("auto", "gaussian", "semantic", "surface")


def converted(data: bytes) -> bytes | None:
    """None where the file is already in today's format."""
    arrays = safetensors.numpy.load(data)
    if "examinee.steep" in arrays:
        return None
    # Slopes were learned as asinh(slope / 1).
    arrays["examinee.steep"] = np.array([1.0])
    # A feature that is constant over the training items gets no weight and no kernel.
    for part in ("key", "option"):
        constant = np.zeros_like(arrays[f"examinee.read.{part}_frequency"])
        arrays.setdefault(f"examinee.read.{part}_lemma_frequency", constant)
    description = json.loads(arrays["description"].tobytes())
    description["settings"].setdefault("context_encoder", "none")
    arrays["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    return safetensors.numpy.save(arrays)


def convert_predictors(apps: Any, schema_editor: Any) -> None:
    predictors = apps.get_model("predictions", "Predictor").objects
    for predictor in predictors.filter(method__in=GAUSSIAN).exclude(file="").only("method", "file"):
        storage = predictor.file.storage
        if not storage.exists(predictor.file.name):
            continue
        with storage.open(predictor.file.name, "rb") as file:
            data = converted(file.read())
        if data is not None:
            # Named by its content: an object store overwrites, and an interrupted run may have written it already.
            name = f"predictors/{predictor.method}-{hashlib.sha256(data).hexdigest()[:16]}.safetensors"
            predictors.filter(pk=predictor.pk).update(file=storage.save(name, ContentFile(data)))


class Migration(migrations.Migration):
    dependencies = [("predictions", "0002_context_encoder")]

    operations = [migrations.RunPython(convert_predictors, migrations.RunPython.noop)]
