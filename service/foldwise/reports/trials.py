"""The section on a search's trials, for tunings and studies alike."""

from collections.abc import Iterator, Sequence
from functools import partial

from foldwise.reports.document import Cell, Noted, Plot, Section, Table
from foldwise.reports.names import capital, params_text, value_text
from foldwise.reports.numbers import numbers
from foldwise.reports.plots import scales, series
from foldwise.reports.plots.chart import Chart
from foldwise.reports.text import quoted
from foldwise.schemas.search import Parameter, Search, Space, Trial
from foldwise.wording import count

_MOST_PARAMETERS = 5
_N_BEST = 10
_SEARCHES = {"grid": "grid search", "random": "random search", "bayesian": "Bayesian search"}


def search_text(search: Search) -> str:
    return _SEARCHES.get(search.kind, search.kind.replace("_", " "))


def space_facts(space: Space, search: Search) -> dict[str, str]:
    def describe(own: Parameter) -> str:
        if own.kind == "choice":
            return f"one of {count(len(own.values), 'value')}"
        return f"from {value_text(own.low)} to {value_text(own.high)}"

    ranges = "; ".join(f"{name} {describe(own)}" for name, own in space.items())
    return {"Search": capital(search_text(search)), "Space": ranges}


def trials_section(trials: Sequence[Trial], space: Space, maximize: bool, title: str) -> Section:
    """`title` names the trials' values."""
    completed = [trial for trial in trials if trial.value is not None]
    ranked = sorted(completed, key=lambda trial: (-1 if maximize else 1) * (trial.value or 0))
    values = numbers(*(trial.value for trial in ranked[:_N_BEST]))
    best: list[list[Cell]] = [[str(t.number), params_text(t.params), v] for t, v in zip(ranked, values, strict=False)]
    failed: list[list[Cell]] = [
        [str(t.number), Noted(params_text(t.params), t.undefined or "")] for t in trials if t.status == "failed"
    ]
    tables = [
        Table("The best trials", ["Trial", "Parameters", title], best, n_names=2),
        Table("Failed trials", ["Trial", "Parameters"], failed, n_names=2, is_folded=True),
    ]
    plots = list(_plots(completed, ranked[0], space, maximize, title)) if completed else []
    return Section("The search", tables=tables, plots=plots)


def _plots(trials: Sequence[Trial], best: Trial, space: Space, maximize: bool, title: str) -> Iterator[Plot]:
    sample = " An even sample of the trials is shown." if len(trials) >= series.MOST_DOTS else ""
    caption = f"{'Higher' if maximize else 'Lower'} is better. A long flat end means that more trials gained nothing."
    yield Plot(
        "search_history", "Search history", caption + sample, partial(series.search_history, trials, maximize, title)
    )
    others = " The other parameters vary too." if len(space) > 1 else ""
    for place, name in enumerate(list(space)[:_MOST_PARAMETERS], start=1):
        draw = partial(_by_parameter, trials, best, name, space[name], title)
        yield Plot(f"parameter_{place}", f"By {quoted(name)}", f"Each trial's value.{others}{sample}", draw)


def _by_parameter(trials: Sequence[Trial], best: Trial, name: str, parameter: Parameter, title: str) -> Chart:
    if parameter.kind == "choice":
        choices = {value_text(value): place for place, value in enumerate(parameter.values)}
        scale = scales.named(list(choices))
        places = [float(choices[value_text(trial.params[name])]) for trial in trials]
    else:
        places, ends = [float(trial.params[name] or 0) for trial in trials], [parameter.low, parameter.high]
        scale = scales.logarithmic(ends) if parameter.log else scales.linear(ends, whole=parameter.kind == "int")
    return series.by_parameter(scale, places, [trial.value for trial in trials], trials.index(best), (name, title))
