import signal

import pytest

from tests.support.processes import Processes, wait_for
from tests.support.project import BUG, Project

# The first test waits for a second, so both cards are seen at work together. A card used twice at once leaves a mark.
ON_A_CARD = """
before=$(cat "card-$ZE_AFFINITY_MASK" 2>/dev/null) && kill -0 "$before" 2>/dev/null && touch shared-a-card
echo $$ > "card-$ZE_AFFINITY_MASK"
echo "xpu:$ZE_AFFINITY_MASK" >> calls
until grep -q xpu:0 calls && grep -q xpu:1 calls; do sleep 0.05; done
"""


@pytest.mark.slow
def test_builds_and_tests_are_shared_out_to_the_machines_made_for_them(tmp_path, postgres_url, redis_broker, request):
    project = Project(tmp_path, postgres_url).history(core={3: BUG}, size=4)
    project.configure(search="parallel = 2\nconfidence = 0.9", more='[store]\nurl = "store"')
    project.before("test.sh", ON_A_CARD)
    project.before("build.sh", 'echo "built-with:$ZE_AFFINITY_MASK" >> calls')
    processes = Processes(project)
    request.addfinalizer(processes.close)
    processes.variables |= redis_broker
    processes.serve()
    number = processes.submit(project.report())

    def says(words):
        return words in (processes.http.get(f"/api/v1/bisections/{number}").json()["waiting"] or "")

    wait_for(lambda: says("`lastgood worker --builds`"), "it to ask for a builder")
    processes.worker("--builds", LASTGOOD_HOME=tmp_path / "builder")
    wait_for(lambda: says("`lastgood worker --device xpu:0`"), "it to ask for the device")
    tester = processes.worker("--device", "xpu:0", "--device", "xpu:1", LASTGOOD_HOME=tmp_path / "tester")

    assert [commit["sha"] for commit in processes.ended(number)["verdict"]["commits"]] == [project.core.line[3]]
    assert project.calls("xpu:0") > 0 < project.calls("xpu:1")
    assert project.calls("built-with:") >= project.calls("build") > 0
    assert not (tmp_path / "shared-a-card").exists()
    assert processes.kill(tester, signal.SIGTERM) == 0
    assert [slot["queues"] for slot in processes.http.get("/api/v1/workers").json()["workers"]] == [["build"]]
