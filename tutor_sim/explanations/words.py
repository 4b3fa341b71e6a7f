"""English words: splitting text into them, stemming, and repairing their spelling."""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[.,;:!?+]")
# Web forms leave tags behind, and <b> would be read as a name.
_MARKUP = re.compile(r"</?[a-zA-Z]\w*(?:\s+[\w-]+=[^<>]*)?\s*/?>|\x1b\[[\d;]*m")
# Keyboards and exports give an apostrophe in many shapes.
_APOSTROPHE = "['\"`^\u2018\u2019\u00b4]"
_CONTRACTIONS = [
    (re.compile(pattern.replace("'", _APOSTROPHE)), words)
    for pattern, words in (
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r"\b(is|are|was|were|do|does|did|has|have|had|[wc]ould|should)'?n'?t\b", r"\1 not"),
        (r"\b(it|that|there)'s\b(?! own)", r"\1 is"),
        (r"(?<=\w)'re\b", " are"),
        (r"(?<=\w)'(?:s|m|ll|ve|d)\b", ""),
    )
]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


NEGATIONS = _set("not no never neither without non none nothing")
JOINERS = _set("and or nor ,")
BREAKS = _set(
    """. ; : ! ? because since so but if when whenever then therefore thus hence while whereas
    although though unless until where whether however meanwhile after once means"""
)
VERBS = _set("is are was were be been being has have had do does did will would can could must")
SUPPOSING = _set("if unless whether when whenever would")
PRONOUNS = {"it": False, "they": True, "them": True}
"""Whether each is plural."""
GRAMMAR = (
    NEGATIONS
    | JOINERS
    | BREAKS
    | VERBS
    | frozenset(PRONOUNS)
    | _set(
        """a an the of to in on at by for from with within between into through across as than that
        this these those which what there here i am its their you we he she me my your our his her
        him us also still both either each every all any some only just now should may might"""
    )
)
_COMMON = _set(
    """able about above account act actually again allow almost alone along already always amount
    another answer anymore anything around ask away back bad become before begin behind believe
    below best better big bring call case cause certain change check clue come completely condition
    continue correct depend describe determine diagram direct directly down due during else end
    enough even ever everything exactly example exist explain fact far find fine first follow forgot
    form found full get give given go goes going gone good got great guess happen help high hold how
    idea identify important indicate inside instead involve itself keep kind know large last later
    lead least leave left less let like line little locate long longer look lot low made make many
    matter maybe mean mention more most move much near need new next number occur off ok one order
    other out outside over own part pass place play please point possible present probably put
    question quite rather reach read really reason receive regardless remain require rest result
    right role run said same say second see seem set show simply small something somewhere sorry
    start stay stop such sure take tell test thing think three time together too true try turn two
    under understand up use value very want way well went who whole why work wrong yes yet
    constant dependent incorrect lose lost maintain measure measurement output prevent provide react
    remove represent section send sense shut single spot system unit"""
)
# Technical words look alike in many languages. Their small words do not.
_FOREIGN = _set(
    """el la las los le les il un una une es est sont son de del des du et en que porque parce pas
    por con avec der das den ein eine ist sind und nicht weil mit het een niet zijn che não"""
)
# A repair is scored by difflib's ratio, from 0 to 1. The domain's own words win near ties. Under a
# sure score, the token may instead be two words run together.
_OWN_WORD_BONUS, _SURE_REPAIR, _LEAST_REPAIR = 0.05, 0.85, 0.79
_REPAIRED_CREDIT = 2 / 3
"""What a repaired word counts for, in the share of a text that is known."""
_IRREGULAR = {"goes": "go", "going": "go", "went": "go", "used": "use", "using": "use"}


class Word(NamedTuple):
    stem: str
    plural: bool = False


def tokens(text: str) -> list[str]:
    text = html.unescape(_MARKUP.sub(" ", text))
    text = unicodedata.normalize("NFKC", text.replace("\u00b4", "'")).casefold()
    for pattern, words in _CONTRACTIONS:
        text = pattern.sub(words, text)
    return [
        f"{float(token):g}" if token.isdecimal() or "." in token[1:] else token
        for token in _TOKEN.findall(text)
    ]


def stem(token: str) -> str:
    token = _IRREGULAR.get(token, token)
    if token in GRAMMAR or len(token) <= 3:
        return token
    root = re.sub(r"(?<=..)ie[sd]$", "y", token)
    root = re.sub(r"(?<=[^su])s$", "", root)
    root = re.sub(r"(?<=...)(?:ing|(?<!e)ed|e)$", "", root)
    root = re.sub(r"(?<=..)([^aeiouls\d])\1$", r"\1", root)
    return token if root in GRAMMAR else root


class Speller:
    def __init__(self, stems: Iterable[str]):
        self._own = frozenset(stems)
        self.known = self._own | GRAMMAR | {stem(word) for word in _COMMON}
        self._shortened: dict[str, list[str]] = defaultdict(list)
        for word in sorted(self.known):
            for shorter in _deletions(word):
                self._shortened[shorter].append(word)
        self._repair = lru_cache(10_000)(self._nearest)

    def words(self, text: str, also: Collection[str] = ()) -> tuple[list[Word], float]:
        """The words, and the share of them that are known. A repaired word counts for less."""
        words: list[Word] = []
        credit: list[float] = []
        for token in tokens(text):
            root = stem(token)
            spelt = root in self.known or root in also or not token.isalpha()
            repaired = () if spelt else self._repair(token)
            plural = token.endswith("s") and not root.endswith("s")
            words += [Word(each, plural) for each in repaired or [root]]
            if token in _FOREIGN and not spelt:
                credit.append(-1.0)
            elif token.isalpha():
                credit.append(1.0 if spelt else _REPAIRED_CREDIT * bool(repaired))
        return words, sum(credit) / len(credit) if credit else float(bool(words))

    def _nearest(self, token: str) -> tuple[str, ...]:
        if not 3 <= len(token) <= 24:
            return ()
        options = [
            (
                SequenceMatcher(None, form, word).ratio() + _OWN_WORD_BONUS * (word in self._own),
                word,
            )
            for form in {token, stem(token)}
            for word in {w for cut in _deletions(form) for w in self._shortened.get(cut, ())}
            if (len(token) > 3 and len(word) > 2) or sorted(word) == sorted(token)
        ]
        score, nearest = max(options, default=(0.0, ""))
        if score < _SURE_REPAIR:
            for cut in range(2, len(token)):
                halves = stem(token[:cut]), stem(token[cut:])
                if all(
                    half in GRAMMAR or (half in self.known and len(half) > 2) for half in halves
                ):
                    return halves
        return (nearest,) if score >= _LEAST_REPAIR or sorted(nearest) == sorted(token) else ()


def _deletions(word: str) -> set[str]:
    """Two words are near if dropping a letter from each (two, if long) can make them equal."""
    found = {word}
    for _ in range(1 if len(word) < 7 else 2):
        found |= {each[:cut] + each[cut + 1 :] for each in found for cut in range(len(each))}
    return found
