"""Against moto's S3 server, on loopback."""

import secrets
import subprocess
import sys
from datetime import timedelta

import fsspec.config
import httpx
import pytest

from lastgood.search.records import Outcome
from lastgood.store.files import FileStore
from tests.fleet.relay import Relay
from tests.support.processes import free_port, wait_for
from tests.support.project import BUG
from tests.workers.runs import builds, do_run

pytestmark = [pytest.mark.xdist_group("s3"), pytest.mark.slow]

# The least that S3 takes for a part.
PART = bytes(5 * 2**20)


@pytest.fixture(scope="module")
def network():
    def answers():
        try:
            return httpx.get(f"http://127.0.0.1:{port}/moto-api/", trust_env=False)
        except httpx.TransportError:
            return None

    port = free_port()
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        Relay(port) as relay,
    ):
        try:
            wait_for(answers, "moto to start")
            yield relay
        finally:
            server.terminate()


@pytest.fixture
def bucket(network, monkeypatch):
    """Returns its name, and s3fs on it."""
    options = {"endpoint_url": network.url, "key": "test", "secret": "test", "default_block_size": len(PART)}
    monkeypatch.setitem(fsspec.config.conf, "s3", options | {"config_kwargs": {"retries": {"total_max_attempts": 1}}})
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    network.restore()
    name, s3 = f"bucket-{secrets.token_hex(4)}", fsspec.filesystem("s3")
    s3.mkdir(name)
    return name, s3


@pytest.fixture
def store(bucket, tmp_path):
    return FileStore(f"s3://{bucket[0]}/store", tmp_path, tmp_path)


def unfinished_uploads(bucket):
    return bucket[1].list_multipart_uploads(bucket[0])


def test_s3_that_is_down_is_an_os_error_and_never_a_missing_file(store, network):
    store.write("builds/one", b"whole")
    network.tamper = lambda *_: None
    for use in (
        store.read,
        store.size,
        store.remove,
        lambda key: [*store.blocks(key)],
        lambda key: store.write(key, b""),
    ):
        with pytest.raises(OSError, match=r"127\.0\.0\.1") as failed:
            use("builds/one")
        assert not isinstance(failed.value, FileNotFoundError)
    network.restore()
    assert store.read("builds/one") == b"whole"


def test_upload_that_its_writer_gives_up_leaves_nothing(store, bucket):
    def blocks():
        yield from (PART, PART)
        assert len(unfinished_uploads(bucket)) == 1
        raise EOFError

    store.write("builds/one", b"old")
    with pytest.raises(EOFError):
        store.write_blocks("builds/one", blocks())
    assert (store.read("builds/one"), unfinished_uploads(bucket)) == (b"old", [])


def test_upload_that_could_not_even_be_aborted_is_swept_up(store, bucket, network):
    def blocks():
        yield PART
        network.tamper = lambda *_: None
        yield PART

    store.write_blocks("builds/needed", [PART, PART, b"end"])
    with pytest.raises(OSError, match=r"127\.0\.0\.1"):
        store.write_blocks("builds/one", blocks())
    network.restore()
    assert len(unfinished_uploads(bucket)) == 1
    store.remove_abandoned("builds", {"builds/needed"}, timedelta(0))
    assert (unfinished_uploads(bucket), store.size("builds/needed")) == ([], 2 * len(PART) + 3)


def test_finished_build_waits_for_s3_to_come_back(plain_project, bucket, network, monkeypatch, caplog):
    def down_until_the_worker_waits(_upwards, _passed, data):
        return data if "waits for the store" in caplog.text else None

    monkeypatch.setattr("lastgood_workers.workspace._STORE_WAITS", (0, 0, 0))
    plain_project.history(core={1: BUG}, size=2).configure(more=f'[store]\nurl = "s3://{bucket[0]}/store"')
    bisection = plain_project.submit()
    network.tamper = down_until_the_worker_waits
    run = do_run(plain_project, bisection)
    assert (run.outcome, run.troubles, plain_project.calls("build")) == (Outcome.FAIL, 0, 1)
    assert bucket[1].find(f"{bucket[0]}/store/builds") == [f"{bucket[0]}/store/{builds(plain_project)[0].file}"]
