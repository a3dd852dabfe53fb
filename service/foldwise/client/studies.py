"""`client.studies`: searches for a model that lives in the caller's process."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, SupportsFloat

from foldwise.client.connection import Connection, path_of
from foldwise.client.errors import ClientError
from foldwise.client.files import report_query
from foldwise.client.replies import Items
from foldwise.schemas.base import MAX_LISTED
from foldwise.schemas.runs import ReportFormat
from foldwise.schemas.search import Trial, TrialPage
from foldwise.schemas.studies import NextTrial, Study, StudyPage

FIRST_IDLE_SECONDS = 0.05
LONGEST_IDLE_SECONDS = 5


class Studies:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def create(self, *, space: Any, search: Any, direction: Literal["minimize", "maximize"], **fields: Any) -> Study:
        fields |= {"space": space, "search": search, "direction": direction}
        return self._connection.post(Study, "/v1/studies", fields)

    def get(self, study: Study | str) -> Study:
        return self._connection.get(Study, path_of("/v1/studies/{}", study))

    def list(self) -> Iterator[Study]:
        """Newest first."""
        return self._connection.items(StudyPage, "/v1/studies")

    def delete(self, study: Study | str) -> None:
        self._connection.send("DELETE", path_of("/v1/studies/{}", study))

    def trials(self, study: Study | str) -> Iterator[Trial]:
        """Newest first."""
        return self._connection.items(TrialPage, path_of("/v1/studies/{}/trials", study), {"limit": MAX_LISTED})

    def report(self, study: Study | str, format: ReportFormat = "html") -> str:
        """One HTML page that needs no other file, Markdown for a pull request, or plain text."""
        return self._connection.send("GET", path_of("/v1/studies/{}/report", study), params=report_query(format)).text

    def plots(self, study: Study | str) -> Sequence[str]:
        """Their names."""
        return self._connection.get(Items, path_of("/v1/studies/{}/plots", study)).items

    def plot(self, study: Study | str, name: str) -> str:
        """As SVG."""
        return self._connection.send("GET", path_of("/v1/studies/{}/plots/{}.svg", study, name)).text

    def ask(self, study: Study | str, *, client_id: str | None = None) -> NextTrial:
        """A `client_id` that has a trial pending gets that one again."""
        return self._connection.post(NextTrial, path_of("/v1/studies/{}/trials", study), {"client_id": client_id})

    def tell(self, study: Study | str, trial: Trial | int, value: SupportsFloat | None) -> Trial:
        """None, NaN and infinity say that the trial failed."""
        number = math.nan if value is None else float(value)
        route = path_of("/v1/studies/{}/trials/{}", study, trial.number if isinstance(trial, Trial) else trial)
        result = {"value": number} if math.isfinite(number) else {"failed": True}
        return self._connection.parse(Trial, self._connection.send("PUT", route, json=result))

    def optimize(
        self,
        study: Study | str,
        objective: Callable[[dict[str, Any]], SupportsFloat],
        *,
        catch: type[Exception] | tuple[type[Exception], ...] = (),
        client_id: str | None = None,
    ) -> Study:
        """Scores each trial's parameters with `objective` until the study has finished. Several loops may share one.

        An exception fails its trial, and ends the loop unless `catch` names it.
        """
        idle_seconds = FIRST_IDLE_SECONDS
        while not (reply := self.ask(study, client_id=client_id)).finished:
            if reply.trial is None:
                time.sleep(idle_seconds)
                idle_seconds = min(2 * idle_seconds, LONGEST_IDLE_SECONDS)
                continue
            idle_seconds = FIRST_IDLE_SECONDS
            try:
                value = float(objective(reply.trial.params))
            except catch:
                value = math.nan
            except BaseException:
                # Left pending, it would hold up every other loop until its time is up.
                with suppress(ClientError):
                    self.tell(study, reply.trial, None)
                raise
            self.tell(study, reply.trial, value)
        return self.get(study)
