import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import tutor_sim as ts

HOSTILE = [
    "</script><script>document.title='hacked'</script>",
    '<img src="missing.png" onerror="alert(1)">',
    "constructor",
    "a.b['c'] {{ 7*7 }} &amp; \\",
]
BKT = {"kind": "bkt", "prior": 0.2, "learn": 0.15, "guess": 0.2, "slip": 0.1}
STUDENTS = BKT | {"learn": {"beta": [3, 17]}}
SCENARIO = {
    "name": HOSTILE[0],
    "students": 200,
    "curriculum": {"skills": [*HOSTILE, "bell\x07"]},
    "populations": {
        HOSTILE[1]: STUDENTS | {"groups": {name: {"share": 0.5} for name in HOSTILE[2:]}},
        HOSTILE[2]: STUDENTS | {"slip": 0.2},
    },
    "tutors": {
        HOSTILE[0]: {"tracer": BKT},
        HOSTILE[3]: {"mastery": "streak"},
        HOSTILE[2]: {"mastery": "fixed", "sequencer": "interleaved"},
    },
}
FIGURES = [
    "differences",
    "frontier",
    "robustness",
    "harm",
    "false_mastery",
    "learning_curves",
    "typical_student",
    "struggling_student",
]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "runs.sqlite"
    ts.run(SCENARIO, path, record=40)
    return path


