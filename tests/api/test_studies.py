"""Studies over HTTP, as their clients use them."""

import json
import uuid

import pytest

from tests.support.searching import choice, floats, ints, wavy
from tests.support.service import codes, problem_of
from tests.support.shared import pitfall, published


class Study:
    def __init__(self, api, space, kind="grid", direction="maximize", seed=0, **search):
        self.api = api
        self.made = api.ok("/v1/studies", space=space, search={"kind": kind, **search}, direction=direction, seed=seed)
        self.path = f"/v1/studies/{self.made['id']}"

    def ask(self, **body):
        return self.api.ok(f"{self.path}/trials", **body)

    def tell(self, number, **body):
        return self.api.put(f"{self.path}/trials/{number}", json=body)

    def get(self):
        return self.api.get(self.path).json()

    def run(self, function):
        """The finished study, and its trials in their order."""
        trials = []
        while trial := self.ask()["trial"]:
            trials.append(self.tell(trial["number"], value=function(**trial["params"])).raise_for_status().json())
        assert self.ask() == {"trial": None, "finished": True}
        return self.get(), trials


@pytest.fixture(scope="module")
def example():
    return published()["search_example"]


def search_example(api, example, kind, step=None, **search):
    space = {"p": floats(example["low"], example["high"], step=step)}
    study, trials = Study(api, space, kind, example["direction"], **search).run(wavy)
    assert study["status"] == "finished"
    assert study["n_trials"] == len({trial["params"]["p"] for trial in trials}) == len(trials)
    assert study["best"] == max(trials, key=lambda trial: trial["value"])
    return study["best"]["params"]["p"], trials


def test_the_example_by_grid(api, example):
    assert wavy(example["optimum"]["p"]) == pytest.approx(example["optimum"]["value"], abs=1e-5)
    best, trials = search_example(api, example, "grid", 0.1)
    assert (best, len(trials)) == (4.1, 101)


@pytest.mark.parametrize(("restarts", "expected"), [(0, 6.9), (20, 4.1)])
def test_the_example_by_hill_climbing(api, example, restarts, expected):
    assert search_example(api, example, "hill_climbing", 0.1, start={"p": 8.5}, restarts=restarts)[0] == expected


def test_the_example_by_random_search(api, example):
    best, trials = search_example(api, example, "random", trials=100)
    assert (best, len(trials)) == (pytest.approx(example["optimum"]["p"], abs=0.3), 100)


def test_the_example_by_bayesian_search(api, example):
    best, trials = search_example(api, example, "bayesian", trials=25)
    assert best == pytest.approx(example["optimum"]["p"], abs=0.05)
    assert [trial["phase"] for trial in trials] == ["warmup"] * 5 + ["guided"] * 20


def test_t01_steps_are_decimal_and_include_both_ends(api):
    given, right = pitfall("T01")
    _, trials = Study(api, {"x": floats(**given)}).run(lambda x: x)
    assert [trial["params"]["x"] for trial in trials] == right["values"]


def test_choices_come_back_as_they_went_in(each_api):
    values = [1, 1.0, True, "1", None, "", "a\0é", 0, False, 1e22, 2**70]
    study = Study(each_api, {"z": choice(*values), "a": ints(3, 3)})
    finished, trials = study.run(lambda z, a: float(z is True))
    listed = each_api.get(f"{study.path}/trials").json()["items"]
    assert json.dumps([trial["params"] for trial in trials]) == json.dumps([{"z": z, "a": 3} for z in values])
    assert json.dumps(listed[::-1]) == json.dumps(trials)
    assert json.dumps(finished["space"]["z"]["values"]) == json.dumps(values)
    assert finished["best"]["params"]["z"] is True


def test_a_study_waits_for_its_pending_trials(each_api):
    study = Study(each_api, {"n": ints(1, 3)}, direction="minimize")
    assert [study.ask(client_id=client)["trial"]["number"] for client in "abacb"] == [0, 1, 0, 2, 1]
    assert study.ask(client_id="d") == {"trial": None, "finished": False}
    study.tell(2, value=-1.5)
    assert study.tell(0, failed=True).json()["status"] == "failed"
    expected = {"status": "open", "n_trials": 3, "n_completed": 1, "n_failed": 1, "n_pending": 1, "max_trials": 3}
    assert study.get().items() >= expected.items()
    study.tell(1, value=-1.5)
    assert (study.get()["status"], study.get()["best"]["number"]) == ("finished", 1)


