"""A pytest plugin that accounts for tests that cannot run here.

It is not part of conftest.py, which the process that reports for parallel workers does not load.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .downloads import Unavailable, default_kind


def pytest_report_header() -> str:
    return f"default database: {default_kind()}"


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]  # Pluggy has no types.
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    """Skips a test whose server cannot be had here, except in CI, where every skip is a failure."""
    report = (yield).get_result()
    if os.environ.get("CI") == "true":
        if report.skipped and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", f"CI skips no test. {report.longrepr[2]}"
    elif call.excinfo is not None and call.excinfo.errisinstance(Unavailable):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, str(call.excinfo.value))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """Names the suites that did not run in full, and why."""
    suites: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for report in terminalreporter.stats.get("skipped", []):
        suites[report.longrepr[2]][Path(report.fspath).name] += 1
    for reason, counts in sorted(suites.items()):
        names = ", ".join(f"{name} ({count})" for name, count in sorted(counts.items()))
        terminalreporter.write_line(f"NOT RUN, {reason}\n    {names}", yellow=True)