@pytest.fixture(scope="module")
def visit():
    """Opens a file in Chromium, which must draw it with no complaint and no other request."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install Chromium to test reports in a browser")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def opened(path):
            # Without the page's own policy, which would hide a fault in the escaping.
            page, requests, complaints = browser.new_page(bypass_csp=True), [], []
            page.on("request", lambda request: requests.append(request.url))
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda complaint: complaints.append(complaint))
            page.goto(path.as_uri())
            assert (requests, complaints) == ([path.as_uri()], [])
            assert page.locator("script, img").count() == 0
            for svg in page.locator("figure svg").all():
                box = svg.bounding_box()
                assert box["width"] > 200 and box["height"] > 80  # noqa: PT018
                assert svg.locator(".role-mark path").count() >= 2
            return page

        yield opened


def names(page):
    return [figure.get_attribute("data-name") for figure in page.locator("figure").all()]


def test_a_browser_draws_a_run_with_hostile_names_as_text(cli, db, tmp_path, visit):
    assert cli("report", db, "-o", "out/report.html").code == 0
    page = visit(tmp_path / "out/report.html")
    assert names(page) == FIGURES
    assert page.title().startswith(HOSTILE[0])
    assert page.locator("h1").inner_text() == ts.load_run(db).headline
    assert all(name in page.locator("table").first.text_content() for name in HOSTILE[1:])
    labels = page.locator("[data-name=typical_student] text").all_text_contents()
    assert {*HOSTILE[2:], "bell\ufffd"} <= set(labels)
    assert any(label.startswith("</script><script>") for label in labels)


def test_a_browser_draws_an_evaluation(cli, db, tmp_path, visit):
    models = {HOSTILE[0]: "bkt", HOSTILE[2]: "bernoulli"}
    log = ts.read_log(db, population=HOSTILE[2], tutor=HOSTILE[2])
    ts.report(ts.evaluate(log, models, folds=2), "scores.html")
    page = visit(tmp_path / "scores.html")
    assert names(page) == ["scores", "roc", "calibration"]
    assert page.locator("h1").inner_text() == f"{HOSTILE[0]} has the highest AUC."


def test_evaluate_writes_a_report_and_refuses_a_bad_name_first(cli, db, tmp_path):
    assert cli("evaluate", db, "--report", "scores.html", "--json").json["models"]
    assert 'data-name="roc"' in (tmp_path / "scores.html").read_text()
    assert "an .html file" in cli("evaluate", "missing.csv", "--report", "answers.csv").err


def test_a_browser_draws_a_calibration(db, tmp_path, visit):
    log = ts.read_log(db, population=HOSTILE[2], tutor=HOSTILE[0])
    calibration = ts.calibrate(log, skills=2, resamples=10)
    ts.report(calibration, tmp_path / "fidelity.html")
    page = visit(tmp_path / "fidelity.html")
    assert names(page) == ["fidelity", "learning_curves"]
    dots = page.locator("[data-name=fidelity] .mark-symbol.role-mark path")
    assert dots.count() == len(calibration.fidelity)


@pytest.mark.parametrize("sweep", [{}, {"sweep": {"tutors.constructor.mastery.attempts": [3]}}])
def test_a_result_and_its_database_give_the_same_report(sweep, tmp_path):
    db = tmp_path / "runs.sqlite"
    result = ts.run(SCENARIO | sweep, db, students=60, record=20)
    of_result, of_database = ts.charts(result), ts.charts(db)
    assert list(of_result) == list(of_database) == FIGURES
    for name, figure in of_result.items():
        assert figure.caption == of_database[name].caption
        assert figure.chart.to_dict()["datasets"] == of_database[name].chart.to_dict()["datasets"]
    assert result.to_dict() == ts.load_run(db).to_dict()


def test_example_students_never_come_from_another_run(tmp_path):
    scenario = SCENARIO | {"students": 20, "populations": {"all": BKT}}
    assert "learning_curves" in ts.charts(ts.run(scenario))
    result = ts.run(scenario, db := tmp_path / "runs.sqlite")
    db.unlink()
    with pytest.warns(ts.InputWarning, match="no longer holds run 1"):
        assert "typical_student" not in ts.charts(result)
    ts.run(scenario | {"populations": {"all": BKT | {"learn": 0.3}}}, db)
    with pytest.warns(ts.InputWarning, match="no longer holds run 1"):
        assert "typical_student" not in ts.charts(result)


def test_a_notebook_gets_the_results_own_numbers(db):
    result = ts.load_run(db)
    drawn = ts.charts(result)["robustness"]._repr_svg_()
    for mean, rank in result.robustness["mean", "rank"].rows():
        assert f">{100 * mean:.1f} ({rank})<" in drawn
    html = result._repr_html_()
    mean, low, high = result.metrics.filter(metric="minutes")["mean", "low", "high"].row(-1)
    assert f'<td>{mean:.1f}<span class="faint"> [{low:.1f}, {high:.1f}]</span></td>' in html
    assert html.count("<svg") == len(FIGURES)
    assert "<script" not in html


@pytest.mark.parametrize("tutors", [1, 2])
def test_one_student_and_no_events_still_give_a_report(cli, tmp_path, tutors):
    few = {"populations": {"all": BKT}, "tutors": dict([*SCENARIO["tutors"].items()][:tutors])}
    ts.run(SCENARIO | few, "runs.sqlite", students=1, record="none")
    assert cli("report").code == 0
    assert "No answers were kept" in (tmp_path / "report.html").read_text()


def test_a_report_never_replaces_a_database(cli, db):
    before = db.read_bytes()
    refused = cli("report", db, "-o", db)
    assert (refused.code, "must be written to an .html file" in refused.err) == (2, True)
    assert db.read_bytes() == before


def test_the_drawing_libraries_load_on_first_use():
    script = "import sys, tutor_sim.api.public; sys.exit('altair' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_sweeps_report_says_when_its_winner_lost_on_fresh_students():
    scenario = {
        "students": 200,
        "curriculum": {"skills": 2},
        "populations": {"all": {"kind": "bkt"}},
        "tutors": {"streak": {"mastery": {"kind": "streak", "length": 1}}},
        "sweep": {"tutors.streak.mastery.length": [4]},
    }
    won = ts.run(scenario)
    assert "and fresh students confirm it" in won._repr_html_()
    *others, first, second = won.every_arm
    swapped = replace(first, outcomes=second.outcomes), replace(second, outcomes=first.outcomes)
    lost = replace(won, every_arm=[*others, *swapped])
    assert "but it lost on fresh students" in lost._repr_html_()
