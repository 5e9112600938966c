"""Loading pretrained models, and where and in what precision they run."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModel, AutoTokenizer
from transformers.utils.hub import cached_file

from calibration.virtual.settings import ModelUnavailable
from itembank.errors import InputError

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
BATCH_TOKENS = 2048

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load(name: str, kind: Any) -> tuple[Any, Any]:
    """The tokenizer and model for a folder, a hub name or `name@revision`."""
    source, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, revision=revision or None, truncation_side="left")
        model = kind.from_pretrained(source, revision=revision or None, dtype=torch.float32)
    except (OSError, ValueError) as error:
        raise ModelUnavailable(source) from error
    unfit = model.config.is_encoder_decoder if kind is AutoModel else tokenizer.eos_token is None
    if unfit or tokenizer.pad_token is None:
        raise InputError(f"“{source}” is the wrong kind of model: an encoder is like BERT, and a solver like T5.")
    return tokenizer, model.to(DEVICE).eval()


@lru_cache(maxsize=3)
def frozen(name: str, kind: Any) -> tuple[Any, Any]:
    """As `load`, kept for the next job. Nothing may train it."""
    return load(name, kind)


def pinned(name: str) -> str:
    """`name@revision`, which loads the same weights after the hub has newer ones."""
    if "@" in name or Path(name).is_dir():
        return name
    try:
        snapshot = Path(str(cached_file(name, "config.json"))).parent
    except (OSError, ValueError) as error:
        raise ModelUnavailable(name) from error
    return f"{name}@{snapshot.name}"


def fast_precision() -> AbstractContextManager[None]:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if DEVICE.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(DEVICE.type, dtype=torch.bfloat16, enabled=native)


def padded(tokenizer: Any, sequences: Sequence[list[int]]) -> dict[str, torch.Tensor]:
    # The CPU kernels are built once for each shape, so few shapes are faster and smaller.
    batch = tokenizer.pad(
        {"input_ids": list(sequences)}, padding_side="right", pad_to_multiple_of=8, return_tensors="pt"
    )
    return {name: batch[name].to(DEVICE) for name in ("input_ids", "attention_mask")}


def batches_by_length(sequences: Sequence[Sized]) -> Iterator[list[int]]:
    """Positions in `sequences`, grouped so that little is padding and no batch is large."""
    batch: list[int] = []
    for position in sorted(range(len(sequences)), key=lambda at: len(sequences[at])):
        if batch and (len(batch) + 1) * len(sequences[position]) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch
