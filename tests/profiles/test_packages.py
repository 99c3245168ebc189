import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.profiles.machine import NO_EVIDENCE

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("profiles")]


def test_each_pair_runs_with_the_versions_that_it_pins(good, upstream):
    old = good.test("accuracy", model="tiny_net").seen["packages"]
    new = (
        replace(good, pair=(upstream.newer_pins, upstream.ops_pinned))
        .test("accuracy", model="tiny_net")
        .seen["packages"]
    )
    assert (old["timm"], old["pytorch-triton-xpu"], old["numpy"]) == ("1.0", "3.3+gitaaaaaaaa", "1.0")
    assert (new["timm"], new["triton-xpu"]) == ("2.0", "3.4+gitbbbbbbbb")
    assert "+git" in old["torch"]
    assert "pyelftools" in new


def test_triton_that_has_no_wheel_is_built_with_the_tools_that_it_needs(good, upstream):
    packages = replace(good, pair=(upstream.no_triton_wheel, upstream.ops_pinned)).passes().seen["packages"]
    assert (packages["triton"], "pyelftools" in packages) == ("3.5", True)


def test_index_that_is_down_starts_no_build_of_triton(new_xpu, good, tmp_path):
    class Down(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(502)

    machine = new_xpu()
    with HTTPServer(("127.0.0.1", 0), Down) as index:
        threading.Thread(target=index.serve_forever).start()
        machine.set("settings.sh", NIGHTLY_INDEX=f"http://127.0.0.1:{index.server_port}/whl/xpu")
        done = replace(good, machine=machine).test("accuracy", {"PIP_RETRIES": "0"}, model="tiny_net", cache=tmp_path)
        index.shutdown()
    assert (done.status, "does not answer for triton-xpu" in done.log) == (NO_EVIDENCE, True), done.log


@pytest.mark.parametrize(("name", "version"), [("timm", "2.0"), ("triton", "3.5")])
def test_package_that_the_search_varies_is_used_in_place_of_the_pinned_one(xpu, upstream, good, name, version):
    source = {f"LASTGOOD_SRC_{name.upper()}": getattr(upstream, name).path}
    own = xpu.build((), f"lastgood_profile/run build-package {name}", **source)
    packages = good.passes(variables={f"LASTGOOD_BUILD_{name.upper()}": own.folder}).seen["packages"]
    assert (packages[name], "pytorch-triton-xpu" in packages) == (version, name == "timm")


def test_fresh_checkouts_and_an_empty_cache_install_nothing_anew(new_xpu, upstream, good, tmp_path):
    good.passes()
    before = sorted(upstream.environments.iterdir())
    (tmp_path / "environments").symlink_to(upstream.environments)
    control = {"LASTGOOD_CACHE": tmp_path, "TMPDIR": tmp_path}
    new_xpu().build(good.pair, **control).passes(variables=control)
    assert sorted(upstream.environments.iterdir()) == before
