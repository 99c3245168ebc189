import json

import pytest


@pytest.mark.slow
def test_demo_finds_the_planted_commit_and_its_layer(plain_processes):
    pytest.importorskip("torch", reason="the demo needs torch: pip install '.[demo]'")
    done = plain_processes.run("demo", "--seed", 1, "--json")
    assert done.stderr.startswith("Dashboard: http://127.0.0.1:")
    answer = json.loads(done.stdout)
    verdict = answer["bisections"][0]["verdict"]
    assert [commit["sha"] for commit in verdict["commits"]] == answer["planted"]
    assert (verdict["revert"], verdict["layers"]["first"]["phase"], done.returncode) == ("mends", "backward", 0)
    assert answer["verification"]["fixed"]
