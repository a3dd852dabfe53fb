import io
import shutil
import uuid
from contextlib import closing
from http.client import HTTPConnection

import polars as pl
import pytest

from foldwise.schemas.datasets import ReadOptions, UploadOptions
from tests.support.service import codes, problem_of, serving
from tests.support.shared import shared_path, shared_table
from tests.support.tables import json_lines, parquet

CSV = b"x,y\n1,a\n2.5,b\n,a\n"
ROWS = [{"x": 1, "y": "a"}, {"x": 2.5, "y": "b"}, {"x": None, "y": "a"}]


def send_form(api, content, options=None, headers=None):
    return api.post("/v1/datasets", files={"file": ("data.csv", content)}, data=options, headers=headers)


def send_raw(api, content, options=None, headers=None):
    # The type that `curl --data-binary` declares.
    headers = {"Content-Type": "application/x-www-form-urlencoded", **(headers or {})}
    return api.post("/v1/datasets/raw", content=content, params=options, headers=headers)


both_routes = pytest.mark.parametrize("send", [send_form, send_raw])


def pages(api, path, limit):
    page = api.get(path, params={"limit": limit}).json()
    yield page["items"]
    while page["next_cursor"]:
        page = api.get(path, params={"limit": limit, "cursor": page["next_cursor"]}).json()
        yield page["items"]


@both_routes
def test_an_upload_is_described_and_kept(each_api, send):
    response = send(each_api, CSV)
    dataset = response.json()
    assert response.status_code == 201
    assert (dataset["n_rows"], dataset["name"]) == (3, "data.csv" if send is send_form else None)
    assert dataset["columns"] == [
        {"name": "x", "type": "number", "missing": 1, "distinct": 2, "min": 1, "max": 2.5},
        {"name": "y", "type": "text", "missing": 0, "distinct": 2, "min": None, "max": None},
    ]
    assert each_api.get(response.headers["Location"]).json() == dataset
    assert each_api.get(response.headers["Location"] + "/rows").json() == {"items": ROWS, "next_cursor": None}


@both_routes
def test_options_are_obeyed_and_echoed(each_api, send):
    read_as = {"format": "csv", "encoding": "cp1252", "delimiter": ";", "header": False, "skip_rows": 1}
    read_as |= {"missing": ["?", "a,b"], "column_types": ["column_1:text", "column_2:text"]}
    content = "title\n1;é\n?;2\n3;a,b\n".encode("cp1252")
    dataset = send(each_api, content, read_as | {"name": "Größe", "sealed": True}).json()
    assert (dataset["name"], dataset["sealed"]) == ("Größe", True)
    assert read_as.items() <= dataset["read_as"].items()
    rows = each_api.get(f"/v1/datasets/{dataset['id']}/rows").json()["items"]
    assert [list(row.values()) for row in rows] == [["1", "é"], [None, "2"], ["3", None]]


@both_routes
def test_options_left_blank_are_left_out(api, send):
    names = UploadOptions.model_fields
    assert send(api, CSV, dict.fromkeys(names, "")).json()["read_as"] == api.upload(CSV)["read_as"]


@both_routes
@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        ({"delimeter": ";"}, "unknown_field", "Did you mean 'delimiter'?"),
        ({"delimiter": ";;"}, "invalid_request", "one character"),
        ({"delimiter": [";", ","]}, "invalid_request", "once"),
        ({"skip_rows": -1}, "invalid_request", "skip_rows"),
        ({"name": "a\0"}, "invalid_request", "NUL"),
        ({"format": "parquet"}, "unreadable_file", "Parquet"),
    ],
)
def test_a_bad_option_is_refused(api, send, options, code, said):
    problem = problem_of(send(api, CSV, options), 422)
    assert problem["code"] == code
    assert said in problem["detail"]


def test_the_form_of_the_docs_starts_blank_and_repeats_list_entries(api):
    document = api.get("/openapi.json").json()
    form = document["paths"]["/v1/datasets"]["post"]["requestBody"]["content"]["multipart/form-data"]
    fields = form["schema"]["properties"]
    assert [fields[name]["examples"] for name in ("format", "encoding", "delimiter", "header", "name")] == [[""]] * 5
    assert form["encoding"]["missing"] == form["encoding"]["column_types"] == {"explode": True}


def test_the_upload_page_has_every_read_option(api):
    page = api.get("/").text
    assert [name for name in ReadOptions.model_fields if f'name="{name}"' not in page] == []


def test_a_file_sent_the_wrong_way_is_refused(api):
    problem_of(api.post("/v1/datasets", content=CSV), 415)
    problem_of(api.post("/v1/datasets/raw", files={"file": CSV}), 415)
    assert "file=@" in problem_of(api.post("/v1/datasets", files={"file": (None, "data.csv")}), 422)["detail"]
    assert "file=@" in problem_of(api.post("/v1/datasets", files={"name": (None, "x")}), 422)["detail"]


