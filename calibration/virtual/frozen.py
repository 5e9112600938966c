"""What pretrained models, left as they are, make of an item."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from transformers import AutoModel, AutoModelForTextEncoding

from calibration.virtual import pretrained
from calibration.virtual.questions import Question
from calibration.virtual.windows import LONGEST_TEXT, fit_window, tokens, window

Vectors = NDArray[np.float32]


@torch.inference_mode()
def embed(texts: Sequence[str], encoder: str) -> dict[str, Vectors]:
    """Each text's mean token state, at unit length. Of a long text, the end is read."""
    tokenizer, model = pretrained.frozen(encoder, AutoModel)
    distinct = sorted(set(texts))
    sequences = tokenizer(
        [text[-LONGEST_TEXT:] for text in distinct],
        truncation=True,
        max_length=window(tokenizer),
        split_special_tokens=True,
    )["input_ids"]
    vectors: dict[str, Vectors] = {}
    for batch in pretrained.batches_by_length(sequences):
        inputs = pretrained.padded(tokenizer, [sequences[position] for position in batch])
        with pretrained.fast_precision():
            states = model(**inputs).last_hidden_state
        pooled = functional.normalize((states.float() * inputs["attention_mask"][..., None]).sum(dim=1))
        vectors.update(zip((distinct[position] for position in batch), pooled.cpu().numpy(), strict=True))
    return vectors


@torch.inference_mode()
def solver_states(questions: Sequence[Question], solver: str) -> Vectors:
    """A question-answering model's states as it reads each item: (items, 3, width).

    The three are the mean over the item, the mean over its key and the last token's. The model is
    never told the key, so its state there carries what it makes of that option among the others.
    """
    tokenizer, model = pretrained.frozen(solver, AutoModelForTextEncoding)
    heading, bullet = tokens(tokenizer, "OPTIONS:"), tokens(tokenizer, "-")
    sequences, on_key = [], []
    for question in questions:
        options = [bullet + tokens(tokenizer, option) for option in question.options]
        sequence, options = fit_window(tokenizer, question, options, reserved=len(heading) + 1)
        sequence += heading
        places: list[int] = []
        for text, option in zip(question.options, options, strict=True):
            if text in question.keys:
                places += range(len(sequence), len(sequence) + len(option))[len(bullet) :] or [len(sequence)]
            sequence += option
        sequences.append([*sequence, tokenizer.eos_token_id])
        on_key.append(places)

    pooled = np.empty((len(questions), 3, model.config.hidden_size), np.float32)
    for batch in pretrained.batches_by_length(sequences):
        with pretrained.fast_precision():
            states = model(**pretrained.padded(tokenizer, [sequences[position] for position in batch]))
        for position, state in zip(batch, functional.normalize(states.last_hidden_state.float(), dim=-1), strict=True):
            read = state[: len(sequences[position])].cpu().numpy()
            pooled[position] = read.mean(axis=0), read[on_key[position]].mean(axis=0), read[-1]
    return pooled
