from lastgood.store.tokens import Scope, create_token
from tests.web.visitor import Visitor, text_of


def test_signing_out_works_from_a_tab_of_an_earlier_sign_in_but_not_from_another_site(plain_project):
    visitor = Visitor(plain_project.service)
    assert visitor.http.post("/sign-out", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert visitor.is_signed_in
    for _ in range(2):
        assert visitor.http.post("/sign-out", data={"csrf": "old"}).headers["location"] == "/sign-in"
        assert not visitor.is_signed_in


def test_a_work_token_signs_nobody_in(plain_project):
    with plain_project.service.database.write() as session:
        token = create_token(session, "worker", Scope.WORK)
    answer = Visitor(plain_project.service, None).http.post("/sign-in", data={"token": token})
    assert ("only for lastgood worker" in text_of(answer).replace("`", ""), dict(answer.cookies)) == (True, {})
