"""Full-text search that needs no dictionary or database extension.

Words match by their beginning. Scripts written without spaces are indexed as overlapping runs of three characters,
so any part of a sentence can be found. The tokens are made here, so the database's locale plays no part.
"""

import re
import unicodedata
from collections.abc import Iterable

import regex

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_RUN = regex.compile(rf"({_UNSPACED}+)|([[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+)", regex.V1)
_LATIN_ACCENT = re.compile("[\u0300-\u036f]")
_GRAM = 3
_LONGEST_WORD = 60
_MOST_BYTES = 900_000  # PostgreSQL refuses a vector of a megabyte


def _runs(text: str) -> list[tuple[str, str]]:
    """(unspaced, word) pairs with one side empty, without case, width or accents."""
    bare = _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _RUN.findall(unicodedata.normalize("NFC", bare))


def _grams(run: str) -> list[str]:
    # The last two are shorter, so that every character begins a token.
    return [run[start : start + _GRAM] for start in range(len(run))]


def search_vector(texts: Iterable[str]) -> str:
    """The text form of a `tsvector`."""
    runs = _runs("\n".join(texts))
    tokens = dict.fromkeys(token for unspaced, word in runs for token in _grams(unspaced) or [word[:_LONGEST_WORD]])
    return " ".join(tokens).encode()[:_MOST_BYTES].decode(errors="ignore")


def search_query(text: str) -> str:
    """The text form of a `tsquery` that asks for every word; empty if there is no word."""
    terms = []
    for unspaced, word in _runs(text):
        if len(unspaced) >= _GRAM:
            terms += _grams(unspaced)[: 1 - _GRAM]
        elif word.isdigit() or len(word) == 1:
            terms.append(word[:_LONGEST_WORD])
        else:
            terms.append(f"{(unspaced or word)[:_LONGEST_WORD]}:*")
    return " & ".join(terms)
