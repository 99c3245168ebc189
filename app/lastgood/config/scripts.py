"""A report's own script, which is run as if it were a test of the config."""

from __future__ import annotations

from lastgood.config.schema import Config, TestRule

# No name of a test holds a colon.
_PREFIX = "script:"


def script_test(file_name: str) -> str:
    return _PREFIX + file_name


def is_script(test: str) -> bool:
    return test.startswith(_PREFIX)


def script_rule(config: Config, script: str = "") -> TestRule:
    """A script with a #! line is run by that, unless it is Python and the config says which to use."""
    checkouts = (f"$LASTGOOD_SRC_{repo.variable}{folder}" for repo in config.repos for folder in ("", "/src"))
    python_path = f'PYTHONPATH="$LASTGOOD_BUILD:{":".join(checkouts)}${{PYTHONPATH:+:$PYTHONPATH}}"'
    first_line = script.partition("\n")[0]
    runs_itself = first_line.startswith("#!") and not (config.scripts.python and "python" in first_line)
    runner = python_path if runs_itself else config.scripts.python or f"{python_path} python3"
    command = f'{runner.rstrip()} "$LASTGOOD_SCRIPT"'
    return TestRule(command=command).model_copy(update={"timeout": config.scripts.timeout})


def allowing_scripts(config: Config) -> Config:
    """Allow scripts for a user at this machine's command line, who could run them by hand anyway."""
    return config.model_copy(update={"scripts": config.scripts.model_copy(update={"allow": True})})
