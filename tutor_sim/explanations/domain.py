"""A domain file: its vocabulary, lexicon, rules and problems."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from tutor_sim._utils.files import as_path
from tutor_sim.base import settings
from tutor_sim.base.documents import read_toml
from tutor_sim.base.errors import InputError, unknown
from tutor_sim.base.settings import Location, Settings
from tutor_sim.data.evidence import Explaining
from tutor_sim.explanations.closure import ExplosionError, Rule
from tutor_sim.explanations.facts import Fact, Ontology, Predicate
from tutor_sim.explanations.lexicon import Lexicon, Phrase, phrases
from tutor_sim.explanations.matcher import MOST_VARIABLES
from tutor_sim.explanations.parser import Parser
from tutor_sim.explanations.problem import Problem, Statement
from tutor_sim.explanations.words import stem

SHIPPED = Path(__file__).parent / "domains"

Texts = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


def _from_sentence(value: Any) -> Any:
    return {"reference": value} if isinstance(value, str) else value


class MisconceptionSettings(Settings):
    says: str
    skills: Texts = []
    """The skills that it is evidence against."""


class RuleSettings(Settings):
    when: Annotated[Texts, Field(min_length=1)]
    then: Annotated[Texts, Field(min_length=1)]
    skills: Texts = []
    misconception: str | None = None


class ClassSettings(Settings):
    reference: str = ""
    facts: Texts = []
    skills: Texts = []


class ProblemSettings(Settings):
    question: str
    givens: Texts = []
    false_beliefs: dict[str, Texts] = {}
    classes: Annotated[
        dict[str, Annotated[ClassSettings, BeforeValidator(_from_sentence)]], Field(min_length=1)
    ]


class DomainSettings(Settings):
    skills: Texts = []
    misconceptions: dict[str, MisconceptionSettings] = {}
    types: dict[str, Texts]
    predicates: dict[str, Predicate]
    synonyms: dict[str, Texts] = {}
    ignore: Texts = []
    lexicon: dict[str, Texts]
    rules: dict[str, RuleSettings] = {}
    problems: dict[str, ProblemSettings] = {}
    explaining: Explaining = Field(default_factory=Explaining)


class Domain:
    def __init__(self, written: DomainSettings, source: object):
        self.source, self.written = source, written
        self.ontology = Ontology(written.types, written.predicates)
        self._faults: list[settings.Fault] = []
        self._check_vocabulary()
        self._report()
        self.parser = Parser(self.ontology, self._lexicon())
        for name, misconception in written.misconceptions.items():
            self._skills(("misconceptions", name), misconception.skills)
        self.rules = [self._rule(name, rule) for name, rule in written.rules.items()]
        builders = {name: self._builder(name, each) for name, each in written.problems.items()}
        self._report()
        self.problems = {name: build() for name, build in builders.items()}

    def problem(
        self,
        name: str,
        question: str,
        classes: Mapping[str, Statement],
        givens: Sequence[Fact] = (),
        beliefs: Sequence[Rule] = (),
    ) -> Problem:
        try:
            return Problem(name, question, classes, self.parser, [*beliefs, *self.rules], givens)
        except ExplosionError as error:
            raise InputError(f"{self.source}: in problem {name!r}, {error}") from None

    def _report(self) -> None:
        if self._faults:
            raise settings.as_input_error(settings.invalid(self._faults), self.source)

    def _each[Result](
        self, where: Location, texts: Iterable[str], read: Callable[[str], Result]
    ) -> tuple[Result, ...]:
        results = []
        for text in texts:
            try:
                results.append(read(text))
            except InputError as error:
                self._faults.append((where, str(error)))
        return tuple(results)

    def _known(
        self, where: Location, what: str, names: Iterable[str], among: Iterable[str]
    ) -> None:
        self._faults += [(where, unknown(what, name, among)) for name in names if name not in among]

    def _skills(self, where: Location, skills: list[str]) -> tuple[str, ...]:
        self._known((*where, "skills"), "skill", skills, self.written.skills)
        return tuple(skills)

    def _patterns(self, where: Location, texts: list[str]) -> tuple[Fact, ...]:
        return self._each(where, texts, lambda text: self.ontology.read(text, variables=True))

    def _check_vocabulary(self) -> None:
        for kind, members in self.written.types.items():
            for name in (kind, *members):
                if not (name.isidentifier() and name[0].islower()):
                    fault = f"{name!r} must be one word that begins with a small letter"
                    self._faults.append((("types", kind), fault))
            for name in members:
                if self.ontology.lineage[name][1:2] != [kind] or self.ontology.is_a(kind, name):
                    fault = f"{name!r} must be in one type only, and not inside itself"
                    self._faults.append((("types", kind), fault))
        for name, predicate in self.written.predicates.items():
            self._known(("predicates", name), "type", predicate.of, self.ontology.lineage)
            if predicate.symmetric and predicate.of[-2:-1] != (predicate.of[-1:] or None):
                fault = "to be symmetric, its last two arguments must have one type"
                self._faults.append((("predicates", name), fault))

    def _lexicon(self) -> Lexicon:
        def forms(where: Location, patterns: list[str]) -> list[Phrase]:
            return [form for each in self._each(where, patterns, phrases) for form in each]

        meanings: dict[str | Fact | None, list[Phrase]] = {
            None: forms(("ignore",), self.written.ignore)
        }
        for key, patterns in self.written.lexicon.items():
            where = "lexicon", key
            if "(" in key:
                for fact in self._each(where, [key], self.ontology.read):
                    meanings.setdefault(fact, []).extend(forms(where, patterns))
            else:
                self._known(where, "thing", [key], self.ontology.lineage)
                meanings[key] = forms(where, patterns)
        synonyms = {
            stem(other.casefold()): stem(word.casefold())
            for word, others in self.written.synonyms.items()
            for other in others
        }
        return Lexicon(meanings, synonyms)

    def _rule(self, name: str, rule: RuleSettings) -> Rule:
        where = "rules", name
        premises = self._patterns((*where, "when"), rule.when)
        conclusions = self._patterns((*where, "then"), rule.then)
        if len(premises) == len(rule.when):
            bound = sorted({variable for fact in premises for variable in fact.variables})
            used = sorted({variable for fact in conclusions for variable in fact.variables})
            self._known((*where, "then"), "variable", used, bound)
        if rule.misconception is not None:
            self._known(where, "misconception", [rule.misconception], self.written.misconceptions)
        return Rule(
            name, premises, conclusions, self._skills(where, rule.skills), rule.misconception
        )

    def _builder(self, name: str, problem: ProblemSettings) -> Callable[[], Problem]:
        """Checks a problem now. Its closure must wait until the whole file is known to be sound."""
        where: Location = ("problems", name)
        givens = self._each((*where, "givens"), problem.givens, self.ontology.read)
        there = (*where, "false_beliefs")
        self._known(there, "misconception", problem.false_beliefs, self.written.misconceptions)
        beliefs = [
            Rule("false belief", (), self._each((*there, key), texts, self.ontology.read), (), key)
            for key, texts in problem.false_beliefs.items()
        ]
        classes = {}
        for key, each in problem.classes.items():
            there = (*where, "classes", key)
            facts = self._patterns(there, each.facts)
            if not (each.facts or each.reference.strip()):
                self._faults.append((there, "needs a reference sentence or facts"))
            if len({variable for fact in facts for variable in fact.variables}) > MOST_VARIABLES:
                self._faults.append((there, f"has more than {MOST_VARIABLES} variables"))
            classes[key] = Statement(each.reference, facts, self._skills(there, each.skills))
        return lambda: self.problem(name, problem.question, classes, givens, beliefs)


def load_domain(source: str | Path) -> Domain:
    """A TOML file, or the name of a shipped domain."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = as_path(source)
    if not path.is_file() and not path.suffix:
        if str(source) not in shipped:
            raise InputError(f"{unknown('domain', str(source), shipped)}, or a TOML file")
        path = shipped[str(source)]
    return Domain(DomainSettings.read(read_toml(path), source), source)