def test_the_first_answer_stands(each_api):
    study = Study(each_api, {"n": ints(1, 3)})
    study.ask()
    assert study.tell(0, value=0.1).json() == study.tell(0, value=0.1, failed=False).json()
    for other in ({"value": 0.2}, {"failed": True}):
        assert problem_of(study.tell(0, **other), 409)["code"] == "trial_already_answered"
    for number in (1, -1, 10**30):
        assert problem_of(study.tell(number, value=1), 404)["code"] == "trial_not_found"
    assert (study.get()["n_completed"], study.get()["best"]["value"]) == (1, 0.1)


@pytest.mark.parametrize(
    "body", ["{}", '{"failed": false}', '{"value": 1, "failed": true}', '{"value": NaN}', '{"value": true}']
)
def test_an_answer_is_a_finite_value_or_a_failure(api, body):
    study = Study(api, {"n": ints(1, 3)})
    study.ask()
    problem_of(api.put(f"{study.path}/trials/0", content=body, headers={"Content-Type": "application/json"}), 422)
    assert study.get()["n_pending"] == 1


def test_defaults_are_echoed(api):
    space = {"x": floats(0, 10, step=0.5), "c": choice("a", "b"), "n": ints(1, 9)}
    climb = Study(api, space, "hill_climbing", start={"n": 2.0}).made
    start = {"x": 5.0, "c": "a", "n": 2}
    assert climb["search"] == {"kind": "hill_climbing", "start": start, "restarts": 0, "trials": 200}
    assert (climb["trial_timeout_seconds"], climb["best"]) == (3600, None)
    assert Study(api, space, "bayesian").made["search"] == {"kind": "bayesian", "trials": 50, "warmup": 6}


def test_a_best_trial_at_the_edge_is_a_warning(api):
    at_edge, inside = (Study(api, {"n": ints(1, 3)}).run(score)[0] for score in (lambda n: n, lambda n: -abs(n - 2)))
    assert (codes(at_edge), codes(inside)) == ({"optimum_at_edge"}, set())
    assert "'n' is 3, and its `high` is 3" in at_edge["warnings"][0]["message"]


def test_a_space_that_cannot_be_searched_is_refused(api):
    problem = api.refused("/v1/studies", space={"x": floats(0, 1)}, search={"kind": "grid"}, direction="minimize")
    assert (problem["code"], problem["errors"][0]["location"]) == ("invalid_space", "space.x.step")


def test_idempotency_keys_last_as_long_as_their_study(each_api):
    def post(path, key, body):
        return each_api.post(path, json=body, headers={"Idempotency-Key": key})

    making, asking = uuid.uuid4().hex, uuid.uuid4().hex
    body = {"space": {"n": ints(1, 3)}, "search": {"kind": "grid"}, "direction": "minimize"}
    for _ in range(2):
        made = post("/v1/studies", making, body)
        path = made.headers["Location"]
        assert (made.status_code, post("/v1/studies", making, body).json()) == (201, each_api.get(path).json())
        assert [post(f"{path}/trials", asking, {}).json()["trial"]["number"] for _ in range(2)] == [0, 0]
        for reused in (post("/v1/studies", making, body | {"seed": 1}), post(f"{path}/trials", making, {})):
            assert problem_of(reused, 422)["code"] == "idempotency_key_reused"
        assert each_api.delete(path).status_code == 204
        assert problem_of(each_api.get(f"{path}/trials"), 404)["code"] == "study_not_found"


def test_lists_are_paged_newest_first(each_api):
    older, study = (Study(each_api, {"n": ints(1, 4)}) for _ in range(2))
    first = each_api.get("/v1/studies", params={"limit": 1}).json()
    second = each_api.get("/v1/studies", params={"limit": 1, "cursor": first["next_cursor"]}).json()
    assert first["items"] + second["items"] == [study.made, older.made]

    study.run(lambda n: n)
    first = each_api.get(f"{study.path}/trials", params={"limit": 2}).json()
    second = each_api.get(f"{study.path}/trials", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert [trial["number"] for trial in first["items"] + second["items"]] == [3, 2, 1, 0]
    assert second["next_cursor"] is None
    assert each_api.get(f"{older.path}/trials").json() == {"items": [], "next_cursor": None}
    assert problem_of(each_api.get(f"{study.path}/trials?cursor=x"), 422)["code"] == "invalid_cursor"
