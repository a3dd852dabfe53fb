"""How a ratio is measured, and how it is printed."""

import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

HEADER = "| workload | against | ours | theirs | result | floor | |\n|---|---|--:|--:|--:|--:|---|"
# A peer that takes longer than this gets fewer rounds.
SLOW_SECONDS, ROUNDS_WHEN_SLOW = 8, 3


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


@dataclass(frozen=True)
class Figure:
    workload: str
    against: str
    ours: str
    theirs: str
    result: float
    unit: str = "×"
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_missed(self):
        return not (self.at_least or 0) <= self.result <= (self.at_most or float("inf"))

    def __str__(self):
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        floor = "".join(f"{sign} {bound:g}{self.unit}" for sign, bound in bounds if bound)
        result = f"{self.result:,.{0 if self.result >= 100 else 1 if self.result >= 2 else 2}f}{self.unit}"
        cells = (self.workload, self.against, self.ours, self.theirs, result, floor, "**missed**" * self.is_missed)
        return f"| {' | '.join(cells)} |"


@dataclass(frozen=True)
class Peer:
    """`settings` are the ways to run it, by name. Each is tried once, and the fastest that agrees is timed."""

    name: str
    floor: float | None
    settings: dict[str, Callable]
    agrees: Callable


def timed(call):
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


@dataclass(frozen=True)
class Bench:
    stack: ExitStack
    rounds: int
    is_tiny: bool
    only: str

    def size(self, full, tiny):
        return tiny if self.is_tiny else full

    def wants(self, workload):
        return self.only in workload

    def folder(self):
        return Path(self.stack.enter_context(tempfile.TemporaryDirectory()))

    def race(self, workload, ours, peers, before=lambda: None, calls=1):
        """The sides take turns, so that a slow moment of the machine falls on both. `before` is not timed."""

        def measure(call):
            return statistics.median(timed(call)[0] for _ in range(calls))

        before()
        answer = ours()
        for peer in peers:
            seconds, setting = self._fastest(workload, peer, answer)
            pairs = []
            for _ in range(min(self.rounds, ROUNDS_WHEN_SLOW) if seconds > SLOW_SECONDS else self.rounds):
                # The peers' idle threads spin for a moment.
                time.sleep(self.size(0.3, 0))
                before()
                pairs.append((measure(ours), measure(peer.settings[setting])))
            own, theirs = (duration(statistics.median(side)) for side in zip(*pairs, strict=True))
            ratio = statistics.median(their / our for our, their in pairs)
            yield Figure(workload, ", ".join(filter(None, [peer.name, setting])), own, theirs, ratio, "×", peer.floor)

    def _fastest(self, workload, peer, answer):
        tried = {name: timed(call) for name, call in list(peer.settings.items())[: self.size(None, 1)]}
        agreeing = [(seconds, name) for name, (seconds, theirs) in tried.items() if peer.agrees(answer, theirs)]
        if not agreeing:
            raise SystemExit(f"{workload}: {peer.name} disagrees.\nOurs: {answer}\nTheirs: {tried}")
        return min(agreeing)


def within(tolerance):
    """For answers that are numbers by name. Ours must have all of theirs."""
    return lambda ours, theirs: bool(theirs) and all(abs(ours[name] - theirs[name]) <= tolerance for name in theirs)
