"""What a map's page gives away, opened in the programs that it is meant for."""

import csv
import subprocess
from datetime import date

import numpy as np
import onnxruntime
import pytest
import torch
import xlsxwriter
from playwright.sync_api import expect

import semidual
from tests.dashboard.conftest import TOKEN, saved, write_csv
from tests.dashboard.firefox import firefox
from tests.servers import until

pytestmark = pytest.mark.slow
WORKERS = 1
SHIFT = np.array([10, 0])


@pytest.fixture(scope="module")
def address(service):
    """Of a map that adds SHIFT."""
    points = np.random.default_rng(0).normal(size=(50, 2))
    source, target = (
        service.post(
            "/datasets", params={"name": name}, json={"points": c.tolist(), "columns": ["x", "y"]}
        ).json()["id"]
        for name, c in [("day 1.csv", points), ("day 2.csv", points + SHIFT)]
    )
    fit = service.finish(service.submit({"problem": {"source": source, "target": target}}))
    return f"{service.url}/#/maps/{fit['map_id']}"


def test_the_map_runs_in_torch_and_in_onnxruntime(page, address):
    page.goto(address)
    download = saved(page, "Download the map")
    assert download.suggested_filename == "day-1-to-day-2.safetensors"
    moved = semidual.load(download.path()).to_torch()(torch.zeros(1, 2))
    np.testing.assert_allclose(moved, [SHIFT], atol=1e-5)

    download = saved(page, "ONNX, inverse")
    assert download.suggested_filename == "day-1-to-day-2.inverse.onnx"
    session = onnxruntime.InferenceSession(download.path().read_bytes())
    [back] = session.run(None, {"points": moved.numpy()})
    np.testing.assert_allclose(back, [[0, 0]], atol=1e-5)


def test_a_moved_workbook_opens_in_libreoffice(page, address, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "plate.xlsx", {"strings_to_formulas": 0}) as book:
        book.add_worksheet("Other").write_column(0, 0, ["z", 1, 2, 3, 4])
        sheet, day = book.add_worksheet("Wells"), book.add_format({"num_format": "yyyy-mm-dd"})
        sheet.write_row(0, 0, ["id", "note", "x", "y", "seen"])
        rows = [
            ["007", "=1+1", 0.5, 1],
            ["008", "", "?", 1],
            ["009", "µ", 1, 0],
            ["010", "a", 2, 2],
        ]
        for row, cells in enumerate(rows, 1):
            sheet.write_row(row, 0, cells)
            sheet.write_datetime(row, 4, date(2026, 3, row), day)
    page.goto(address)
    page.get_by_label("Table").set_input_files(path)
    page.get_by_label("Sheet", exact=True).select_option("Wells")
    page.get_by_label("Skip rows with an unreadable cell").check()
    download = saved(page, "Move it again")
    expect(page.get_by_text("unreadable cell: 1 row.")).to_contain_text("left out: Other.")
    download.save_as(moved := tmp_path / download.suggested_filename)

    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    utf8_csv = "csv:Text - txt - csv (StarCalc):44,34,76"
    command = ["soffice", profile, "--headless", "--convert-to", utf8_csv, moved]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    header, *rows = csv.reader((tmp_path / "plate.forward-t1.csv").read_text("utf-8").splitlines())
    assert header == ["id", "note", "x", "y", "seen"]
    assert [[*row[:2], row[4]] for row in rows] == [
        ["007", "=1+1", "2026-03-01"],
        ["009", "µ", "2026-03-03"],
        ["010", "a", "2026-03-04"],
    ]
    np.testing.assert_allclose(
        np.array(rows)[:, 2:4].astype(float), [[10.5, 1], [11, 0], [12, 2]], atol=1e-9
    )


def test_firefox_takes_the_token_and_saves_a_download(address, tmp_path):
    table = write_csv(tmp_path / "new.csv", "x,y", [[10, 1], [11, 0]])
    download = tmp_path / "new.inverse-t1.csv"
    with firefox(tmp_path / "profile", tmp_path) as command:

        def find(selector):
            [id_] = command("FindElement", using="css selector", value=selector).values()
            return id_

        command("Navigate", url=address.replace("//", f"//me:{TOKEN}@"))
        assert "transported" in command("GetElementText", id=find(".legend:has(.traces)"))
        command("ElementClick", id=find("option[value=inverse]"))
        command("ElementSendKeys", id=find("[type=file]"), text=str(table))
        until(lambda: download.exists() and download.stat().st_size)
    moved = np.loadtxt(download, delimiter=",", skiprows=1)
    np.testing.assert_allclose(moved, [[0, 1], [1, 0]], atol=1e-9)