@pytest.mark.parametrize("boundary", ["", "; boundary=b", "; boundary=other"])
def test_a_form_that_is_cut_short_is_refused(api, boundary):
    body = b'--b\r\nContent-Disposition: form-data; name="file"; filename="x"\r\n\r\n' + CSV
    problem_of(api.post("/v1/datasets", content=body, headers={"Content-Type": f"multipart/form-data{boundary}"}), 400)


def test_the_parts_of_a_form_are_checked(api):
    def send(*parts):
        return api.post("/v1/datasets", files=[("file", ("data.csv", CSV)), *parts])

    assert send(("name", ("name", b"sent as a file"))).json()["name"] == "sent as a file"
    assert "twice" in problem_of(send(("file", ("more.csv", CSV))), 422)["detail"]
    for file_name in (None, "name"):
        assert problem_of(send(("name", (file_name, b"x" * (2**23 + 1)))), 413)["code"] == "body_too_large"
    assert problem_of(send_form(api, b""), 422)["code"] == "empty_table"


def test_the_hash_is_the_same_whichever_way_the_table_came(each_api):
    first = each_api.upload(CSV)
    files = [each_api.get(f"/v1/datasets/{first['id']}/file", params={"format": f}) for f in ("csv", "parquet")]
    assert [file.headers["content-type"].split(";")[0] for file in files] == [
        "text/csv",
        "application/vnd.apache.parquet",
    ]
    again = [send_form(each_api, file.content).json() for file in files]
    run = each_api.run("fits", data={"rows": ROWS}, target="y", model={"kind": "baseline"})
    again.append(each_api.get(f"/v1/datasets/{run['request']['data']['dataset_id']}").json())
    assert [dataset["read_as"]["format"] for dataset in again] == ["csv", "parquet", "rows"]
    assert {dataset["sha256"] for dataset in again} == {first["sha256"]}
    assert len({dataset["id"] for dataset in [first, *again]}) == 4


def test_odd_names_and_long_numbers_survive_the_store(each_api):
    row = {"*": 2**63 - 1, "^a$": "x\0", "a\0": 5e-324, "=1+1": True}
    dataset = each_api.upload(parquet({name: [cell] for name, cell in row.items()}))
    stored = each_api.get(f"/v1/datasets/{dataset['id']}").json()
    assert [column["name"] for column in stored["columns"]] == list(row)
    assert each_api.get(f"/v1/datasets/{dataset['id']}/rows").json()["items"] == [row]


@pytest.mark.parametrize(("limit", "sizes"), [(1, [1, 1, 1]), (2, [2, 1]), (3, [3])])
def test_rows_come_in_pages(each_api, limit, sizes):
    found = list(pages(each_api, f"/v1/datasets/{each_api.upload(CSV)['id']}/rows", limit))
    assert ([len(page) for page in found], [row for page in found for row in page]) == (sizes, ROWS)


@pytest.mark.parametrize(
    "query", ["rows?cursor=150", "rows?cursor=-1", "rows?cursor=²", "rows?limit=1001", "file?format=xlsx"]
)
def test_a_bad_query_is_refused(api, query):
    problem = problem_of(api.get(f"/v1/datasets/iris/{query}"), 422)
    assert f"?{problem['errors'][0]['location']}=" in query


@both_routes
def test_an_idempotency_key_gives_the_first_upload(each_api, send):
    key = {"Idempotency-Key": str(uuid.uuid4())}
    problem_of(send(each_api, b"a,b\n1\n", None, key), 422)
    first = send(each_api, CSV, None, key).json()
    assert send(each_api, CSV, None, key).json() == first
    problem_of(send(each_api, CSV + b"3,b\n", None, key), 422)
    problem_of(send(each_api, CSV, {"sealed": True}, key), 422)
    each_api.delete(f"/v1/datasets/{first['id']}")
    assert send(each_api, CSV, None, key).json()["id"] != first["id"]


def send_too_much(api):
    """To a service that takes one megabyte and three rows."""
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="x"\r\n\r\n'
    for path, media_type in [("/v1/datasets", "multipart/form-data; boundary=b"), ("/v1/datasets/raw", "text/csv")]:
        streamed = api.post(path, content=iter([start, b"1,a\n" * 2**19]), headers={"Content-Type": media_type})
        assert "FOLDWISE_MAX_UPLOAD_MB" in problem_of(streamed, 413)["detail"]
        # No byte of the body is sent, so only its stated length can have been refused.
        with closing(HTTPConnection(api.base_url.host, api.base_url.port, timeout=60)) as connection:
            connection.request("POST", path, headers={"Content-Type": media_type, "Content-Length": 10**8})
            assert connection.getresponse().status == 413
    assert problem_of(send_form(api, CSV + b"4,b\n"), 422)["code"] == "too_many_rows"


