"""A problem under a split: what a run hands to its tasks, and how it cuts the folds into them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from foldwise.core.models.training import Training
from foldwise.core.resampling.sample import Sample
from foldwise.core.resampling.splits import Splitter
from foldwise.runs.folds import Folds, ScoredFold, Wanted
from foldwise.runs.leave_one_out import LeftOutRows, skips_refits
from foldwise.runs.problem import load_problem
from foldwise.runs.protocol import Batch, Inputs, Steps, Task, run_one
from foldwise.runs.splitting import columns_of, make_splitter
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.runs import Problem
from foldwise.schemas.splits import Split

# Small fits share a task, up to about this many cells, so that sending it is not most of its cost.
CELLS_A_TASK = 100_000
MOST_FITS_A_TASK = 20


def chunk_fits(n_fits: int, training: Training, dataset: Dataset) -> list[range]:
    cells = dataset.n_rows * len(dataset.columns) * training.effort
    size = min(max(int(CELLS_A_TASK // cells), 1), MOST_FITS_A_TASK)
    return [range(start, min(start + size, n_fits)) for start in range(0, n_fits, size)]


@dataclass(frozen=True)
class Validation:
    """With `within`, the split is of the training rows of that outer split's fold with that number."""

    request: Problem
    split: Split
    wanted: Wanted
    within: tuple[Split, int] | None = None

    def open(self, inputs: Inputs) -> Folds:
        problem = load_problem(self.request, inputs)
        sample = problem.sample
        if self.within:
            outer, number = self.within
            sample = next(self._splitter(outer, sample, inputs).make_folds(sample, [number])).train.reseeded()
        kind = LeftOutRows if self.split.kind == "leave_one_out" else Folds
        return kind(sample, problem.truth, self._splitter(self.split, sample, inputs), self.wanted)

    def count_folds(self) -> Steps[int]:
        if self.split.kind in ("leave_one_out", "predefined"):
            return (yield from run_one(self._count_folds))
        return int(getattr(self.split, "folds", 1) * getattr(self.split, "repeats", 1))

    def score(self, training: Training, numbers: Sequence[int], inputs: Inputs) -> list[list[ScoredFold]]:
        return self.open(inputs).score(training, numbers)

    def score_all(
        self, trainings: Sequence[Training], dataset: Dataset, tasks_after: int = 1
    ) -> Steps[list[list[ScoredFold]]]:
        """Every fold, for each spec of each training in turn."""
        n_folds = yield from self.count_folds()
        chunks = [self._chunk(n_folds, training, dataset) for training in trainings]
        tasks: list[Task] = [
            partial(self.score, t, part) for t, own in zip(trainings, chunks, strict=True) for part in own
        ]
        results = iter((yield Batch(tasks, tasks_after)))
        return [
            [fold for part in parts for fold in part]
            for own in chunks
            for parts in zip(*islice(results, len(own)), strict=True)
        ]

    def _chunk(self, n_folds: int, training: Training, dataset: Dataset) -> list[range]:
        if self.split.kind == "leave_one_out" and skips_refits(training):
            return [range(n_folds)]
        return chunk_fits(n_folds, training, dataset)

    def _count_folds(self, inputs: Inputs) -> int:
        folds = self.open(inputs)
        return folds.splitter.n_folds(folds.sample)

    def _splitter(self, split: Split, sample: Sample, inputs: Inputs) -> Splitter:
        columns = columns_of(split).values()
        return make_splitter(split, inputs.frame(self.request.dataset_id, columns) if columns else {}, sample)
