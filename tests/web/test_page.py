import io
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from unveil.cli.app import main

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def page(browser, client):
    """The open page. A test fails if it throws, breaks its policy or asks another site."""
    page, faults = browser.new_page(viewport={"width": 1000, "height": 760}), []
    ours = client.server.address
    page.on("pageerror", faults.append)
    page.on("console", lambda note: "Content Security" in note.text and faults.append(note.text))
    page.on("request", lambda r: r.url.removeprefix("blob:").startswith(ours) or faults.append(r))
    page.goto(ours)
    yield page
    page.close()
    assert not faults


def upload(page, files):
    payloads = [{"name": n, "mimeType": "image/png", "buffer": data} for n, data in files.items()]
    page.get_by_label("Add pictures").set_input_files(payloads)


def button(page, name):
    return page.get_by_role("button", name=name)


def saved(page, name="Download"):
    with page.expect_download(timeout=60_000) as download:
        button(page, name).click(timeout=60_000)
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def colour_at(page, x, y):
    shot = page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
    return np.array(Image.open(io.BytesIO(shot)).convert("RGB").getpixel((0, 0)), int)


def test_upload_change_the_strength_and_download(page, photo, tmp_path, monkeypatch):
    upload(page, {"a.png": photo()})
    assert Image.open(io.BytesIO(saved(page)[1])).size == (160, 96)

    page.get_by_role("checkbox", name="Clear haze").check()
    full = saved(page)[1]
    page.get_by_role("slider", name="Strength").fill("0.5")
    name, half = saved(page)
    assert half != full

    command = page.get_by_role("code").inner_text()
    assert "--strength 0.5" in command
    monkeypatch.chdir(tmp_path)
    Path("a.png").write_bytes(photo())
    assert main(shlex.split(command)[1:]) == 0
    assert half == Path(name).read_bytes()


def test_compare_zoom_and_pan(page, photo):
    # Plain red stands in for the result's view, so that the sides differ with any weights.
    red = io.BytesIO()
    Image.new("RGB", (160, 96), "red").save(red, "png")
    page.route("**/after.png*", lambda route: route.fulfill(body=red.getvalue()))
    upload(page, {"a.png": photo()})
    before, after = (page.get_by_role("img", name=name) for name in ("Before", "After"))
    expect(after).to_be_visible()
    fitted = after.bounding_box()
    assert before.bounding_box() == fitted
    x, y = fitted["x"] + fitted["width"] / 2, fitted["y"] + fitted["height"] / 2

    def red_at(offset):
        return colour_at(page, x + offset, y - 60).tolist() == [255, 0, 0]

    assert (red_at(-50), red_at(50)) == (False, True)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 100, y)
    page.mouse.up()
    assert not red_at(50)
    page.get_by_role("slider", name="Compare").press("Home")
    assert red_at(-50)

    button(page, "Zoom in").click()
    zoomed = after.bounding_box()
    assert zoomed["width"] == pytest.approx(1.5 * fitted["width"], abs=1)
    picture = page.get_by_role("group", name="Picture")
    picture.press("ArrowRight")
    assert before.bounding_box()["x"] == pytest.approx(zoomed["x"] - 80, abs=1)
    picture.press("0")
    assert after.bounding_box() == fitted


def test_zooming_into_a_large_result_shows_its_own_pixels(page, photo):
    upload(page, {"wide.png": photo(size=(800, 8))})
    expect(page.get_by_role("img", name="After")).to_have_js_property("naturalWidth", 1600)
    button(page, "Actual size").click()
    detail = page.locator("#after img").last
    expect(detail).to_have_js_property("naturalHeight", 32)
    expect(detail).to_have_css("height", "32px")


def test_a_broken_file_costs_only_itself_and_names_stay_text(page, photo):
    upload(page, {"<i>bad.png": b"no picture", "<b>a.png": photo(), "b.png": photo(seed=1)})
    expect(page.get_by_role("alert")).to_contain_text("<i>bad.png")
    expect(button(page, "Download")).to_be_disabled()

    page.get_by_text("<b>a.png", exact=True).click()
    expect(page.get_by_role("code")).to_contain_text("unveil upscale '<b>a.png'")
    assert page.locator("b, i").count() == 0
    archive = zipfile.ZipFile(io.BytesIO(saved(page, "Save all 2")[1]))
    assert archive.namelist() == ["<b>a_upscale.png", "b_upscale.png"]
    assert archive.read("<b>a_upscale.png") == saved(page)[1]


def test_progress_cancel_and_try_again(page, photo, gate):
    upload(page, {"a.png": photo()})
    expect(page.get_by_role("progressbar")).to_have_js_property("value", 0.5)
    button(page, "Cancel a.png").click()
    expect(page.get_by_role("alert")).to_have_text("Cancelled.")
    assert gate.cancelled.wait(60)
    gate.set()
    button(page, "Try again").click()
    expect(button(page, "Download")).to_be_enabled()
    button(page, "Remove a.png").click()
    expect(page.get_by_text("Drop pictures here")).to_be_visible()


def test_a_result_that_made_room_is_not_saved_but_offered_again(page, client, photo):
    with page.expect_response(re.compile(r"/jobs\?")) as answer:
        upload(page, {"a.png": photo()})
    expect(page.get_by_role("img", name="After")).to_be_visible()
    client.delete(f"/api/jobs/{answer.value.json()['id']}")
    button(page, "Download").click()
    expect(page.get_by_role("alert")).to_contain_text("made room")
    button(page, "Try again").click()
    assert saved(page)[0] == "a_upscale.png"


def test_drop_paste_and_the_keyboard_at_a_phone_s_width(page, photo):
    page.set_viewport_size({"width": 320, "height": 640})
    page.keyboard.press("Tab")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files({"name": "x" * 200, "mimeType": "image/png", "buffer": photo()})
    page.evaluate(
        """(bytes) => {
            const data = new DataTransfer();
            data.items.add(new File([Uint8Array.from(bytes)], "a.png"));
            dispatchEvent(new DragEvent("drop", { dataTransfer: data }));
            dispatchEvent(new ClipboardEvent("paste", { clipboardData: data }));
        }""",
        list(photo()),
    )
    expect(button(page, "Save all 3")).to_be_enabled()
    button(page, re.compile("^x")).press("Enter")
    expect(page.get_by_role("code")).to_contain_text("x" * 200)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
