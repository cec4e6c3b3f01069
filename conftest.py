"""Tests that are known to fail. Each is strict, so it must leave this list once it passes."""

import pytest

#: For each reason, the failing tests' names with their failing cases.
KNOWN_FAILURES = {
    "A saved fit opens only if the classes of its distributions are imported already.": {
        "test_every_file_opens_whole": "v1/difference v1/ratio",
        "test_each_kind_of_distribution_opens_with_nothing_else_imported": "Difference Ratio",
    },
}


def pytest_collection_modifyitems(items):
    reasons = {
        f"{test}[{case}]" if case else test: reason
        for reason, tests in KNOWN_FAILURES.items()
        for test, cases in tests.items()
        for case in cases.split() or [""]
    }
    for item in items:
        if item.name in reasons:
            item.add_marker(pytest.mark.xfail(reason=reasons[item.name], strict=True))
