import json

import pytest

from lastgood.logs import Rules, as_json, clean_text, mask, read
from lastgood.logs.decoding import CHUNK_SIZE
from lastgood.logs.masking import secrets_in

SECRET = "Zq9" * 12
PLACES = [
    "ghp" + "_{}",
    "ghs" + "_123456_eyJhbGciOiJFUzI1NiJ9.a-b.{}",
    "using hf" + "_{}",
    "xoxb" + "-{}",
    "key sk" + "-{}",
    "export HF_TOKEN={}",
    "WANDB_API_KEY = {}",
    '{{"password": "{} and more"}}',
    "password:\x1b[1m{}\x1b[0m",
    "login --token {}",
    "docker login -u ci -p {}",
    "curl -u ci:{} host",
    "Authorization: Bearer {}",
    "git clone https://ci:{}@example.test/a.git",
    "git clone https://{}@example.test/a.git",
    "redis://:p@{}@example.test",
    "https://hooks.slack.com/services/T1/B2/{}",
    "https://example.test/a?X-Amz-Signature={}",
    "eyJ" + "hbGciOiJIUzI1.eyJ" + "zdWIiOiIx.{}",
    "invalid token password={}",
]
KEY = f"-----BEGIN RSA {'PRIVATE'} KEY-----\n" + f"{SECRET}\n" * 20 + f"-----END RSA {'PRIVATE'} KEY-----\n"


@pytest.mark.parametrize("place", PLACES)
def test_secret_is_hidden_in_what_is_stored_and_in_what_is_read(place):
    log = f"RuntimeError: refused: {place.format(SECRET)}\n"
    stored = "".join(clean_text(log))
    assert stored.startswith("RuntimeError: refused")
    assert SECRET not in stored
    assert mask(stored) == stored
    assert read(log).failed
    assert SECRET not in json.dumps(as_json(read(log)))


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=4096 pad_token=[PADDING] eos_token='</s>' token: 17",
        "pytorch: 4fa81c27e6d05b93a1c8f7e2d34b6095ac7e1f08",
        "xpu  eval  hf_DistilBert task-runner-for-the-nightly-build",
        "use_auth_token=None, password=$PASSWORD, if token == expected_value",
        "https://example.test:8080/a@b ssh://git@example.test/a",
        "The password is wrong.",
    ],
)
def test_what_only_looks_like_a_secret_stays(text):
    assert mask(text) == text


def test_private_key_is_hidden_even_across_two_chunks():
    log = "a\n" * (CHUNK_SIZE // 2 - 100) + KEY + "after\n"
    stored = "".join(clean_text(log))
    assert SECRET not in stored
    assert stored.endswith("after\n")
    assert stored.count("\n") == log.count("\n")


def test_secrets_on_one_huge_line_are_hidden_wherever_it_is_cut():
    assert SECRET not in "".join(clean_text(f"step 1, password: {SECRET} " * 40_000))


def test_secret_in_xml_is_hidden_even_when_spelled_with_entities():
    xml = f'<testsuite><testcase name="a"><failure message="no ghp&#95;{SECRET}"/></testcase></testsuite>'
    assert read(xml).findings[0].cause == "no ***"


def test_variable_is_a_secret_by_its_name():
    secret = ("HF_TOKEN", "WANDB_API_KEY", "ARTIFACTORY_PASSWORD", "db_pwd", "GH_PAT", "AWS_SECRET_ACCESS_KEY")
    plain = ("PWD", "PATH", "TOKENIZERS_PARALLELISM", "MAX_TOKENS", "HF_TOKEN_PATH", "SSH_AUTH_SOCK", "GIT_AUTHOR_NAME")
    assert set(secrets_in({name: name for name in secret + plain} | {"USE_TOKEN": "false"})) == set(secret)


def test_known_secret_is_hidden_line_by_line_and_however_it_is_quoted():
    secrets = secrets_in({"DEPLOY_KEY": 'one "line"/+\nand another'})
    log = 'OSError: one%20%22line%22%2F%2B, one \\"line\\"/+, and another\n'
    assert "".join(clean_text(log, secrets)) == "OSError: ***, ***, ***\n"
    assert read(log, Rules(secrets=secrets)).findings[0].cause == "OSError: ***, ***, ***"
