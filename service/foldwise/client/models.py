"""`client.models`."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foldwise.client.connection import Connection, path_of
from foldwise.client.datasets import Datasets, Table, data_of
from foldwise.client.files import FilePath, format_of, save
from foldwise.schemas.models import ListedModel, Model, ModelPage, Predictions, Tree


class Models:
    def __init__(self, connection: Connection, datasets: Datasets) -> None:
        self._connection, self._datasets = connection, datasets

    def get(self, model: ListedModel | str) -> Model:
        return self._connection.get(Model, path_of("/v1/models/{}", model))

    def list(self) -> Iterator[ListedModel]:
        """Newest first, without their coefficients or trees."""
        return self._connection.items(ModelPage, "/v1/models")

    def tree(self, model: ListedModel | str) -> Tree:
        """Every node and rule, however many there are."""
        return self._connection.get(Tree, path_of("/v1/models/{}/tree", model))

    def delete(self, model: ListedModel | str) -> None:
        self._connection.send("DELETE", path_of("/v1/models/{}", model))

    def predict(self, model: ListedModel | str, data: Table, **fields: Any) -> Predictions:
        """Columns bind by name, and extra ones are ignored."""
        fields["data"] = data_of(data, self._datasets, stacklevel=2)
        return self._connection.post(Predictions, path_of("/v1/models/{}/predictions", model), fields)

    def predict_to_file(self, model: ListedModel | str, data: Table, path: FilePath, **fields: Any) -> Path:
        """As CSV or Parquet, by the path's ending. A file has no place for warnings, so they are issued."""
        route, params = path_of("/v1/models/{}/predictions/file", model), {"format": format_of(path)}
        fields["data"] = data_of(data, self._datasets, stacklevel=2)
        response = self._connection.send("POST", route, params=params, json=fields)
        if codes := response.headers.get("Foldwise-Warnings"):
            warnings.warn(f"The predictions have warnings: {codes}. Predict without a file to read them.", stacklevel=2)
        return save(response, path)
