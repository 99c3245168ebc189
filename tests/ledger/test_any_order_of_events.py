"""Whatever the order of uploads, mistakes, retractions and verdicts, each planted regression is bisected.

The searches are stood in for by what the planted history says they would find.
"""

import random
from dataclasses import dataclass

import pytest

from tests.ledger.nights import METRIC, conclude

NIGHTS = range(0, 17, 2)
TESTS = f'[tests.speed]\ncommand = "true"\n{METRIC}'
ERRORS = ("RuntimeError: expected scalar type Half", "ImportError: cannot import name 'layout'")


@dataclass
class Model:
    """Each planted commit slows it by a fifth, or changes its error. Before them, some nights are red by chance."""

    is_timed: bool
    planted: list[int]
    unlucky: list[int]

    @classmethod
    def drawn(cls, dice, is_timed):
        planted = sorted(dice.sample(range(3, 16, 2), dice.choice([0, 1, 1, 2, 2])))
        healthy = [night for night in NIGHTS[1:-1] if night < min(planted, default=99)]
        return cls(is_timed, planted, dice.sample(healthy, min(len(healthy), dice.randrange(3))))

    def harm(self, commit):
        return sum(it <= commit for it in self.planted)

    def result(self, night):
        harm = self.harm(night) or int(night in self.unlucky)
        if self.is_timed:
            return {"test": "speed", "status": "pass", "value": 100 * 0.8**harm}
        return {"status": "fail", "log": ERRORS[harm - 1]} if harm else "pass"

    def verdict(self, nights, view, dice):
        good, bad = nights.night_of(view.good), nights.night_of(view.bad)
        culprits = [it for it in self.planted if good < it <= bad]
        if not self.is_timed:
            harm = 1 + (ERRORS[1] in view.finding["cause"])
            if self.harm(good) == harm:
                return {"kind": "environment"}
            culprits = [it for it in culprits if self.harm(it) == harm]
        if not culprits:
            return {"kind": "not_reproduced"}
        culprit = dice.choice(culprits)
        before = nights.pair(culprit - 1)
        fails_otherwise = not self.is_timed and self.harm(culprit - 1)
        proof = [{"run": 1, "pair": before, "outcome": "other", "source": "built"}] if fails_otherwise else []
        return {"before": before, "after": nights.pair(culprit), "proof": proof}

    @property
    def standing(self):
        return ("failing", self.planted[0] - 1, self.planted[0]) if self.planted else ("passing", NIGHTS[-1], None)


def finish_one(nights, models, dice):
    """False if no bisection was left."""
    nights.catch_up()
    queued = nights.http.get("/api/v1/bisections", params={"state": "queued"}).json()["items"]
    if queued:
        view = nights.project.view(dice.choice(queued)["id"])
        conclude(nights.project, view.id, **models[view.model].verdict(nights, view, dice))
    return bool(queued)


def story(nights, name):
    entries = reversed(nights.get(f"/{nights.case(name)['id']}/history")["items"])
    said = " ".join(f"{nights.night_of(it['commits'])}:{it['mark']}/{it['bisection'] or it['value']}" for it in entries)
    return f"{said}; searched {nights.searched(name)}"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_any_order_ends_in_the_same_ledger_with_every_regression_bisected(plain_nights, seed):
    nights, dice = plain_nights, random.Random(seed)
    nights.project.configure(more=TESTS).history()
    models = {f"model{number}": Model.drawn(dice, is_timed=number % 2) for number in range(4)}

    def send(night, under):
        return nights.upload(under, **{name: model.result(night) for name, model in models.items()})["id"]

    # A mistake sends one night's results under another commit, and is retracted when it comes up again.
    mistakes = {(dice.choice(NIGHTS), under): None for under in dice.sample(range(1, 16, 2), 2)}
    events = [*NIGHTS, *mistakes, *mistakes, *["verdict"] * 12]
    dice.shuffle(events)
    if seed % 2:
        in_order = iter(NIGHTS)
        events = [next(in_order) if event in NIGHTS else event for event in events]
    for event in events:
        if event == "verdict":
            finish_one(nights, models, dice)
        elif event in NIGHTS:
            send(event, event)
        elif mistakes[event]:
            nights.retract(mistakes[event])
        else:
            mistakes[event] = send(*event)
    assert not all(finish_one(nights, models, dice) for _ in range(40)), "the bisections do not end"

    for name, model in models.items():
        status, *ends = nights.standing(name)
        assert (status.replace("recovered", "passing"), *ends) == model.standing, (model, story(nights, name))
        culprits = {commit.sha for it in nights.bisections(name) if it.verdict for commit in it.verdict.commits}
        assert culprits == {nights.project.core.line[it] for it in model.planted}, (model, story(nights, name))
