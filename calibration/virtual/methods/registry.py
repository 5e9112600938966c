"""Every method by name."""

from collections.abc import Sequence
from dataclasses import replace

from calibration.virtual.features.pretrained import pinned
from calibration.virtual.features.words import language_of
from calibration.virtual.items import Question
from calibration.virtual.methods.answering import Answering
from calibration.virtual.methods.finetuned import Direct, FineTuned
from calibration.virtual.methods.gaussian import Gaussian
from calibration.virtual.settings import NO_SOLVER, Settings

Method = type[Gaussian | FineTuned | Direct | Answering]

_NOT_GAUSSIAN: dict[str, Method] = {"finetuned": FineTuned, "direct": Direct, "qa": Answering}


def method_named(name: str) -> Method:
    return _NOT_GAUSSIAN.get(name, Gaussian)


def resolved(settings: Settings, questions: Sequence[Question]) -> Settings:
    """With the bank's language, and each model named down to its revision."""
    if settings.method == "baseline":
        return settings
    settings = replace(settings, language=settings.language or language_of(questions))
    context_encoder, solver = settings.context_encoder_name(), settings.solver_name()
    return replace(
        settings,
        encoder=pinned(settings.encoder_name()),
        context_encoder=context_encoder and pinned(context_encoder),
        solver=solver if solver == NO_SOLVER else pinned(solver),
    )
