"""What the first release's client needs of today's replies."""

TABLE = {"columns": {"passed": [0, 1, 1, 1] * 5, "flagged": [0, 1, 0, 1] * 5}}
WITHOUT_A_TARGET = [
    {"task": "item_scores", "values": "passed"},
    {"task": "multilabel", "targets": {"bug": "passed"}, "probabilities": {"bug": "flagged"}},
]


def test_a_run_without_a_target_echoes_text_for_it_and_can_be_sent_again(api):
    for body in WITHOUT_A_TARGET:
        run = api.run("evaluations", data=TABLE, **body)
        assert run["request"]["target"] == ""
        assert api.run("evaluations", **run["request"])["summary"] == run["summary"]
