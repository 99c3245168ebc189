"""The peak memory of a real `lastgood serve` that is sent a log of 250 MB as JSON. It needs Linux.

python -m benchmarks.json_report
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from tests.support.processes import Processes
from tests.support.project import Project, failure_log

LINE = "2025-08-30 12:00:01 step 1200 loss 0.1234 lr 1e-4 tokens/s 1234.5\n"
LOG_BYTES = 250 * 10**6
TARGET_MEGABYTES = 1000


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder)).history(size=4)
        # One character beyond Latin-1 makes Python store every character of a string wider.
        start, end = json.dumps(project.report(log=f"@\U0001f525\n{failure_log()}")).encode().split(b"@")
        body = start + json.dumps(LINE)[1:-1].encode() * (LOG_BYTES // len(LINE)) + end
        processes = Processes(project)
        try:
            server = processes.serve()
            headers = {"Content-Type": "application/json"}
            answer = processes.http.post("/api/v1/reports", content=body, headers=headers, timeout=600)
            status = Path(f"/proc/{server.pid}/status").read_text()
        finally:
            processes.close()
    assert answer.json()["bisections"], answer.text
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024
    print(f"peak {peak} MB (target {TARGET_MEGABYTES} MB)")
    return int(peak > TARGET_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