def test_the_store_holds_exactly_what_is_listed_and_nothing_refused(store_settings):
    def files():
        folder = store_settings["data_dir"]
        return {path.stem for path in folder.rglob("*") if path.parent.name in ("datasets", "scratch")}

    def listed():
        return [dataset["id"] for page in pages(api, "/v1/datasets", 2) for dataset in page]

    with serving(store_settings | {"max_upload_mb": 1, "max_rows": 3}, workers=0) as api:
        first, second, third = (api.upload(CSV)["id"] for _ in range(3))
        for send in (send_form, send_raw):
            problem_of(send(api, b"a,b\n1\n"), 422)
        send_too_much(api)
        assert listed() == [third, second, first, "adult", "iris"]
        assert files() == set(listed())

        assert api.delete(f"/v1/datasets/{second}").status_code == 204
        assert problem_of(api.delete("/v1/datasets/iris"), 409)["code"] == "built_in_dataset"
        api.ok("/v1/fits", data={"dataset_id": first}, target="y", model={"kind": "baseline"})
        problem_of(api.delete(f"/v1/datasets/{first}"), 409)
        assert files() == set(listed()) == {first, third, "adult", "iris"}
        for method, part in [("GET", ""), ("GET", "/rows"), ("GET", "/file"), ("DELETE", "")]:
            assert problem_of(api.request(method, f"/v1/datasets/{second}{part}"), 404)["code"] == "dataset_not_found"


@pytest.mark.parametrize("name", ["iris", "adult"])
def test_a_built_in_is_the_published_table(each_api, name):
    file = each_api.get(f"/v1/datasets/{name}/file", params={"format": "parquet"})
    assert pl.read_parquet(io.BytesIO(file.content)).equals(shared_table(f"{name}.csv"))
    uploaded = each_api.upload(shared_path(f"data/{name}.csv").read_bytes())
    assert each_api.get(f"/v1/datasets/{name}").json()["sha256"] == uploaded["sha256"]


def test_a_sealed_dataset_is_never_trained_on_and_counts_its_evaluations(each_api):
    data = {"dataset_id": each_api.upload(b"y,p\n1.5,1\n2.5,2\n4,3\n", sealed=True)["id"]}
    assert each_api.refused("/v1/fits", data=data, target="y", model={"kind": "linear"})["code"] == "sealed_dataset"
    runs = [each_api.run("evaluations", data=data, target="y", predicted="p") for _ in range(2)]
    assert ["test_set_reused" in codes(run) for run in runs] == [False, True]
    assert each_api.get(f"/v1/datasets/{data['dataset_id']}").json()["times_evaluated"] == 2


def test_a_model_of_adult_data_is_evaluated_on_adult_test(api):
    names = shared_table("adult.csv").columns
    train, test = (shared_path(f"data/raw/adult.{part}").read_bytes() for part in ("data", "test"))
    problem = {"target": names[-1], "features": ["age"], "model": {"kind": "baseline"}}
    fit = api.run("fits", data={"dataset_id": api.upload(train, column_names=names)["id"]}, **problem)
    request = {"model_id": fit["result"]["model_id"], "target": names[-1], "metrics": ["accuracy"]}

    refusal = api.refused("/v1/evaluations", data={"dataset_id": api.upload(test, column_names=names)["id"]}, **request)
    assert "'<=50K.'" in refusal["detail"]
    mended = api.upload(test, column_names=names, strip_suffix=f"{names[-1]}:.")
    run = api.run("evaluations", data={"dataset_id": mended["id"]}, **request)
    # UCI's test file has 12,435 rows of the majority class in 16,281.
    assert run["result"]["metrics"]["accuracy"]["value"] == pytest.approx(12_435 / 16_281)


@both_routes
@pytest.mark.parametrize("write", [parquet, json_lines])
def test_nested_predictions_go_from_upload_to_report(api, send, write):
    shares = [0.1, 0.4, 0.35, 0.8]
    columns = {"label": [0, 0, 1, 1], "probs": [[1 - p, p] for p in shares], "scores": [{"judge": p} for p in shares]}
    content = write(columns | {"tokens": [[1], [1, 2], [], [3]], "raw": [[[1]]] * 4})
    detail = problem_of(send(api, content), 422)["detail"]
    assert "`exclude_columns=tokens`, `exclude_columns=raw`" in detail

    dataset = send(api, content, {"exclude_columns": ["tokens", "raw"]}).json()
    assert [column["name"] for column in dataset["columns"]] == ["label", "probs[0]", "probs[1]", "scores.judge"]
    assert dataset["read_as"]["exclude_columns"] == ["tokens", "raw"]
    for source in ({"probabilities": {"0": "probs[0]", "1": "probs[1]"}}, {"scores": "scores.judge"}):
        run = api.run("evaluations", data={"dataset_id": dataset["id"]}, target="label", **source)
        # Three of the four pairs are in order.
        assert run["result"]["metrics"]["roc_auc"]["value"] == 0.75
        assert api.get(f"/v1/runs/{run['id']}/report").status_code == 200


def test_an_upload_that_would_fill_the_disk_is_refused(tmp_path):
    with serving({"data_dir": tmp_path, "min_free_mb": shutil.disk_usage(tmp_path).total // 2**20}, workers=0) as api:
        for send in (send_form, send_raw):
            assert problem_of(send(api, CSV), 507)["code"] == "insufficient_storage"
        assert [dataset["id"] for dataset in api.get("/v1/datasets").json()["items"]] == ["adult", "iris"]
