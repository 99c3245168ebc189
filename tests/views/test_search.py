"""The search box."""

from sqlalchemy import update

from lastgood.store.tables import Bisection
from tests.ledger.nights import Nights

BLAMED = {
    "ten": 'core 0a1b2c3d4e Revert "Fuse the bias (v2)" (#10) Zoë Ångström #10',
    "many": "core 5f6a7b8c9d Undo the bias of PR 7, and fuse (#1012) Dev #1012",
}
FINDS = {
    "PR 1012": ["many"],
    "pr#10": ["ten"],
    "pull request 10": ["ten"],
    "#10": ["ten"],
    "(#10)": ["ten"],
    "#101": [],
    "https://git.test/a/b/pull/10/files": ["ten"],
    '"fuse the bias"': ["ten"],
    "“Fuse  the bias (v2)” core": ["ten"],
    '"Revert "Fuse the bias (v2)" (#10)"': ["ten"],
    "'Undo the bias'": ["many"],
    '"bias of PR 7"': ["many"],
    '"fuse the': ["many", "ten"],
    "ångström": ["ten"],
    "ZOË": ["ten"],
    "a\u030angstro\u0308m": ["ten"],
    "å(.*\\[": [],
}


def test_a_commit_is_found_as_people_write_it(project):
    project.history()
    numbers = {model: project.submit(model) for model in BLAMED}
    with project.service.database.write() as session:
        for model, text in BLAMED.items():
            session.execute(update(Bisection).where(Bisection.id == numbers[model]).values(blamed_text=text))
    with project.client() as client:
        answers = {query: client.get("/api/v1/bisections", params={"q": query}).json()["items"] for query in FINDS}
    assert {query: [it["model"] for it in items] for query, items in answers.items()} == FINDS


def test_a_case_is_found_in_any_letter_case(project):
    nights = Nights(project.history())
    nights.upload(1, Ångnet="pass", resnet="pass")
    assert [case["model"] for case in nights.get(search="ång")["items"]] == ["Ångnet"]
