"""Headless Chromium, for the tests of report.html."""

import contextlib
import os
import shutil

import pytest


@contextlib.contextmanager
def chromium():
    """A Playwright browser. Without one the test is skipped, or under DOWNSLOPE_TEST_ALL fails."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("DOWNSLOPE_TEST_ALL") else pytest.skip)("There is no chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=program)) as browser,
    ):
        yield browser
