import json
import logging

from lastgood.cli.processes import log_as_a_service


def test_service_logs_json_lines_with_their_fields_and_without_secrets(capsys, monkeypatch):
    monkeypatch.delenv("LASTGOOD_LOG_FORMAT", raising=False)
    monkeypatch.setattr(logging, "root", logging.RootLogger(logging.WARNING))
    log_as_a_service()
    logging.root.info("At %s", "postgresql://ci:hunter2hunter2@db/name", extra={"event": "judged", "run": 7})
    line = json.loads(capsys.readouterr().err)
    assert (line["level"], line["event"], line["run"]) == ("info", "judged", 7)
    assert line["message"].startswith("At postgresql://")
    assert "hunter2" not in line["message"]
