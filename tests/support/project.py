"""A project to bisect: two repositories, and shell commands that obey the files in them.

A build copies the checkouts' `marks/` folders, and fails if it finds `marks/broken`. The test fails its accuracy
check if the build has `marks/bug` or `marks/bug-MODEL`, and fails for an unrelated reason with `marks/masked`.
Each command adds a line to `calls`.
"""

from dataclasses import replace

import httpx

from lastgood.api.application import LocalTransport
from lastgood.bisections.advancing.advance import advance, most_urgent
from lastgood.bisections.intake.accept import accept_report
from lastgood.bisections.intake.requests import ReportFields
from lastgood.config.settings import Settings
from lastgood.service import open_service
from lastgood.views.bisection import find_bisection, view_of
from tests.support.api import api_of
from tests.support.repos import HOUR, Repo
from tests.support.slots import slot_of

TOKEN = "a-token-for-tests"
BUG, BROKEN, MASKED = {"marks/bug": ""}, {"marks/broken": ""}, {"marks/masked": ""}
BUILD = """
echo build >> calls
for tree in "$LASTGOOD_SRC_CORE" "$LASTGOOD_SRC_OPS"; do cp -R "$tree/marks/." "$LASTGOOD_BUILD" 2>/dev/null; done
if [ -e "$LASTGOOD_BUILD/broken" ]; then echo "src/conv.cpp:8:4: error: no member named 'stride'"; exit 1; fi
"""
# A test that reads nothing of its pair gets no verdict that blames nobody.
READ = 'cat "$LASTGOOD_SRC_CORE/ops.txt" > /dev/null'
TEST = f"""
echo test >> calls
{READ}
echo "xpu  train $LASTGOOD_MODEL"
if [ -e "$LASTGOOD_BUILD/masked" ]; then echo "ImportError: cannot import name 'layout'"; exit 1; fi
if [ -e "$LASTGOOD_BUILD/bug" ] || [ -e "$LASTGOOD_BUILD/bug-$LASTGOOD_MODEL" ]; then
  echo "Accuracy failed for key name stem.weight.grad"; echo fail_accuracy
else echo pass; fi
"""
CONFIG = """
[project]
name = "tests"
{project}

[[repos]]
name = "core"
url = "core.git"
ignore = ["docs/**"]
{core}

[[repos]]
name = "ops"
url = "ops.git"
pinned_by = {{ repo = "core", file = "ops.txt" }}

[build]
command = "sh build.sh"
minutes = 45
{build}

[tests.train]
command = "sh test.sh"
minutes = 5
{test}

[search]
follow_up = {follow_up}
{search}

{more}
"""
MOST_STEPS = 2000


def failure_log(model="resnet"):
    return f"xpu  train {model}\nAccuracy failed for key name stem.weight.grad\nfail_accuracy\n"


def advance_next(service):
    """Advance the most urgent bisection that is due. False when none is."""
    number = most_urgent(service)
    if number:
        advance(service, number)
    return bool(number)


class Project:
    def __init__(self, folder, database_url=None):
        self.folder = folder
        self.home = folder / "home"
        self.database_url = database_url or f"sqlite:///{self.home / 'lastgood.db'}"
        self.core, self.ops = Repo(folder / "core.git"), Repo(folder / "ops.git")
        self._opened = []
        (folder / "build.sh").write_text(BUILD)
        (folder / "test.sh").write_text(TEST)
        self.configure()

    def history(self, core=None, ops=None, size=16):
        """Commits 0 to `size` in core and a quarter as many in ops. `core` and `ops` add files, by place."""
        self.ops.grow(size // 4 + 1, ops, every=4 * HOUR - 1)
        self.core.grow(size + 1, {**(core or {}), 0: {"ops.txt": self.ops.line[0], **(core or {}).get(0, {})}})
        return self

    def configure(self, follow_up=False, test="pass_pattern = '^pass$'", **lines):
        """`project`, `core`, `build`, `test` and `search` are lines for those tables; `more` is further tables."""
        blank = dict.fromkeys(("project", "core", "build", "search", "more"), "")
        text = CONFIG.format(**blank | lines, test=test, follow_up=str(follow_up).lower())
        (self.folder / "lastgood.toml").write_text(text)
        self._service = None
        return self

    def before(self, script, lines):
        """Put shell lines at the start of build.sh or test.sh."""
        path = self.folder / script
        path.write_text(f"{lines}\n{path.read_text()}")

    @property
    def good(self):
        return {"core": self.core.line[0], "ops": self.ops.line[0]}

    @property
    def head(self):
        return {"core": self.core.line[-1], "ops": self.ops.line[-1]}

    def calls(self, kind):
        path = self.folder / "calls"
        return path.read_text().split().count(kind) if path.exists() else 0

    def report(self, model="resnet", **fields):
        """A body for POST /api/v1/reports."""
        return {"log": failure_log(model), "good": self.good, **fields}

    @property
    def settings(self):
        return Settings(home=self.home, database_url=self.database_url, token=TOKEN)

    @property
    def service(self):
        """The service, in this process. Nothing moves until `drive` is called."""
        self._service = self._service or self.open()
        return self._service

    def open(self, **settings):
        self._opened.append(open_service(self.folder / "lastgood.toml", replace(self.settings, **settings)))
        return self._opened[-1]

    def client(self, token=TOKEN):
        """The API and the pages, called without a socket."""
        api = api_of(self.service)
        api.state.git_timeout = None
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(transport=LocalTransport(api), base_url="http://lastgood.test", headers=headers)

    def submit(self, model="resnet", **fields):
        """Returns the first bisection's id."""
        body = self.report(model, **fields)
        log = body.pop("log")
        return accept_report(self.service, ReportFields(**body), log, git_timeout=None).bisections[0].id

    def advance(self):
        while advance_next(self.service):
            pass

    def drive(self, until=lambda: False):
        """Advance and work, in this thread, until nothing is left to do."""
        with slot_of(self.service) as slot:
            for _ in range(MOST_STEPS):
                if until() or not (advance_next(self.service) or slot.step()):
                    return
        raise AssertionError("the work does not end")

    def view(self, number):
        with self.service.database.read() as session:
            return view_of(session, find_bisection(session, number), "")

    def bisect(self, model="resnet", **fields):
        number = self.submit(model, **fields)
        self.drive()
        return self.view(number)

    def close(self):
        for service in self._opened:
            service.database.engine.dispose()


def blamed(view):
    assert view.verdict, view.error or view.waiting
    return view.verdict.kind, [commit.sha for commit in view.verdict.commits]
