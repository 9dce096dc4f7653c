"""The reports and the review page, in headless Chromium."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest
from conftest import ODD, TICKETS, read_csv, write_csv
from playwright.sync_api import expect, sync_playwright

import tadl
from tadl.web.charts import ticks

pytestmark = pytest.mark.xdist_group("pages")
MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script> {{ 7*7 }}"
RECIPES = ["Simmer the onions in butter until golden.", "Fry onions and garlic in butter until soft."]
TEXTS = [*TICKETS[190:], MARKUP, *RECIPES, *ODD[:6], RECIPES[0]]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=flags, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture
def page(browser):
    """A phone in dark mode, on which no script may fail and nothing may load from elsewhere."""
    page, errors, addresses = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark"), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: addresses.append(request.url))
    yield page
    assert not errors and all(address.startswith(("file:", "http://127.0.0.1")) for address in addresses)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 27)"
    assert page.title().startswith("a.csv") and not page.locator("img").count()
    page.close()


@pytest.fixture
def files(cli, run):
    shutil.copytree(run, "run")
    write_csv("a.csv", [["text", "<i>who</i>"], *([text, f"{MARKUP}{row}"] for row, text in enumerate(TEXTS))])


@contextmanager
def reviewing():
    """Yields the port, and then kills the command."""
    command = [sys.executable, "-m", "tadl", "review", "run=run", "data=a.csv", "port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield int(next(found[1] for line in process.stdout if (found := re.search(r"127.0.0.1:(\d+)", line))))
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(-2, 2.08, [-2, -1, 0, 1, 2]), (0.013, 0.09, [0.02, 0.04, 0.06, 0.08])]
)
def test_ticks_are_round(low, high, expected):
    assert ticks(low, high, 7) == pytest.approx(expected)


def test_the_report_filters_and_shows_text_as_text(cli, files, page):
    cli("score", "run=run", "data=a.csv", "report=report.html")
    page.goto(Path("report.html").absolute().as_uri())
    shown = page.locator("article:not([hidden]) > .own")
    assert MARKUP in shown.all_text_contents() and page.locator("mark").count()
    page.fill("#search", "SIMMER")
    assert set(shown.all_text_contents()) == {RECIPES[0]}
    page.fill("#search", "")
    page.get_by_role("button", name=re.compile("onions|butter")).click()
    assert set(shown.all_text_contents()) == set(RECIPES)


def test_the_drift_report_has_a_bar_and_a_row_for_each_period(cli, run, page):
    days = {"2027-01-04": TICKETS[190:215], "2027-01-05": TICKETS[215:] + [MARKUP] * 25}
    write_csv("a.csv", [["text", "day"], *([text, day] for day, texts in days.items() for text in texts)])
    cli("drift", f"run={run}", "data=a.csv", "data.time_column=day", "every=day", "report=report.html")
    page.goto(Path("report.html").absolute().as_uri())
    assert page.locator("td:first-child").all_text_contents() == [*days] and page.locator(".chart g").count() == 4
    assert MARKUP in page.locator(".topic li").all_text_contents()


def test_a_review_survives_a_kill_and_ends_in_a_better_detector(cli, files, page):
    current, progress = page.locator("article.current .own").first, page.locator("#progress")
    with reviewing() as port:
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("article.current mark").first).to_be_visible()
        expect(page.locator("article.current .nearest li")).to_have_count(3)
        assert MARKUP in page.locator(".own").all_text_contents() and "<i>who</i>" in page.inner_text("article")
        first = current.text_content()
        page.keyboard.press("n")
        expect(progress).to_contain_text("0 of the last 1")
        assert first not in page.locator(".own").all_text_contents()
        page.keyboard.press("u")
        expect(current).to_have_text(first)

        score = page.locator("article", has_text=RECIPES[1]).get_by_text(re.compile(r"^score \S+$"))
        before = score.text_content()
        page.locator("article", has_text=RECIPES[0]).get_by_role("button", name="Normal").click()
        expect(progress).to_contain_text("1 marked")
        assert float(score.text_content().split()[1]) < float(before.split()[1])
        page.click("#undo")
        expect(current).to_have_text(RECIPES[0])
        page.keyboard.press("Shift+A")
        expect(progress).to_contain_text("2 marked")
        cleared = current.text_content()
        page.keyboard.press("n")
        expect(page.locator("#notice")).to_contain_text("as normal")
        assert "under review already" in cli("review", "run=run", "data=a.csv", "port=0", fails=True)

    assert b"onions" not in next(Path("run/reviews").glob("*.json")).read_bytes()
    page.keyboard.press("a")
    expect(page.locator("#notice")).to_contain_text("does not answer")
    with reviewing() as port:
        page.goto(f"http://127.0.0.1:{port}/")
        expect(progress).to_contain_text("1 of the last 2 was real")
        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as("marked.csv")
        page.click("#save")
        expect(page.locator("#notice")).to_contain_text("Saved.")
    marked = [(row["text"], row["verdict"]) for row in read_csv("marked.csv") if row["verdict"]]
    assert sorted(marked) == sorted([(cleared, "normal"), *((text, "anomaly") for text in [*RECIPES, RECIPES[0]])])
    assert tadl.load("run").assess([cleared, *RECIPES]).reason.tolist() == ["", *["matches a known anomaly"] * 2]
    assert "already" in cli("update", "run=run", "data=marked.csv")


def test_only_the_page_itself_can_post(files):
    def ask(path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
        return (response := connection.getresponse()).status, response.read().decode(), response.headers

    with reviewing() as port:
        _, html, headers = ask("/")
        token, verdict = {"X-Page-Token": re.search('data-token="(.*?)"', html)[1]}, {"items": [0], "verdict": "normal"}
        assert headers["X-Frame-Options"] == "DENY" and ask("/", Host="shop.example")[0] == 400
        for path in ("/verdict", "/undo", "/save"):
            assert ask(path, verdict)[0] == ask(path, verdict, Origin="http://shop.example", **token)[0] == 403
        for wrong in ({"items": [-1]}, {"items": [10**6]}, {"items": []}, {"verdict": "maybe"}):
            assert ask("/verdict", verdict | wrong, **token)[0] == 422
        assert not [*Path("run/reviews").glob("*.json")]
        assert ask("/verdict", verdict, **token)[0] == 200 and [*Path("run/reviews").glob("*.json")]
