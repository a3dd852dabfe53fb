"""Vectors, structs and lists of texts, and the options that choose columns."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from foldwise.tables import json_files
from tests.support.tables import LIMITS, arrow_file, cells, json_lines, pyarrow_parquet, read, refusal, warnings

NESTED = {
    "label": [1, 0, 1],
    "probs": [None, [0.25, 0.75], [0.5, None]],
    "scores": [{"judge": 0.5, "by": {"who": "x", "votes": [1, 2]}}, None, {"judge": 1.5, "by": None}],
    "tags": [["a", "b"], [], ["c"]],
}
FLAT = {
    "label": [1, 0, 1],
    "probs[0]": [None, 0.25, 0.5],
    "probs[1]": [None, 0.75, None],
    "scores.judge": [0.5, None, 1.5],
    "scores.by.who": ["x", None, None],
    "scores.by.votes[0]": [1, None, None],
    "scores.by.votes[1]": [2, None, None],
    "tags": ["a|b", None, "c"],
}
SPARK_VECTOR = pa.struct(
    {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
)
each_format = pytest.mark.parametrize("write", [pyarrow_parquet, arrow_file, json_lines])


def spark_file(write, vectors):
    return write({"y": [1] * len(vectors), "v": vectors if write is json_lines else pa.array(vectors, SPARK_VECTOR)})


@each_format
def test_nested_columns_become_flat_ones(write):
    table = read(write(NESTED))
    assert (list(cells(table).items()), table.notices) == (list(FLAT.items()), [])


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_each_layout_of_pandas(orient):
    assert FLAT.items() <= cells(read(pd.DataFrame(NESTED).to_json(orient=orient))).items()


def test_columns_of_json_and_batches_of_one_row(monkeypatch):
    monkeypatch.setattr(json_files, "BATCH_CELLS", 1)
    assert cells(read(json.dumps(NESTED))) == cells(read(json_lines(NESTED))) == FLAT


def test_a_missing_number_as_r_writes_it():
    assert cells(read('[{"p": [0.5, "NA"]}, {"p": [1, 2]}]')) == {"p[0]": [0.5, 1], "p[1]": [None, 2]}


def test_leaving_a_column_out_changes_no_other():
    assert cells(read('{"n": 1, "zip": "12345"}', columns=["zip"])) == {"zip": ["12345"]}


def test_a_single_record():
    assert cells(read('{"label":1,"probs":[0.1,0.9]}')) == {"label": [1], "probs[0]": [0.1], "probs[1]": [0.9]}


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)), {"a[0]": [1, 3], "a[1]": [2, 4]}),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2)), {"a[0]": [1, 0], "a[1]": [0, 1]}),
        (pa.array([[True], [False]]), {"a[0]": [True, False]}),
        (pa.array([[], None], pa.list_(pa.int8())), {"a": [None, None]}),
        (pa.array([[b"x", b"y"], None]), {"a": ["x|y", None]}),
        (
            pa.array([{7: 0.5, 2: 1}, None, {2: 3}], pa.map_(pa.int8(), pa.float64())),
            {"a.7": [0.5, None, None], "a.2": [1, None, 3]},
        ),
        (pa.array([{"*": 1, "^a$": 2}]), {"a.*": [1], "a.^a$": [2]}),
    ],
)
def test_other_nested_types_of_arrow(column, expected):
    assert cells(read(pyarrow_parquet({"a": column}))) == expected


@each_format
def test_sparse_and_dense_vectors_of_spark_equal_their_matrix(write):
    matrix = sparse.random_array((30, 6), density=0.3, rng=0).toarray()
    vectors = [
        {"type": 0, "size": 6, "indices": np.flatnonzero(row).tolist(), "values": row[row != 0].tolist()}
        if place % 3
        else {"type": 1, "values": row.tolist()}
        for place, row in enumerate(matrix)
    ]
    for chosen in (slice(None), slice(None, None, 3), slice(1, None, 3)):
        found = cells(read(spark_file(write, [*vectors[chosen], None]), exclude_columns=["y"]))
        assert found == {f"v[{place}]": [*column, None] for place, column in enumerate(matrix[chosen].T)}


@pytest.mark.parametrize(
    ("indices", "said"), [([0], "more or fewer"), ([0, 3], "beyond its size"), ([1, 1], "order"), ([-1, 0], "order")]
)
def test_a_broken_sparse_vector_is_refused(indices, said):
    assert (
        said
        in refusal(spark_file(json_lines, [{"type": 0, "size": 3, "indices": indices, "values": [1, 2]}] * 2)).message
    )


@each_format
def test_a_vast_vector_is_refused_unmade_and_can_be_thinned(write):
    content = spark_file(write, [{"type": 0, "size": 2**31 - 1, "indices": [7], "values": [1.5]}] * 2)
    error = refusal(content)
    assert (error.code, "'v'" in error.message) == ("too_many_columns", True)
    assert cells(read(content, columns=["v[7]", "v[8]"])) == {"v[7]": [1.5, 1.5], "v[8]": [0, 0]}
    assert cells(read(content, exclude_columns=["v"])) == {"y": [1, 1]}


@each_format
def test_the_limits_count_the_columns_that_are_kept(write):
    assert len(read(write(NESTED), replace(LIMITS, columns=len(FLAT))).frame) == len(FLAT)
    assert refusal(write(NESTED), limits=replace(LIMITS, columns=len(FLAT) - 1)).code == "too_many_columns"
    assert len(read(write(NESTED), replace(LIMITS, columns=1), columns=["scores.judge"]).frame) == 1
    empty = spark_file(write, [{"type": 0, "size": 2000, "indices": [], "values": []}] * 100)
    assert refusal(empty, limits=replace(LIMITS, memory_mb=1)).code == "table_too_large"


def test_an_object_with_new_keys_in_each_row_can_be_left_out():
    content, limits = (
        json_lines({"y": range(50), "counts": [{f"w{row}": 1} for row in range(50)]}),
        replace(LIMITS, columns=9),
    )
    assert "'counts'" in refusal(content, limits=limits).message
    assert list(read(content, limits, exclude_columns=["counts"]).frame) == ["y"]


@each_format
@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"columns": ["tags", "probs"]}, ["probs[0]", "probs[1]", "tags"]),
        ({"columns": ["probs[1]", "scores.by.votes[0]"]}, ["probs[1]", "scores.by.votes[0]"]),
        (
            {"columns": ["scores"], "exclude_columns": ["scores.by.votes", "probs[0]"]},
            ["scores.judge", "scores.by.who"],
        ),
        ({"exclude_columns": ["scores", "probs[0]", "label"]}, ["probs[1]", "tags"]),
    ],
)
def test_columns_are_chosen_by_name_or_by_what_holds_them(write, options, names):
    assert list(cells(read(write(NESTED), **options)).items()) == [(name, FLAT[name]) for name in names]


@each_format
@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        ({"columns": ["scores.juge"]}, "unknown_column", "Did you mean 'scores.judge'?"),
        ({"columns": ["probs[2]"]}, "unknown_column", "'probs[2]'"),
        ({"exclude_columns": ["prob"]}, "unknown_column", "Did you mean 'probs'?"),
        ({"exclude_columns": list(NESTED)}, "invalid_option", "leaves no column"),
        ({"columns": ["label", "probs[0]"], "exclude_columns": ["probs"]}, "invalid_option", "'probs[0]'"),
        ({"column_types": ["probs:text"]}, "invalid_option", "'probs[0]', 'probs[1]'"),
    ],
)
def test_a_choice_that_does_not_fit_is_refused(write, options, code, said):
    error = refusal(write(NESTED), **options)
    assert (error.code, said in error.message) == (code, True), error.message


@each_format
def test_the_other_options_reach_the_parts(write):
    options = {"column_names": list("wxyz"), "column_types": ["x[0]:text"], "missing": ["0.5"]}
    table = read(write(NESTED), columns=["x[0]", "y.judge"], **options)
    assert cells(table) == {"x[0]": [None, "0.25", None], "y.judge": [None, None, 1.5]}


@each_format
def test_a_name_of_the_file_keeps_its_column(write):
    content = write({"a": [{"b": 1}] * 2, "a.b": [2, 2], "p": [[3]] * 2, "p[0]": [4, 4]})
    table = read(content)
    assert cells(table) == {"a.b_2": [1, 1], "a.b": [2, 2], "p[0]_2": [3, 3], "p[0]": [4, 4]}
    assert "'a.b' is now 'a.b_2'" in warnings(table)["columns_renamed"]
    assert list(read(content, exclude_columns=["a.b", "p[0]_2"]).frame) == ["a.b_2", "p[0]"]
    assert list(read(content, columns=["a.b_2", "p[0]_2"]).frame) == ["a.b_2", "p[0]_2"]


def test_a_column_of_csv_that_is_left_out_is_not_judged():
    table = read("a,a.1,day\n1,2,01/02/2024\n", exclude_columns=["a", "day"])
    assert (cells(table), table.notices) == ({"a.1": [2]}, [])


def test_the_samples_of_lm_evaluation_harness():
    sample = {
        "doc": {"choices": {"text": ["a", "b"]}},
        "arguments": {"gen_args_0": {"arg_0": "Q"}},
        "resps": [[["-1.2", "False"]], [["-3.0", "False"]]],
        "filtered_resps": [["-1.2", "False"], ["-3.0", "False"]],
        "acc": 1.0,
    }
    content = f"{json.dumps(sample)}\n" * 2
    assert "`exclude_columns=resps`, `exclude_columns=filtered_resps`" in refusal(content).message
    found = cells(read(content, exclude_columns=["resps", "filtered_resps"]))
    assert found == {"doc.choices.text": ["a|b"] * 2, "arguments.gen_args_0.arg_0": ["Q"] * 2, "acc": [1, 1]}


@pytest.mark.parametrize(
    "vector",
    [
        "[0.0, 0.25]",
        "[0.   2.5e-01\n]",
        "(2,[1],[0.25])",
        "tensor([0.0000, 0.2500], device='cuda:0')",
        "[np.float32(0.0), np.float32(0.25)]",
    ],
)
def test_vectors_in_csv_are_text_until_they_are_declared(vector):
    content = f'y,p\n1,"{vector}"\n0,\n0,"[1,2]"\n'
    assert "`name:vector`" in warnings(read(content))["vectors_read_as_text"]
    assert cells(read(content, column_types=["p:vector"])) == {
        "y": [1, 0, 0],
        "p[0]": [0, None, 1],
        "p[1]": [0.25, None, 2],
    }


@pytest.mark.parametrize("cell", ["[0.1 ... 0.9]", "0.5", "[[1 2]]"])
def test_text_that_is_no_whole_vector_is_refused(cell):
    assert "line 3" in refusal(f"y,p\n1,[1 2 3]\n0,{cell}\n", column_types=["p:vector"]).message


def test_the_labels_of_bins_are_no_vectors():
    assert read("y,age\n" + '1,"[0, 10]"\n0,"[11, 20]"\n' * 5).notices == []
