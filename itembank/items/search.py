"""Full-text search that needs no dictionary or database extension.

Scripts written without spaces are indexed as overlapping pairs of characters, and searched as a phrase of pairs.
Other words match by their beginning. The tokens are made here, so the database's locale plays no part.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import regex

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_RUN = regex.compile(rf"({_UNSPACED}+)|([[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+)", regex.V1)
_LATIN_ACCENT = re.compile("[\u0300-\u036f]")
_LONGEST_WORD = 60
# PostgreSQL keeps positions below 16,384, and 255 of them a token.
_LAST_POSITION = 16_000
_MOST_POSITIONS = 255
_MOST_TOKENS = 20_000  # keeps a vector under PostgreSQL's megabyte


def _runs(text: str) -> list[tuple[str, str]]:
    """(unspaced, word) pairs with one side empty, without case, width or accents."""
    bare = _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _RUN.findall(unicodedata.normalize("NFC", bare))


def _pairs(run: str) -> list[str]:
    # The last character stands alone, so that every character begins a token.
    return [run[start : start + 2] for start in range(len(run))]


def search_vector(texts: Iterable[str]) -> str:
    """The text form of a `tsvector`."""
    words: dict[str, None] = {}
    places: dict[str, list[str]] = defaultdict(list)
    position = 0
    for unspaced, word in _runs("\n".join(texts)):
        if word:
            words[word[:_LONGEST_WORD]] = None
        for pair in _pairs(unspaced):
            position += 1
            places[pair].append(str(min(position, _LAST_POSITION)))
    tokens = [*words, *(f"{pair}:{','.join(at[:_MOST_POSITIONS])}" for pair, at in places.items())]
    return " ".join(tokens[:_MOST_TOKENS])


def search_query(text: str) -> str:
    """The text form of a `tsquery` that asks for every word; empty if there is no word."""
    terms = []
    for unspaced, word in _runs(text):
        if len(unspaced) > 1:
            terms.append(" <-> ".join(_pairs(unspaced)[:-1]))
        elif word.isdigit() or len(word) == 1:
            terms.append(word[:_LONGEST_WORD])
        else:
            terms.append(f"{(unspaced or word)[:_LONGEST_WORD]}:*")
    return " & ".join(terms)
