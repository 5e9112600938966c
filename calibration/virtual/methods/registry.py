"""Every method by name."""

from collections.abc import Sequence
from dataclasses import replace

from calibration.virtual.features.pretrained import with_revision
from calibration.virtual.features.words import language_of
from calibration.virtual.items import ItemText
from calibration.virtual.methods.answering import QuestionAnswering
from calibration.virtual.methods.finetuned import Direct, FineTuned
from calibration.virtual.methods.gaussian import GaussianProcess
from calibration.virtual.settings import NO_MODEL, PredictorSettings

Method = type[GaussianProcess | FineTuned | Direct | QuestionAnswering]

_NOT_GAUSSIAN: dict[str, Method] = {"finetuned": FineTuned, "direct": Direct, "qa": QuestionAnswering}


def method_named(name: str) -> Method:
    return _NOT_GAUSSIAN.get(name, GaussianProcess)


def resolved(settings: PredictorSettings, items: Sequence[ItemText]) -> PredictorSettings:
    """With the bank's language, and each model named down to its revision."""
    if settings.method == "baseline":
        return settings
    settings = replace(settings, language=settings.language or language_of(items))
    context_encoder, solver = settings.context_encoder_name(), settings.solver_name()
    return replace(
        settings,
        encoder=with_revision(settings.encoder_name()),
        context_encoder=context_encoder and with_revision(context_encoder),
        solver=solver if solver == NO_MODEL else with_revision(solver),
    )
