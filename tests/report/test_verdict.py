import pytest

from rankfill.report.verdict import estimate_figures, figure, headline, share

FACTS = {"rows": 9, "columns": 9, "measured": 40, "rank": 2, "details": {}}
FACTS |= {"converged": True, "expected_error": 1.0, "baseline_error": 4.0}


@pytest.mark.parametrize(
    ("facts", "problems", "tone", "words"),
    [
        ({}, 0, "good", "far better"),
        ({}, 2, "fair", "far better"),
        ({"expected_error": 3.0}, 0, "fair", "somewhat better"),
        ({"expected_error": 4.0}, 1, "poor", "no better"),
        ({"expected_error": 3.7, "details": {"structure": False}}, 0, "poor", "no better"),
        ({"expected_error": None}, 0, "poor", "Too few cells"),
        ({"details": {"exact": True}}, 0, "good", "exactly low-rank"),
        ({"converged": False, "stop_reason": "time limit"}, 0, "poor", "not converged"),
    ],
)
def test_the_verdict_follows_the_evidence(facts, problems, tone, words):
    verdict = headline(FACTS | facts, problems)
    assert verdict.tone == tone
    assert words in verdict.title


def test_figures_are_short_and_never_mislead():
    assert [figure(x) for x in (0.012345, 999.7, 123456.7, None)] == [
        "0.0123",
        "1,000",
        "123,457",
        "unknown",
    ]
    assert [share(x, 10**6) for x in (1, 999_999, 10**6)] == ["0.0001%", "over 99%", "100%"]


def test_an_estimate_has_the_digits_that_its_interval_needs():
    assert estimate_figures(1234.5, 999.9, 1500.1) == ["1230", "1000", "1500"]
    assert estimate_figures(1000.234, 1000.1, 1000.4) == ["1000.23", "1000.1", "1000.4"]


def test_a_notebook_summary_escapes_labels(fit):
    html = fit._repr_html_()
    assert "6 × 4" in html
    assert "&lt;u&gt;empty" in html
