"""How much more data would settle an inconclusive gate, if its values stayed as they are."""

import math
from dataclasses import dataclass

from scipy import special

from foldwise.reports.checks import Check, Gate
from foldwise.reports.names import metric_name
from foldwise.reports.numbers import exact
from foldwise.reports.scores import metric_of

# No realistic number is more than this many times the data, and more than this many rows too.
MOST_TIMES = 100
MOST_ROWS = 100_000


@dataclass(frozen=True)
class Outlook:
    # For the headline.
    clause: str
    remarks: list[str]


def outlook(gate: Gate) -> Outlook:
    """A gate passes once its last open check does, and fails once its first does."""
    needs = [(_growth(own, gate), own) for own in gate.counted if own.verdict == "inconclusive"]
    known = [(times, own) for times, own in needs if times is not None]
    failing = [(times, own) for times, own in known if own.room(own.estimate.value or 0) < 0]
    if not failing and len(known) < len(needs):
        return Outlook("", [_why_unknown(next(own for times, own in needs if times is None), gate)])
    times, check = min(failing, key=lambda need: need[0]) if failing else max(known, key=lambda need: need[0])
    if times > MOST_TIMES and times * gate.whole[0].n_rows > MOST_ROWS:
        clause = f"no realistic number of {gate.unit} would settle it"
        if check.pair and not check.margin:
            return Outlook(f"{clause}, but a margin may", [_margin_advice(check)])
        why = f"The {'difference' if check.pair else 'value'} in {metric_name(check.metric)} is too near its"
        return Outlook(clause, [f"{why} {'margin' if check.pair else 'bound'} to be told from it."])
    if gate.size is None:
        amount = f"{exact(_round_up(times))} times as many {gate.unit}"
    else:
        more = math.ceil(_round_up(max(gate.size * (times - 1), 1)))
        amount = f"{more:,} more {gate.unit.removesuffix('s') if more == 1 else gate.unit}"
    remark = f"With that many it would {'fail' if failing else 'pass'}"
    remark += ", provided that every slice grows in proportion." if check.part else "."
    remarks = [remark, "The values will move as data are added, so take the number as a rough guide."]
    remarks += [_margin_advice(check)] if check.pair and not check.margin else []
    return Outlook(f"about {amount} would settle it, if the values stay as they are", remarks)


def _growth(check: Check, gate: Gate) -> float | None:
    """By what factor the data must grow for the interval to clear the bound. Its width goes as one over √n."""
    value, interval = check.estimate.value, check.estimate.interval
    if value is None or interval is None or metric_of(gate.request, check.metric).is_total:
        return None
    if check.room(value) == 0:
        return math.inf
    is_failing = check.room(value) < 0
    factors = []
    for bound in [min(check.bounds, key=lambda bound: abs(bound - value))] if is_failing else check.bounds:
        end = interval.lower if bound < value else interval.upper
        ratio = (end - value) / (bound - value)
        # A proportion's interval takes its variance at its end, which matters for a sample that is nearly perfect.
        is_proportion = not check.pair and "wilson" in interval.method and 0 < end < 1 and 0 < bound < 1
        factors.append(ratio * ratio * (bound * (1 - bound) / (end * (1 - end)) if is_proportion else 1))
    if is_failing and check.part:
        # A slice fails only after allowing for their number, for which Bonferroni's level is near enough.
        tail = (1 - gate.request.intervals.confidence) / 2
        return max(factors[0] * float(special.ndtri(tail / len(gate.sliced)) / special.ndtri(tail)) ** 2, 1)
    return max(*factors, 1)


def _why_unknown(check: Check, gate: Gate) -> str:
    name, where = metric_name(check.metric), " in a slice" if check.part else ""
    if check.estimate.interval:
        return f"The {name} grows with the rows, so more of them would not settle it. Judge a mean instead."
    lacks = "value" if check.estimate.value is None else "interval"
    reason = f" {check.estimate.undefined}" if check.estimate.undefined else ""
    return f"The check of {name} has no {lacks}{where}, so the {gate.unit} that it needs cannot be estimated.{reason}"


def _margin_advice(check: Check) -> str:
    assert check.estimate.interval is not None
    loss = -min(check.room(check.estimate.interval.lower), check.room(check.estimate.interval.upper))
    return (
        "At a margin of 0, two equally good models stay inconclusive however much data there is. Give the criterion a "
        f"`margin`, the largest loss that does not matter: these data rule out a loss of more than "
        f"{exact(_round_up(loss))} in {metric_name(check.metric)}{' in the slice' if check.part else ''}."
    )


def _round_up(value: float) -> float:
    """To two significant digits."""
    if value < 1e-300:
        return 0
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return math.ceil(round(value / step, 9)) * step
