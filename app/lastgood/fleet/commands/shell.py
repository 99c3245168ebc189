"""The shell that the operator's commands get: the config's folder, and an allow-listed environment."""

from __future__ import annotations

import fnmatch
import os
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from lastgood.config.schema import Config
from lastgood.fleet.commands.running import Command, Ending, Transcript
from lastgood.logs import decode, mask

# By the kind of device, the variable that shows a process only some of them.
DEVICE_MASKS = {
    "xpu": "ZE_AFFINITY_MASK",
    "cuda": "CUDA_VISIBLE_DEVICES",
    "rocm": "ROCR_VISIBLE_DEVICES",
    "npu": "ASCEND_RT_VISIBLE_DEVICES",
}
_ALLOWED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TMPDIR", "LANG", "LANGUAGE", "LC_*"),
    *("LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "SSL_CERT_*", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *DEVICE_MASKS.values(),
)
_OWN = ("LASTGOOD_*", "PGPASSWORD", "PGPASSFILE", "FSSPEC_*")
# For commands that only print something: a fingerprint, a list, a health check.
_QUESTION_SECONDS = 300.0
_COMPLAINT_CHARACTERS = 1000


class CommandError(Exception):
    """A command that only has to print something failed."""


def without_secrets(config: Config) -> dict[str, str]:
    """This process's environment, without lastgood's settings and the notifiers' secrets."""
    secrets: set[str | None] = {name for to in config.notify for name in (to.url_env, to.token_env, to.secret_env)}
    if config.github:
        secrets |= {config.github.secret_env, config.github.token_env, config.github.key_env}
    return {name: value for name, value in os.environ.items() if name not in secrets and not _matches(name, _OWN)}


def allowed_environment(config: Config) -> dict[str, str]:
    """The variables that builds and tests inherit. No pattern lets the service's own secrets through."""
    patterns = (*_ALLOWED, *config.project.pass_env)
    return {name: value for name, value in without_secrets(config).items() if _matches(name, patterns)}


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return bool(_any_of(patterns).match(name))


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


@dataclass(frozen=True)
class Shell:
    config: Config
    variables: Mapping[str, str]
    stop: threading.Event = field(default_factory=threading.Event)

    def adding(self, variables: Mapping[str, str]) -> Shell:
        return Shell(self.config, {**self.variables, **variables}, self.stop)

    def run(self, line: str, output: Transcript, timeout: float, errors: Transcript | None = None) -> Ending:
        environment = allowed_environment(self.config) | dict(self.variables)
        for transcript in filter(None, (output, errors)):
            transcript.secrets = self.config.secrets
        command = Command(
            line=line, folder=self.config.folder, environment=environment, timeout=timeout, stop=self.stop
        )
        return command.run(output, errors)

    def ask(self, key: str, line: str) -> str:
        """What the command of this config key prints."""
        output, errors = Transcript(), Transcript()
        ending = self.run(line, output, _QUESTION_SECONDS, errors)
        answer, complaint = (decode(printed.whole()).replace("\0", "") for printed in (output, errors))
        if ending.status:
            how = "timed out" if ending.timed_out else f"exited with {ending.status}"
            said = mask(complaint or answer).strip()[-_COMPLAINT_CHARACTERS:] or "it printed nothing."
            raise CommandError(f"{key} {how}: {said}")
        return answer
