"""What the sender of a report is asked where its reading is not sure, and told of versions that were not used."""

from __future__ import annotations

from lastgood.logs.records import Doubt, Reading

MOST_VERSIONS = 4
LONGEST_GUESS = 200


def question_of(reading: Reading) -> str | None:
    """It can be answered with yes or no. Each door adds how."""
    match reading.doubt:
        case None:
            return None
        case Doubt.NOTHING_READ:
            return f"{reading.why} Is it a failure all the same?"
        case Doubt.NO_BASELINE:
            return (
                f"The table shows a slowdown, but only a sentence names a version ({_listed(reading)}). "
                "Give the good version, or shall the last good result in the ledger be the baseline?"
            )
        case Doubt.NO_CAUSE if reading.machine_trouble:
            trouble = reading.machine_trouble[:LONGEST_GUESS]
            return f'This looks like trouble with the machine: "{trouble}". Did a commit cause it all the same?'
        case Doubt.NO_CAUSE:
            cause = next((finding.cause for finding in reading.findings if finding.cause), None)
            guess = f' The likeliest cause is "{cause[:LONGEST_GUESS]}".' if cause else ""
            return (
                f"Something failed, but no test or traceback shows what.{guess} "
                "Is it a failure of the code, and not of the job around it?"
            )


def unused_versions(reading: Reading) -> str | None:
    if not reading.mentioned or reading.doubt is Doubt.NO_BASELINE:
        return None
    return (
        f"A sentence names {_listed(reading)}, which is not used. If that is an end of the range, give it as the good "
        'or the bad version, or write it on a line such as "last good: VERSION".'
    )


def _listed(reading: Reading) -> str:
    return ", ".join(reading.mentioned[:MOST_VERSIONS])
