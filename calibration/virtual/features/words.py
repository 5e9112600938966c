"""A bank's language, and how common its words are."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import regex
import simplemma
import wordfreq
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from calibration.virtual.items import ItemText

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
# Single Latin letters are mostly symbols in formulas.
WORD = regex.compile(rf"{UNSPACED}+|[[\p{{L}}\p{{M}}]--{UNSPACED}]{{2,}}", regex.V1)
IS_UNSPACED = regex.compile(UNSPACED)
KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
LONGEST_UNSPACED_WORD = 8
COMMONEST = 300
FORMS_COUNTED = 100_000  # rarer forms add next to nothing to their lemma
UNKNOWN_ZIPF = 1.0


def words(text: str) -> list[str]:
    """Words, or unbroken runs in the scripts that put no spaces between them."""
    return WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def language_of(items: Sequence[ItemText]) -> str:
    """The language whose commonest words fill most of the stems."""
    stems = [item.stem for item in items]
    if sum(bool(IS_UNSPACED.search(stem)) for stem in stems) > len(stems) / 4:
        return "ja" if sum(bool(KANA.search(stem)) for stem in stems) > len(stems) / 20 else "zh"
    counts = Counter(word for stem in stems for word in words(stem))

    def coverage(language: str) -> int:
        return sum(counts[word] for word in wordfreq.top_n_list(language, COMMONEST, "small"))

    if coverage("en") > 0.3 * counts.total():
        return "en"
    return str(max(["en", *wordfreq.available_languages("small")], key=coverage))


def zipfs(text: str, language: str, *, all_forms: bool = False) -> list[float]:
    """Zipf values, log10 of uses in a billion words (van Heuven et al. 2014), in `language` or English if commoner.

    With `all_forms`, “steal” counts “stole” and “stealing” too, since people learn them as one word.
    """
    own = wordfreq.get_frequency_dict(language)
    found = (word for run in words(text) for word in (_segments(run, own) if IS_UNSPACED.match(run) else [run]))
    shares = (max(_share(word, each, all_forms) for each in {language, "en"}) for word in found)
    return [math.log10(share) + 9 if share else UNKNOWN_ZIPF for share in shares]


def _share(word: str, language: str, all_forms: bool) -> float:
    share: float = wordfreq.get_frequency_dict(language).get(word, 0.0)
    if all_forms and language in SUPPORTED_LANGUAGES:
        return max(share, _lemma_shares(language).get(simplemma.lemmatize(word, language), 0.0))
    return share


@cache
def _lemma_shares(language: str) -> Mapping[str, float]:
    forms = wordfreq.get_frequency_dict(language)
    shares: defaultdict[str, float] = defaultdict(float)
    for form in wordfreq.top_n_list(language, FORMS_COUNTED):
        shares[simplemma.lemmatize(form, language)] += forms[form]
    return shares


def _segments(run: str, known: Mapping[str, float]) -> Iterator[str]:
    """Longest known words from the left, which needs no morphological analyser."""
    start = 0
    while start < len(run):
        ends = range(min(len(run), start + LONGEST_UNSPACED_WORD), start, -1)
        end = next((end for end in ends if run[start:end] in known), start + 1)
        yield run[start:end]
        start = end
