"""The pages of a real service on PostgreSQL, whose only worker has a URL and a token."""

import re
from contextlib import closing

from playwright.sync_api import expect

from lastgood.store.tokens import Scope, create_token
from lastgood.web import sign_in_link
from tests.support.processes import Processes
from tests.support.project import BUG, Project


def test_pages_follow_a_search_from_waiting_for_a_worker_to_its_verdict(tmp_path, postgres_url, page):
    with closing(Project(tmp_path, postgres_url)) as project, closing(Processes(project)) as processes:
        project.configure(follow_up=True).history(core={2: BUG}, size=3)
        project.before("test.sh", "echo halfway; until [ -e go ]; do sleep 0.05; done")
        with project.service.database.write() as session:
            token = create_token(session, "rack", Scope.WORK)
        processes.serve("--no-worker")
        number, url, culprit = processes.submit(project.report()), processes.url, project.core.line[2]
        page.goto(sign_in_link(project.service, url))
        expect(page.locator("#stuck")).to_contain_text("Waiting for a worker")

        processes.worker(
            "--url", url, LASTGOOD_TOKEN=token, LASTGOOD_DATABASE_URL=None, LASTGOOD_HOME=tmp_path / "rack"
        )
        page.goto(f"{url}/workers")
        expect(page.locator("#workers")).to_contain_text("testing")
        page.locator("#workers").get_by_role("link", name=re.compile(r"run \d")).click()
        expect(page.locator("#tail")).to_contain_text("halfway")
        page.goto(f"{url}/bisections/{number}")
        (project.folder / "go").touch()
        expect(page.locator("#verdict-revert")).to_contain_text(f"git revert {culprit}")
        expect(page.locator("#likeliest")).to_contain_text("Change 2")
        expect(page.locator("#comparison")).to_contain_text("Accuracy failed")

        page.goto(f"{url}/?q=%23102+RESNET")
        expect(page.locator(".culprit")).to_contain_text(re.compile("broke 1 case.*a revert fixes it", re.DOTALL))
        for address in ("/bisections", "/last-known-good", "/notifications"):
            assert page.goto(url + address).ok, address
        page.close()
