"""The page in a real browser, wide and narrow: for a tune, a comparison, and a tune of twenty parameters."""

import os
import shutil
from dataclasses import dataclass, replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from odd_names import ODD_LABELS, ODD_NAMES, ODD_PATH, odd_results
from support import DATA, LEP, ROOT, cli, linear_problem, needs_data, needs_rivet, summary

from prof_bayes.formats.labels import ParameterLabel
from prof_bayes.formats.params import read_params
from prof_bayes.report.page import sliders, write_report
from prof_bayes.studies.storage import load_result
from prof_bayes.studies.tune import tune
from prof_bayes.surrogate.polynomial import Response

webdriver = pytest.importorskip("selenium.webdriver")
wait = pytest.importorskip("selenium.webdriver.support.wait")

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
CHROMIUM_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)
HEIGHT = 900
CHOSEN = "/ALEPH_1996_I428072/d17-x01-y01"
LISTED = "#observable-table td:first-child"


@dataclass
class Page:
    driver: object

    def open(self, directory, width=1280, anchor=""):
        """The page must load nothing else, and show all its pictures. A request that it blocks would be logged."""
        size = {"width": width, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.get("about:blank")
        self.driver.get((directory / "report.html").as_uri() + anchor)
        assert self.run("return performance.getEntriesByType('resource')") == []
        assert min(self.each("figure img", "node.naturalWidth")) > 100

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def each(self, selector, expression="node.textContent"):
        return self.run(f"return [...document.querySelectorAll(arguments[0])].map(node => {expression})", selector)

    def find(self, selector):
        """Scrolled clear of the menu, as a reader would have it."""
        found = self.driver.find_element("css selector", selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def until(self, condition):
        return wait.WebDriverWait(self.driver, 60, 0.2).until(lambda _: condition())

    def until_open(self, *dialogs):
        self.until(lambda: self.each("dialog[open]", "node.id") == list(dialogs))

    def plots(self):
        return self.each("#plots .plot", "node.ariaLabel")

    def slider_values(self):
        """The last column of the open plot's numbers."""
        if not self.each("#numbers[open]"):
            self.find("#numbers summary").click()
        self.until(lambda: self.each("#numbers th:last-child") == ["sliders"])
        return np.array([float(text or "nan") for text in self.each("#numbers td:last-child")])

    def set_sliders(self, point):
        script = """document.querySelectorAll('#sliders [type=number]').forEach((input, index) => {
            input.value = arguments[0][index]; input.dispatchEvent(new Event('input')); })"""
        self.run(script, list(point))


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    if not (CHROMIUM and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    as_root = ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in [*CHROMIUM_FLAGS.split(), *as_root, f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as chrome:
        yield chrome


@pytest.fixture
def page(driver):
    yield Page(driver)
    assert driver.get_log("browser") == []


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    assert cli("demo", "-q", "-o", home) == 0
    return home, load_result(home)


@pytest.fixture(scope="module")
def comparison(demo, tmp_path_factory):
    home, inputs = tmp_path_factory.mktemp("comparison"), demo[0] / "lep-example"
    flags = ["--filter", "--methods", "minuit,mcmc", "--tune", ROOT / "share/points/monash.dat", "--hold-out", "/JADE"]
    assert cli("compare", inputs / "ipol.dat", "-d", inputs / "data.json", *flags, "-q", "-o", home) == 0
    return home, load_result(home / "tunes" / "mcmc")


@pytest.fixture(scope="module")
def lep20(tmp_path_factory):
    pytest.importorskip("h5py")
    home = tmp_path_factory.mktemp("lep20")
    assert cli(DATA / "lep20/runs.h5", "-d", LEP / "ref", "--filter", "-q", "-o", home) == 0
    assert cli("report", home, "--default", DATA / "lep20/monash.dat", "-q") == 0
    return home, load_result(home)


def check_first_screen(page, result):
    assert page.each("#quote td:first-child") == list(result.point)
    quoted = np.array(page.each("#quote td:nth-child(2)"), dtype=float)
    assert (np.abs(quoted - list(result.point.values())) <= 0.06 * np.array(list(result.widths.values()))).all()
    assert max(page.each("#quote, #trust, #default, #verdict, #next", "node.getBoundingClientRect().top")) < HEIGHT - 60


def check_nothing_is_cut_off(page):
    page.run("for (const node of document.querySelectorAll('main details')) node.open = true")
    page.until(lambda: not any(page.each("html, nav, main .scroll", "node.scrollWidth > node.clientWidth")))


def check_sorting(page):
    column = next(n for n, text in enumerate(page.each("#observable-table th"), 1) if text.startswith("χ²"))
    cells = f"#observable-table td:nth-child({column})"
    given = page.each(cells)
    page.find("#following").click()
    for descending in (False, True):
        button = page.find(f"#observable-table th:nth-child({column}) button")
        page.run("byId('observable-table').scrollTop = 900")
        page.run("arguments[0].click()", button)
        assert page.each(cells) == sorted(filter(None, given), key=float, reverse=descending) + [""] * given.count("")
        assert page.each("#observable-table", "node.scrollTop") == [0]
        assert page.plots() == page.each(LISTED)[:12]


def check_filtering_and_back(page):
    def state():
        return page.each("#filter", "node.value"), page.each(LISTED), page.plots()

    expected = [path for path in page.each(LISTED) if "ALEPH_2001" in path]
    page.find("#filter").send_keys("h_2")
    assert expected and state() == (["h_2"], expected, expected)
    page.find("nav a[href='#inputs']").click()
    page.find("#filter").send_keys("z")
    assert state() == (["h_2z"], [], [])
    page.driver.back()
    page.until(lambda: state() == (["h_2"], expected, expected))
    page.driver.get("about:blank")
    page.driver.back()
    assert state() == (["h_2"], expected, expected)


def check_enlarging(page):
    small = page.find("#plots a")
    small.click()
    page.until_open("plot-view")
    assert page.each("#large-plot .plot", "node.ariaLabel") == page.plots()[:1]
    assert page.each("#large-plot .main", "node.getBoundingClientRect().width")[0] > 1.3 * small.size["width"]
    assert not any(page.each("#plot-view, .explorer > div", "node.scrollWidth > node.clientWidth"))
    page.driver.back()
    page.until_open()
    page.find("img[alt=corner]").click()
    page.until_open("figure-view")
    page.find("#figure-zoom").click()
    assert page.each(".canvas img", "node.width > 1.4 * node.parentNode.clientWidth") == [True]
    page.find("#figure-view .close").click()
    page.until_open()


def check_sliders(page, result):
    surrogate = result.problem.surrogate
    page.find("#sliders-link").click()
    page.until_open("plot-view")
    before = page.each("#large-plot .ratio .curve path", "node.getAttribute('d')")
    slider = page.find("#slider-0")
    webdriver.ActionChains(page.driver, duration=0).drag_and_drop_by_offset(
        slider, 0.42 * slider.size["width"], 0
    ).perform()
    *same, moved = page.each("#large-plot .ratio .curve path", "node.getAttribute('d')")
    assert len(same) == len(before) and moved not in same

    point = np.array([float(slider.get_property("value")), *list(result.point.values())[1:]])
    assert abs(point[0] - next(iter(result.point.values()))) > 0.02 * (surrogate.high - surrogate.low)[0]
    rows = surrogate.bins.histograms[page.plots()[0]]
    assert page.slider_values() == pytest.approx(surrogate.values(point)[rows], rel=1e-3)

    # Every bin, far from the tune: the rounding to 16 bits must be far below the data's error.
    point = surrogate.low + (surrogate.high - surrogate.low) * np.random.default_rng(0).random(len(point))
    found = page.run("return DATA.observables.flatMap(own => predict(own, arguments[0]))", point.tolist())
    data = result.problem.data
    rows = surrogate.bins.select(surrogate.finite()).rows_of(data.bins)
    assert np.abs((np.array(found, dtype=float)[rows] - result.problem.values(point)) / data.error).max() < 0.02


@pytest.mark.parametrize("width", [1280, 800])
@pytest.mark.parametrize("name", ["demo", "comparison", pytest.param("lep20", marks=needs_data)])
def test_a_reader_sorts_filters_goes_back_enlarges_and_slides(page, request, name, width):
    directory, result = request.getfixturevalue(name)
    page.open(directory, width)
    check_first_screen(page, result)
    check_nothing_is_cut_off(page)
    check_sorting(page)
    check_filtering_and_back(page)
    check_enlarging(page)
    check_sliders(page, result)


def test_every_plot_has_an_x_label_and_marks_what_is_off_scale(page, demo):
    page.open(demo[0])
    assert (demo[0] / "report.html").stat().st_size < 5e6
    survey = """return DATA.observables.map(own => {
        const plot = drawObservable(own, SMALL);
        const [low, high] = plot.querySelector('.ratio').scale('y').domain;
        const data = rowsOf(own, COLUMNS.value);
        const ratios = curvesOf(own).flatMap(curve => curve.value.map((value, i) => value / (data[i] || NaN)));
        return [plot.querySelector('.x-label').textContent.length, ratios.filter(r => r < low || r > high).length,
                plot.querySelectorAll('.ratio .off-scale path').length];
    })"""
    letters, beyond, marks = np.array(page.run(survey)).T
    assert len(letters) == 178 and letters.min() > 0  # no run fills two of the 180
    assert beyond.sum() > 0 and (marks == beyond).all()


def test_a_plot_puts_data_prediction_and_ratio_where_its_ticks_say(page, tmp_path):
    problem, slopes = linear_problem(bins=6, histograms=1)
    result = tune(problem, "none")
    page.open(write_report({"fit": result}, tmp_path).parent)

    def read(panel, selector, heights):
        """Through the places and texts of the panel's tick labels."""
        ticks = f"#plots .{panel} [aria-label='y-axis tick label'] text"
        labels = page.each(ticks, "[node.transform.baseVal[0].matrix.f, +node.textContent.replace('−', '-')]")
        places = np.array(page.each(f"#plots .{panel} {selector}", heights), dtype=float).ravel()
        return np.polynomial.Polynomial.fit(*np.transpose(labels), 1)(places)

    corners = "node.getAttribute('d').match(/(?<=,)[\\d.]+/g)"
    predicted = 10 + slopes @ list(result.point.values())
    assert read("main", ".data circle", "node.cy.baseVal.value") == pytest.approx(problem.data.value, rel=1e-4)
    assert read("main", ".curve path", corners)[::2] == pytest.approx(predicted, rel=1e-4)
    assert read("ratio", ".curve path", corners)[::2] == pytest.approx(predicted / problem.data.value, rel=1e-4)


@needs_rivet
def test_a_plot_opens_from_its_address_and_is_saved(page, demo, tmp_path):
    page.open(demo[0], anchor=f"#plot={CHOSEN}")
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    assert page.each("#large-plot .x-label msub > *") == ["ξ", "p"]
    page.find("#jumps button:last-child").click()
    stem = "ALEPH_1996_I428072_d17-x01-y01"
    for button, name in (("svg", f"{stem}.svg"), ("png", f"{stem}.png"), ("point", "params.dat")):
        page.find(f"#save-{button}").click()
        page.until((tmp_path / name).exists)
    assert "Log of scaled momentum" in "".join(ElementTree.parse(tmp_path / f"{stem}.svg").getroot().itertext())
    picture = imread(tmp_path / f"{stem}.png")
    assert picture.shape[1] > 2000 and 0.01 < (picture[..., 0] < 0.9).mean() < 0.3
    assert read_params(tmp_path / "params.dat") == read_params(ROOT / "share/points/monash.dat")
    page.find("#plot-view .close").click()
    page.until_open()
    assert page.driver.current_url.endswith("report.html")


def test_a_comparison_judges_the_held_out_data_and_draws_every_tune(page, comparison):
    record = summary(comparison[0], "comparison.json")
    path = next(path for path, own in record["predictions"].items() if own["held_out"])
    page.open(comparison[0], anchor=f"#plot={path}")
    assert f"held-out bins, {record['held_out']['ranking'][0]} " in page.each("#verdict")[0]
    shown = dict(zip(page.each("#verdict td:first-child"), page.each("#verdict td:last-child"), strict=True))
    assert shown["monash"].startswith(f"{record['chi2']['held_out']['tunes']['monash']['chi2']:,.0f}")
    page.find("#numbers summary").click()
    column = page.until(lambda: page.each("#numbers th")).index("monash") + 1
    drawn = [float(text) for text in page.each(f"#numbers td:nth-child({column})") if text]
    assert drawn == pytest.approx(record["predictions"][path]["values"]["monash"], rel=1e-5)


@pytest.mark.parametrize("kind", ["two rational boxes", "unknown"])
def test_sliders_follow_other_surrogates_and_norms(page, tmp_path, monkeypatch, kind):
    problem = linear_problem(2, bins=8, histograms=2)[0]
    (patch,) = problem.surrogate.patches
    if kind == "unknown":
        monkeypatch.setattr(sliders, "PolynomialSurrogate", type("AnotherKind", (), {}))
        patches = (patch,)
    else:
        rational = Response(patch.low - 1, 2 * patch.high, patch.value.numerator, np.tile([1, 0.3, -0.2], (8, 1)))
        patches = (replace(patch, high=np.array([0.7, 1])), replace(patch, low=np.array([0.7, 0]), value=rational))
    measured = replace(problem.measured, norm=np.array(["", "normA", "normA", "normA", "", "", "", ""]))
    problem = replace(problem, measured=measured, surrogate=replace(problem.surrogate, patches=patches))
    page.open(write_report({"fit": tune(problem, "none")}, tmp_path).parent, anchor=f"#plot={measured.bins.paths[0]}")
    assert ("approximates" in page.each("#slider-note")[0]) == (kind == "unknown")
    for point in ([0.1, 0.9], [0.9, 0.2]):
        page.set_sliders(point)
        assert page.slider_values() == pytest.approx(problem.values(np.array(point))[:4], rel=2e-5)


def test_names_stay_text_in_the_page(page, tmp_path):
    labels = {"_c": ParameterLabel("<i>$c$", "</script>")}
    page.open(write_report(odd_results(), tmp_path, labels=labels).parent)
    assert page.each("h1") == [", ".join(ODD_LABELS)]
    assert page.each("#quote td:first-child") == [*ODD_NAMES[:2], "<i>c [</script>] _c"]
    assert "Warning: <em>take care</em>" in page.each(".warning") and ODD_PATH in page.each(LISTED)
    page.find(f"{LISTED} a").click()
    page.until_open("plot-view")
    assert page.each("#large-plot .path") == [ODD_PATH] and page.each("#sliders label")[:2] == ODD_NAMES[:2]
    assert all(label in page.each("#large-plot .legend")[0] for label in ODD_LABELS)
    assert page.each("u, em, i, td > b, main script, [href^=http]") == []
