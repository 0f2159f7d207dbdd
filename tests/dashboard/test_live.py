"""Pages keep up with the service, and leave the user's focus, clicks and scrolling alone."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.conftest import click, look
from tests.servers import until
from tests.service.conftest import ENDLESS

pytestmark = pytest.mark.slow
WORKERS = 1


@pytest.fixture(autouse=True)
def _empty(service):
    for experiment in service.get("/experiments").json()["items"]:
        service.delete(f"/experiments/{experiment['id']}")


def wait_for_change(locator):
    expect(locator).not_to_have_js_property("value", locator.evaluate("bar => bar.value"))


def test_a_double_click_starts_one_example(page, service):
    page.goto("/")
    page.get_by_role("button", name="Run the example").dblclick()
    expect(page.locator("h1")).to_have_text("Example: five clusters")
    assert service.get("/experiments").json()["total"] == 1


def test_focus_stays_on_its_study_when_another_arrives(page, service):
    first = service.submit(ENDLESS)
    page.goto("/")
    page.get_by_role("button", name="Cancel").focus()
    second = service.submit(ENDLESS)
    expect(page.get_by_role("button", name="Cancel")).to_have_count(2)
    page.keyboard.press("Enter")
    service.finish(first, "cancelled")
    assert service.experiment(second)["status"] in ("queued", "running")


@pytest.mark.parametrize("address", ["/#/", "/#/experiments/{}"])
def test_a_click_that_spans_an_update_counts(page, service, address):
    page.goto(address.format(id_ := service.submit(ENDLESS)))
    page.get_by_role("button", name="Cancel").hover()
    page.mouse.down()
    wait_for_change(page.locator("progress"))
    page.mouse.up()
    service.finish(id_, "cancelled", seconds=20)


def test_the_list_stays_scrolled_on_a_phone(page, service):
    service.submit(ENDLESS)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/")
    page.locator(".scroll").evaluate("list => list.scrollLeft = 150")
    wait_for_change(page.locator("progress"))
    assert page.locator(".scroll").evaluate("list => list.scrollLeft") == 150


def test_more_tabs_than_a_browser_has_connections(page, service):
    for n in range(8):
        tab = page.context.new_page()
        tab.goto(f"/#/experiments/{(id_ := service.submit(ENDLESS | {'name': f'Study {n}'}))}")
        expect(tab).to_have_title(f"(0%) Study {n} · Semidual")
    click(tab, "Cancel")
    service.finish(id_, "cancelled", seconds=20)


def test_a_page_follows_what_is_done_elsewhere(page, service):
    path = f"/experiments/{service.submit(ENDLESS)}"
    service.post(f"{path}/cancel")
    page.goto(f"/#{path}")
    expect(page.locator(".title .badge")).to_have_text("cancelled")
    service.post(f"{path}/retry")
    expect(page.locator(".title .badge")).to_have_text("running")
    service.delete(path)
    expect(page.get_by_text("It has been deleted")).to_be_visible()


def test_deleting_asks_first(page, service):
    page.goto(f"/#/experiments/{(id_ := service.submit(ENDLESS))}")
    with page.expect_event("dialog") as dialog:
        page.once("dialog", lambda dialog: dialog.dismiss())
        click(page, "Delete")
    assert "with its runs and maps" in dialog.value.message
    until(lambda: service.experiment(id_)["progress"]["fraction"])
    page.once("dialog", lambda dialog: dialog.accept())
    click(page, "Delete")
    expect(page.get_by_text("No experiments yet")).to_be_visible()


def test_a_stopped_service_is_reported_and_the_page_recovers(page, service):
    page.goto("/")
    expect(page.get_by_text("No experiments yet")).to_be_visible()
    service.stop()
    outage = page.get_by_text("The service cannot be reached")
    expect(outage).to_be_visible()
    look(page, "outage")
    page.get_by_role("link", name="Datasets").click()
    service.serve(WORKERS)
    expect(page.get_by_text("No datasets yet")).to_be_visible()
    expect(outage).to_be_hidden()


@pytest.mark.parametrize(
    ("address", "status", "heading"),
    [
        ("/nowhere/at/all", 404, "Page not found"),
        ("/#/nowhere", 200, "Page not found"),
        ("/#/experiments/a/b", 200, "Page not found"),
        *((f"/#/{kind}/unknown", 200, "Not found") for kind in ("experiments", "maps", "datasets")),
    ],
)
def test_a_bad_address_has_a_page_that_leads_home(page, address, status, heading):
    assert page.goto(address).status == status
    expect(page).to_have_title(f"{heading} · Semidual")
    page.get_by_role("link", name="Go to the experiments").click()
    expect(page).to_have_title("Experiments · Semidual")
