"""A report's own script, which is run as if it were a test of the config."""

from __future__ import annotations

from lastgood.config.schema import Config, TestRule

# No name of a test holds a colon.
_PREFIX = "script:"


def script_test(file_name: str) -> str:
    return _PREFIX + file_name


def is_script(test: str) -> bool:
    return test.startswith(_PREFIX)


def script_rule(config: Config) -> TestRule:
    checkouts = (f"$LASTGOOD_SRC_{repo.variable}{folder}" for repo in config.repos for folder in ("", "/src"))
    plain = f'PYTHONPATH="$LASTGOOD_BUILD:{":".join(checkouts)}${{PYTHONPATH:+:$PYTHONPATH}}" python3'
    command = f'{(config.scripts.python or plain).rstrip()} "$LASTGOOD_SCRIPT"'
    return TestRule(command=command).model_copy(update={"timeout": config.scripts.timeout})


def allowing_scripts(config: Config) -> Config:
    """Allow scripts for a user at this machine's command line, who could run them by hand anyway."""
    return config.model_copy(update={"scripts": config.scripts.model_copy(update={"allow": True})})
