"""Signing in, scopes, and forms from elsewhere."""

import re

import pytest
from sqlalchemy import select, update

from lastgood.store.tables import State
from lastgood.store.tables.access import SignIn
from lastgood.store.tokens import Scope, create_token, revoke_token
from lastgood.web import sign_in_link
from tests.support.project import TOKEN
from tests.web.visitor import Visitor, text_of


def token_of(project, scope):
    with project.service.database.write() as session:
        return create_token(session, "ci", scope)


def link_of(service):
    return sign_in_link(service, "http://lastgood.test/")


def expire_all(project):
    with project.service.database.write() as session:
        session.execute(update(SignIn).values(expires_at=0))


@pytest.mark.slow
def test_a_stranger_is_sent_to_sign_in_from_every_page(scene):
    stranger = Visitor(scene.project.service, token=None)
    parts = ("/bisections/1/search", "/comparison?passing=1&failing=2", "/runs/1/log", "/runs/1/files/layers.json")
    for address in (*scene.addresses.values(), *parts, "/last-known-good.csv"):
        assert stranger.get(address).url.path == "/sign-in", address


def test_the_link_signs_in_one_person_as_admin_even_with_no_token_set(project):
    service = project.open(token=None)
    link, first, second = link_of(service), Visitor(service, None), Visitor(service, None)
    assert first.get(link).url == "http://lastgood.test/"
    assert first.post("/bisections/1/cancel").status_code == 404
    assert "has been used" in text_of(second.get(link))
    assert not second.is_signed_in
    assert first.get(link).url.path == "/"


def test_links_and_cookies_expire(plain_project):
    link, early, late = (
        link_of(plain_project.service),
        Visitor(plain_project.service),
        Visitor(plain_project.service, None),
    )
    expire_all(plain_project)
    assert late.get(link).status_code == 403
    assert not early.is_signed_in


def test_a_links_code_is_no_cookie(scene):
    visitor = Visitor(scene.project.service, None)
    visitor.http.cookies.set("lastgood", link_of(scene.project.service).partition("=")[2])
    assert not visitor.is_signed_in


@pytest.mark.parametrize("token", ["", "wrong"])
def test_a_wrong_token_signs_nobody_in_even_where_anyone_may_read(plain_project, token):
    visitor = Visitor(plain_project.configure(more="[access]\nanonymous_read = true").service, None)
    assert "unknown" in text_of(visitor.http.post("/sign-in", data={"token": token}))
    assert not visitor.is_signed_in


def test_revoking_a_token_signs_its_holder_out(plain_project):
    visitor = Visitor(plain_project.service, token_of(plain_project, Scope.READ))
    assert visitor.is_signed_in
    with plain_project.service.database.write() as session:
        revoke_token(session, "ci")
    token_of(plain_project, Scope.ADMIN)
    assert not visitor.is_signed_in


def test_a_sign_in_outlasts_a_restart_but_not_a_new_service_token(plain_project):
    cookies = Visitor(plain_project.service).http.cookies
    for token, lasts in ((TOKEN, True), ("another", False)):
        visitor = Visitor(plain_project.open(token=token), None)
        visitor.http.cookies = cookies
        assert visitor.is_signed_in == lasts


def test_a_cookie_is_worthless_after_signing_out(scene):
    visitor = Visitor(scene.project.service)
    cookie = visitor.http.cookies["lastgood"]
    visitor.post("/sign-out")
    visitor.http.cookies.set("lastgood", cookie)
    assert not visitor.is_signed_in


def test_the_cookie_is_hidden_from_scripts_the_database_and_the_api(plain_project):
    visitor = Visitor(plain_project.service, None)
    answer = visitor.http.post("/sign-in", data={"token": TOKEN})
    assert re.search("HttpOnly.*SameSite=lax", answer.headers["set-cookie"])
    with plain_project.service.database.read() as session:
        stored = str(session.execute(select(SignIn.__table__)).one())
    assert TOKEN not in stored + answer.headers["set-cookie"]
    assert visitor.http.cookies["lastgood"] not in stored
    assert visitor.get("/api/v1/workers").status_code == 401


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/bisections?q=a", "/bisections?q=a"), ("//a.test", "/"), ("/\\a.test", "/"), ("https://a.test", "/")],
)
def test_signing_in_leads_on_only_to_our_own_pages(scene, wanted, reached):
    answer = Visitor(scene.project.service, None).http.post("/sign-in", data={"token": TOKEN, "next": wanted})
    assert answer.headers["location"] == reached


@pytest.mark.parametrize(("scope", "submits"), [(Scope.READ, False), (Scope.SUBMIT, True)])
def test_only_an_admin_corrects_and_a_reader_cannot_submit_or_cancel(plain_project, scope, submits):
    number = plain_project.history().submit()
    visitor = Visitor(plain_project.service, token_of(plain_project, scope))
    assert ("Cancel" in visitor.read(f"/bisections/{number}")) == submits
    assert visitor.post(f"/bisections/{number}/cancel").status_code == (200 if submits else 403)
    assert plain_project.view(number).state is (State.CANCELLED if submits else State.QUEUED)
    for action in ("reopen", "wrong", "suspects", "skip"):
        assert visitor.post(f"/bisections/{number}/{action}").status_code == 403
    assert visitor.post("/runs/1/retract").status_code == 403
    assert visitor.post("/submit", log="pass").is_success == submits


def test_anonymous_reading_shows_pages_and_changes_nothing(plain_project):
    number = plain_project.configure(more="[access]\nanonymous_read = true").history().submit()
    visitor = Visitor(plain_project.service, None)
    assert "resnet" in visitor.read("/")
    assert visitor.http.post(f"/bisections/{number}/cancel", data={"csrf": ""}).headers["location"] == "/sign-in"
    assert plain_project.view(number).state is State.QUEUED


def test_a_form_needs_the_token_of_its_own_sign_in(plain_project):
    number = plain_project.history().submit()
    visitor, other = Visitor(plain_project.service), Visitor(plain_project.service)
    others = re.search(r'name="csrf" value="(\w+)"', other.get("/").text)[1]
    for csrf in ("", "é", others):
        assert visitor.post(f"/bisections/{number}/cancel", csrf=csrf).status_code == 403
    assert plain_project.view(number).state is State.QUEUED


@pytest.mark.parametrize("headers", [{"Origin": "http://a.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}])
def test_another_site_cannot_sign_somebody_in(scene, headers):
    assert (
        Visitor(scene.project.service, None).http.post("/sign-in", data={"token": TOKEN}, headers=headers).status_code
        == 403
    )


def test_a_stranger_cannot_make_us_read_a_large_form(scene):
    assert Visitor(scene.project.service, None).http.post("/sign-in", data={"token": "x" * 2**20}).status_code == 413


def test_pages_and_their_errors_allow_no_inline_code(scene):
    visitor = Visitor(scene.project.service)
    for address in ("/", "/bisections/7000", "/?days=many"):
        policy = visitor.get(address).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'; script-src 'self'; style-src 'self';")
