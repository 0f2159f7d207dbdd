"""The dashboard in headless Chromium, behind a token. Set SCREENSHOTS to a folder to keep them."""

import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import Stack

expect.set_options(timeout=90_000)

MARKUP = "<img src=x onerror=alert(1)>"
TOKEN = "secret"


@pytest.fixture(scope="module")
def service(request, tmp_path_factory):
    """Each module has its own. With `WORKERS = 0`, what it submits stays queued."""
    with Stack(tmp_path_factory.mktemp("dashboard"), token=TOKEN) as stack:
        yield stack.serve(workers=getattr(request.module, "WORKERS", 2))


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def chromium(playwright):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    with playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture
def page(chromium, service):
    """It must raise no error, break no policy, and ask no other host."""
    credentials = {"username": "", "password": TOKEN}
    with chromium.new_context(base_url=service.url, http_credentials=credentials) as context:
        page, trouble = context.new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda m: "Content Security" in m.text and trouble.append(m.text))
        page.on(
            "request",
            lambda r: service.url in r.url or r.url.startswith("data:") or trouble.append(r.url),
        )
        yield page
        assert not trouble


def look(page, name):
    """The page must fit a phone."""
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_timeout(500)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def saved(page, name):
    """The download that the button of this name starts."""
    with page.expect_download() as download:
        click(page, name)
    return download.value


def start(page, service):
    """Submits the form, and gives the experiment whose page follows."""
    click(page, "Start")
    page.wait_for_url("**/experiments/*")
    return service.experiment(page.url.rpartition("/")[2])


def write_csv(path, header, rows):
    np.savetxt(path, rows, "%s", ",", header=header, comments="")
    return path


def open_form(page, source, target):
    page.goto("/#/new")
    page.get_by_label("Learn from").select_option("files")
    page.get_by_label("Source table").set_input_files(source)
    page.get_by_label("Target table").set_input_files(target)
