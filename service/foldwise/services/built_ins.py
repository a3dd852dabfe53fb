"""Opens a project, which always has the datasets that ship in the package."""

import gzip
import tempfile
from importlib.resources import files
from pathlib import Path

from foldwise.errors import NotFoundError
from foldwise.schemas.datasets import ReadOptions
from foldwise.services.datasets import describe, get_dataset
from foldwise.services.project import Project
from foldwise.store import datasets, projects
from foldwise.store.blobs import dataset_key
from foldwise.store.store import Store
from foldwise.tables.parquet_files import to_parquet
from foldwise.tables.reading import read_file

DEFAULT_PROJECT = "default"
BUILT_INS = {"iris": "iris.csv", "adult": "adult.csv.gz"}


def open_project(store: Store, name: str = DEFAULT_PROJECT) -> Project:
    with store.database.write() as connection:
        project = Project(store, projects.find_or_add(connection, name))
    for dataset_id in BUILT_INS:
        try:
            get_dataset(project, dataset_id)
        except NotFoundError:
            _add_built_in(project, dataset_id)
    return project


def _add_built_in(project: Project, dataset_id: str) -> None:
    file_name = BUILT_INS[dataset_id]
    content = (files("foldwise") / "data" / file_name).read_bytes()
    with tempfile.NamedTemporaryFile(dir=project.store.scratch) as file:
        file.write(gzip.decompress(content) if file_name.endswith(".gz") else content)
        file.flush()
        table = read_file(Path(file.name), ReadOptions())
    dataset = describe(table, dataset_id).model_copy(update={"id": dataset_id, "built_in": True})
    blobs = {dataset_key(project.id, dataset_id): to_parquet(table.frame)}
    project.create(dataset_id, None, blobs, lambda connection: datasets.add(connection, project.id, dataset))
