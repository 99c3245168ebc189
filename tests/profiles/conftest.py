import pytest

from tests.profiles.machine import Machine
from tests.profiles.upstream import Upstream


@pytest.fixture(scope="session")
def upstream(tmp_path_factory):
    return Upstream(tmp_path_factory.mktemp("upstream"))


@pytest.fixture(scope="session")
def new_xpu(upstream, tmp_path_factory):
    return lambda **how: Machine(
        tmp_path_factory.mktemp("xpu"), "pytorch-xpu", upstream, [upstream.pytorch, upstream.ops], **how
    )


@pytest.fixture(scope="session")
def xpu(new_xpu):
    return new_xpu()


@pytest.fixture(scope="session")
def good(xpu, upstream):
    return xpu.build((upstream.new_style, upstream.ops_pinned))


@pytest.fixture(scope="session")
def bad(xpu, upstream):
    return xpu.build((upstream.new_style, upstream.ops_broken))


@pytest.fixture(scope="session")
def nightly(xpu, upstream):
    return xpu.build((upstream.old_style, upstream.ops_pinned), xpu.config.prebuilt[-1].fetch, WITH_COMPANIONS="vision")
