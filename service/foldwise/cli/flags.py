"""Puts the service's messages, which name fields, in terms of one command's flags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

# The first branch passes over quoted values, which are the user's own text.
_FIELD = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|`(?P<name>[\w.]+)(?P<value>=[^`]*)?`""")
_STEP = re.compile(r"(?P<name>\w+)(?:\[(?P<index>\d+)\])?\.?(?P<rest>.*)", re.DOTALL)
# Fields within others that have flags of their own.
_LIFTED = {
    "intervals.confidence": "confidence",
    "intervals.method": "intervals",
    "intervals.resamples": "resamples",
    "search.trials": "trials",
    "split.folds": "folds",
    "split.repeats": "repeats",
    "split.group_by": "group_by",
}


class UsageError(Exception):
    """The command cannot be carried out as it was typed. The message names the flag and the fix."""


@dataclass(frozen=True)
class Flags:
    by_field: Mapping[str, str]

    def reword(self, message: str) -> str:
        def replace(found: re.Match[str]) -> str:
            flag = self.by_field.get(_LIFTED.get(found["name"], found["name"]))
            return f"{flag}{found['value'] or ''}" if flag else found[0]

        return _FIELD.sub(replace, message)

    def explain(self, location: str, message: str) -> str:
        """Such as `--model max_depth: …` or, for the second use of a flag, `--candidate (2) scores: …`."""
        step = _STEP.fullmatch(_LIFTED.get(location, location))
        if not step or step["name"] not in self.by_field:
            return self.reword(message)
        place = f"({int(step['index']) + 1})" if step["index"] else ""
        return f"{' '.join(filter(None, (self.by_field[step['name']], place, step['rest'])))}: {self.reword(message)}"
