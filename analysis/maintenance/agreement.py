"""Checks an analyser's classes against the laboratory's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from specvigil.analysis.classes import natural_order

RECENT, MOST_WRONG = 5, 2  # a model that is right 9 times in 10 exceeds this once in 120


@dataclass(frozen=True, eq=False)
class ClassAgreement:
    """The classes that the analyser and the laboratory gave the same samples, in order of time."""

    model: str
    version: str
    target: str
    labels: Sequence[str]
    analyser: Sequence[str]
    laboratory: Sequence[str]

    @property
    def agrees(self) -> list[bool]:
        """For each pair, whether the two classes are the same."""
        return [one == other for one, other in zip(self.analyser, self.laboratory, strict=True)]

    @property
    def table(self) -> dict[str, dict[str, int]]:
        """The number of pairs, by the laboratory's class and then by the analyser's."""
        classes = natural_order({*self.analyser, *self.laboratory})
        counts = Counter(zip(self.laboratory, self.analyser, strict=True))
        return {true: {read: counts[true, read] for read in classes} for true in classes}

    @property
    def alarm(self) -> str | None:
        """Why the analyser is out of control now, if it is."""
        recent = self.agrees[-RECENT:]
        if (wrong := recent.count(False)) <= MOST_WRONG:
            return None
        return (
            f"{self.target} differs from the laboratory in {wrong} of the last {len(recent)} pairs"
        )

    @property
    def advice(self) -> str:
        """What to do, in a sentence."""
        if self.alarm:
            return "Most of the last pairs differ. Check the sampling, or update the model."
        return "Classes need no correction." if all(self.agrees) else "An update may teach it more."

    def summary(self) -> dict[str, object]:
        """Give the findings as plain JSON."""
        pairs = zip(self.labels, self.agrees, strict=True)
        return {
            "target": self.target,
            "pairs": len(self.labels),
            "agreement": sum(self.agrees) / len(self.labels),
            "disagreeing": [label for label, agrees in pairs if not agrees],
            "table": self.table,
            "advice": self.advice,
        }

    def in_words(self) -> Iterator[str]:
        """Give the findings as lines for people."""
        yield f"{self.target} (pairs: {len(self.labels)}): {sum(self.agrees)} agree. {self.advice}"
        for true, counts in self.table.items():
            if read := ", ".join(f"{name} {count}" for name, count in counts.items() if count):
                yield f"  laboratory {true}: analyser {read}"
