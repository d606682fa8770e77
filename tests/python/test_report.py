"""--report in a real browser."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

HOSTILE = "</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'>\"&amp;<!--"


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium")) is None:
        pytest.skip("needs Debian's chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_report(browser, tmp_path):
    page = browser.new_page(viewport={"width": 1500, "height": 900})
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: (
            request.url.endswith("report.html")
            or request.url.startswith("data:")
            or faults.append(request.url)
        ),
    )

    def of(events, *options):
        pd.DataFrame(events).to_csv(tmp_path / "d.csv", index=False)
        arguments = ["fit", "d.csv", "-c", "x", "-qo", "fits.csv", "--report", "report.html", *options]
        subprocess.run(["bellfit", *arguments], cwd=tmp_path, check=True)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield of
    page.screenshot(path=tmp_path / "report.png", full_page=True)
    assert page.evaluate("window.hacked") is None
    assert faults == []


def keys_on(page):
    return page.locator("tbody td:first-child").all_text_contents()


def test_doubtful_fits_come_first_and_each_has_its_plot(open_report):
    random = np.random.default_rng(1)
    runs = np.repeat(np.arange(500), 200)
    x = random.normal(runs, 0.5)
    x[runs == 321] = 321
    x[runs == 77] += random.choice([-2, 2], 200)
    page = open_report({"x": x, "run": runs}, "--group-by", "run")
    assert keys_on(page)[:2] == ["321", "77"]
    expect(page.locator("#summary")).to_contain_text("each has its plot")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#chosen")).to_contain_text("run = 77 · ok, but a poor fit")
    assert (
        page.locator("#chosen img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 700
    )

    page.get_by_role("button", name="run", exact=True).click()
    assert keys_on(page) == list(map(str, range(50)))
    for _ in range(2):
        page.get_by_role("button", name="mean_x").click()
    assert keys_on(page)[0] == "499"
    page.get_by_role("button", name="Next").click()
    assert keys_on(page)[0] == "449"
    page.get_by_label("Filter").fill("singular")
    assert keys_on(page) == ["321"]

    expect(page.locator("canvas")).to_have_count(2)
    page.locator("canvas").first.click(position={"x": 408, "y": 24})
    expect(page.locator("#chosen")).to_contain_text("run = 499")
    page.get_by_label("Plots").check()
    expect(page.locator("#gallery-view img")).to_have_count(50)


def test_keys_and_titles_stay_text(open_report):
    events = {"x": np.random.default_rng(1).normal(size=100), "<i>key": [HOSTILE, "b"] * 50}
    page = open_report(events, "--group-by", "@2", "--title", HOSTILE, "--x-label", HOSTILE)
    assert keys_on(page) == [HOSTILE, "b"]
    assert page.title() == page.locator("h1").text_content() == HOSTILE
    assert (
        page.locator("#chosen img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 700
    )


def test_a_hundred_thousand_groups_have_one_page_of_rows_and_500_plots(open_report):
    keys = np.repeat(np.arange(100_000), 4)
    x = np.random.default_rng(1).normal(size=len(keys)).round(3)
    x[keys == 98_765] = 1
    page = open_report({"x": x, "key": keys}, "--group-by", "key")
    assert (len(keys_on(page)), keys_on(page)[0]) == (50, "98765")
    assert page.locator("template").count() == 500
    expect(page.locator("#summary")).to_contain_text("the first 500 have plots")
    page.get_by_label("Filter").fill("key = 54321")
    expect(page.locator("#chosen")).to_contain_text("no plot here")
