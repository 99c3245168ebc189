import pytest

from lastgood.config.load import load_config
from lastgood.errors import InputError

CONFIG = """
[[repos]]
name = "Core"
url = "core"

[tests.Train]
command = '''
./train.sh 训练
'''
timeout = "1h30m"
"""


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "lastgood.toml"
    path.write_bytes(text.encode(encoding))
    return load_config(path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CONFIG.replace("\n", "\r\n"), "utf-8"),
        (CONFIG, "utf-8-sig"),
        (CONFIG.replace("\n", "\r\n"), "utf-16"),
        (
            CONFIG.replace("repos", "REPOS")
            .replace("name", "Name")
            .replace("tests", "Tests")
            .replace("1h30m", "1,5 Hours"),
            "utf-8",
        ),
    ],
)
def test_config_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    config = load(tmp_path, text, encoding)
    assert config == load(tmp_path, CONFIG)
    assert (config.tests["Train"].timeout, config.tests["Train"].command) == (5400, "./train.sh 训练\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONFIG + "comand = 'x'", r'tests\.Train\.comand: is not a known key\. Did you mean "command"\?'),
        (CONFIG.replace('url = "core"', ""), r"repos\[0\]\.url: is missing"),
        (CONFIG.replace('"1h30m"', "90"), r"tests\.Train\.timeout: write a time with its unit"),
        (CONFIG + "pass_pattern = '('", r"pass_pattern: this is no regular expression"),
        (CONFIG + "metric = { pattern = 'x', better = 'higher' }", r"metric\.pattern: it needs a group"),
        (CONFIG + "ignore = { ops = [] }", r'tests\.Train\.ignore: there is no repository "ops"\. Use one of: Core'),
        (CONFIG + "[search]\nconfidence = 99", r"search\.confidence: should be less than 1"),
        (CONFIG + "[[repos]]\nname = 'core'\nurl = 'x'", "differ only in case"),
        (CONFIG + "[[repos]]\nname = '../up'\nurl = 'x'", r"repos\[1\]\.name: use up to 64 letters"),
        (CONFIG + "[[repos]]\nname = 'a'\nurl = 'x'\npinned_by = { repo = 'a', file = 'f' }", "pinned by itself"),
        ("My config\n" + CONFIG, r"not valid TOML.*line 1.*title with #"),
        (CONFIG.replace("url = ", "url =\xa0"), r"line 4.*The line reads 'url =\\xa0"),
        ("", r"repos: is missing\. Add a \[\[repos\]\] table"),
    ],
)
def test_fault_names_its_key_and_the_fix(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_missing_config_says_how_to_make_one(tmp_path):
    with pytest.raises(InputError, match="lastgood init"):
        load_config(tmp_path / "absent.toml")
