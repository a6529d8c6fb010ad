"""What `patch` did to a model."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Report:
    """Calls keep it up to date, since some things show only then: autocast, a kind of mask, or a later adapter."""

    replaced: list[str] = field(default_factory=list)
    """The names of the modules that were given a new `forward`."""
    left: dict[str, list[str]] = field(default_factory=dict)
    """The names of the modules in which original code runs or has run, each with the reasons."""
    notes: list[str] = field(default_factory=list)
    """How the patched model's results differ from the original's, other than by rounding."""

    def leave(self, name: str, reason: str) -> bool:
        """Whether that is news."""
        reasons = self.left.setdefault(name, [])
        if is_new := reason not in reasons:
            reasons.append(reason)
        return is_new

    def __str__(self) -> str:
        by_reason = defaultdict(list)
        for name, reasons in self.left.items():
            for reason in reasons:
                by_reason[reason].append(name)
        lines = [f"Replaced: {_listed(self.replaced) or 'nothing'}."]
        lines += [f"Left to the original code, because {why}: {_listed(names)}." for why, names in by_reason.items()]
        return "\n".join([*lines, *self.notes])


def _listed(names: Iterable[str]) -> str:
    """The same module of many layers is named once."""
    alike = defaultdict(list)
    for name in names:
        alike[re.sub(r"\.\d+\b", ".*", name)].append(name or "the model itself")
    return ", ".join(f"{pattern} ({len(each)})" if len(each) > 1 else each[0] for pattern, each in alike.items())
