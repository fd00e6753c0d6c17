"""Prints "N passed, N failed" for meson's testlog.json.

Meson counts programs. This counts the cmocka and pytest cases within them, so that a case that
pytest skipped is seen too.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

CMOCKA_CASE = re.compile(r"^\[ RUN      \].*?^\[ +(OK|FAILED|SKIPPED) +\]", re.M | re.S)
PYTEST_SUMMARY = re.compile(r"^[= ]*(\d+ \w+.*) in [\d.]+s", re.M)
OUTCOMES = {
    "OK": "passed",
    "EXPECTEDFAIL": "passed",
    "passed": "passed",
    "SKIP": "skipped",
    "SKIPPED": "skipped",
    "skipped": "skipped",
    "FAILED": "failed",
    "failed": "failed",
}


def count_cases(result: str, output: str) -> Counter[str]:
    cases = Counter(OUTCOMES[word] for word in CMOCKA_CASE.findall(output))
    for summary in PYTEST_SUMMARY.findall(output):
        for number, word in re.findall(r"(\d+) (passed|failed|skipped)", summary):
            cases[OUTCOMES[word]] += int(number)
    # A program with no cases is one itself, and so is one that crashed, leaked or timed out.
    outcome = OUTCOMES.get(result, "failed")
    if not cases or (outcome == "failed" and not cases["failed"]):
        cases[outcome] += 1
    return cases


def main() -> None:
    total: Counter[str] = Counter()
    for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines():
        test = json.loads(line)
        total += count_cases(test["result"], test.get("stdout", ""))
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")


if __name__ == "__main__":
    main()
