"""A Label Studio project as a source, against a stand-in for its API."""

import itertools

import pytest

from alp_agents.campaign.connectors import label_studio
from alp_gym.support.errors import InputError


class Project:
    def __init__(self):
        self.tasks, self.labels, self.loses_a_reply, self._ids = [], ["No", "Yes"], False, itertools.count(1)
        self.before_export = lambda: None

    def __call__(self, path, headers, body):
        if path == "/api/token/refresh/" and body == {"refresh": "a.b.c"}:
            return 200, {"access": "short-lived"}
        if headers["Authorization"] not in ("Token right", "Bearer short-lived"):
            return 401, {"detail": "Invalid token."}
        if path == "/api/projects/7/import":
            self.tasks += [{"id": next(self._ids), "annotations": []} | task for task in body]
            lost, self.loses_a_reply = self.loses_a_reply, False
            return (502 if lost else 201), {}
        if path.startswith("/api/projects/7/export"):
            self.before_export()
            return 200, self.tasks
        config = {"mood": {"type": "Choices", "labels": self.labels}}
        replies = {
            "/api/users": [{"id": 1, "email": "ann@example.org"}],
            "/api/projects/7": {"parsed_label_config": config},
        }
        return (200, replies[path]) if path in replies else (404, {})

    def annotate(self, task, choice):
        result = [{"from_name": "mood", "value": {"choices": [choice]}}] * bool(choice)
        annotation = {"id": next(self._ids), "completed_by": 1, "result": result, "was_cancelled": not choice}
        task["annotations"].append(annotation | {"updated_at": "2030-01-01T00:00:00Z"})


@pytest.fixture
def project():
    return Project()


@pytest.fixture
def campaign(start, items, serve, project, monkeypatch):
    monkeypatch.setenv("TOKEN", "right")
    monkeypatch.setattr(label_studio, "FIRST_WAIT", 0.001)
    source = {
        "source": "team",
        "price": 0.1,
        "label_studio": serve(project),
        "project": 7,
        "api_key_env": "TOKEN",
    }
    return start(items(8), payments=[], sources=[source], batch_size=4)


def test_tasks_are_posted_once_and_come_back_with_their_annotators(campaign, project, monkeypatch):
    project.loses_a_reply = True
    with pytest.raises(InputError, match="status 502"):
        campaign.run()
    monkeypatch.setenv("TOKEN", "a.b.c")
    done = campaign.run()
    assert (done.reason, done.answers, len(project.tasks)) == (
        "person",
        0,
        4,
    ) and "/projects/7" in done.next_step.words

    for task, choice in zip(project.tasks, ["Yes", "No", ""], strict=False):
        project.annotate(task, choice)
    assert (campaign.run().spent, campaign.run().spent, len(project.tasks)) == (0.2, 0, 4)
    assert campaign.workers()["answers"].to_dict() == {("team", "ann@example.org"): 2}

    # Only a skipped task is left, so the run moves on. A correction and a late answer still count.
    project.annotate(project.tasks[3], "No")
    assert (campaign.run().batch.number, len(project.tasks)) == (2, 8)
    project.tasks[0]["annotations"][0]["result"][0]["value"]["choices"] = ["No"]
    project.annotate(project.tasks[2], "Yes")
    assert campaign.run().spent == 0.1
    assert campaign.export()["majority"].tolist() == ["no", "no", "yes", "no"]


def test_a_run_can_wait_for_the_annotators(campaign, project):
    project.before_export = lambda: [
        project.annotate(task, "Yes") for task in project.tasks if not task["annotations"]
    ]
    done = campaign.run(wait=0.01)
    assert (done.reason, done.answers, done.spent) == ("over", 8, 0.8)


def test_a_wrong_token_or_interface_stops_the_run_before_anything_is_posted(campaign, project, monkeypatch):
    project.labels = ["Yes", "Maybe"]
    with pytest.raises(InputError, match="needs <Choices> with each of 'no', 'yes'"):
        campaign.run()
    for token, message in (("wrong", "refused the key in TOKEN"), ("", "in the environment variable TOKEN")):
        monkeypatch.setenv("TOKEN", token)
        with pytest.raises(InputError, match=message):
            campaign.run()
    assert not project.tasks and not len(campaign.accounts().batches)
