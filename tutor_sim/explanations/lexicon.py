"""Finding a domain's phrases in a text."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from tutor_sim.base.errors import InputError
from tutor_sim.explanations.facts import Fact
from tutor_sim.explanations.words import GRAMMAR, NEGATIONS, Speller, Word, stem, tokens

MOST_FORMS = 5_000

Phrase = tuple[str, ...]


class Term(NamedTuple):
    """A phrase with its meaning, or a lone word with none."""

    words: Phrase
    plural: bool = False
    thing: str | None = None
    cues: tuple[Fact, ...] = ()
    """The facts that it may begin, with their open arguments still to be filled."""

    @property
    def word(self) -> str:
        return self.words[0] if len(self.words) == 1 else ""

    @property
    def name(self) -> str:
        """The same for all phrases that mean the same."""
        return self.thing or (str(self.cues[0]) if self.cues else " ".join(self.words))


def phrases(pattern: str) -> Iterator[Phrase]:
    """Expand `closed|complete path?`: a bar gives a choice of words, and `?` makes it optional."""
    places = [
        [*place.removesuffix("?").split("|"), *[""] * place.endswith("?")]
        for place in pattern.split()
    ]
    if prod(map(len, places)) > MOST_FORMS:
        raise InputError(f"{pattern!r} has more than {MOST_FORMS:,} forms")
    stemmed = [[tuple(stem(t) for t in tokens(w) if t != "the") for w in place] for place in places]
    return filter(None, (sum(choice, ()) for choice in product(*stemmed)))


class Lexicon:
    def __init__(
        self, meanings: Mapping[str | Fact | None, Sequence[Phrase]], synonyms: Mapping[str, str]
    ):
        self._synonyms = synonyms
        self._terms: dict[Phrase, Term] = {}
        for meaning, forms in meanings.items():
            for form in forms:
                phrase = tuple(synonyms.get(word, word) for word in form)
                term = self._terms.get(phrase, Term(phrase))
                if isinstance(meaning, Fact):
                    term = term._replace(cues=tuple(dict.fromkeys((*term.cues, meaning))))
                self._terms[phrase] = (
                    term._replace(thing=meaning) if isinstance(meaning, str) else term
                )
        self._starts = {phrase[:end] for phrase in self._terms for end in range(1, len(phrase) + 1)}
        own = {word for forms in meanings.values() for form in forms for word in form}
        self._speller = Speller({*own, *synonyms, *synonyms.values()})

    def words(self, text: str, also: Collection[str]) -> tuple[list[Word], float]:
        """The words but for articles, and the share that are English or the domain's."""
        spelt, known = self._speller.words(text, also)
        words = [Word(self._synonyms.get(root, root), plural) for root, plural in spelt]
        padded = [Word("."), *words, Word(".")]
        around = zip(padded, words, padded[2:], strict=False)
        return [word for before, word, after in around if self._kept(before, word, after)], known

    def terms(self, words: Sequence[Word]) -> Iterator[Term]:
        """The longest phrase at each place, from left to right."""
        stems, start = tuple(word.stem for word in words), 0
        while start < len(stems):
            term, end = Term(stems[start : start + 1]), start + 1
            while end <= len(stems) and stems[start:end] in self._starts:
                term = self._terms.get(stems[start:end], term)
                end += 1
            end = start + len(term.words)
            yield term._replace(plural=any(word.plural for word in words[start:end]))
            start = end

    def _kept(self, before: Word, word: Word, after: Word) -> bool:
        if word.stem == "a" and ("a",) in self._terms:
            # A name, as in "bulb A" or "A and B", is never followed as an article would be.
            verb_or_link = after.plural or (after.stem in GRAMMAR and after.stem not in NEGATIONS)
            return verb_or_link or (before.stem, "a") in self._starts
        return word.stem not in ("a", "an", "the")
