import json

import numpy as np
import pytest

from tests.campaign.lab import measure


def half_known(truth, generator):
    return np.where(generator.random(truth.shape) < 0.5, truth, np.nan)


def test_the_error_is_of_predictions_made_before_the_cells_were_measured(start, generator):
    truth = np.outer(*generator.uniform(1, 3, (2, 16))) + generator.normal(0, 0.1, (16, 16))
    campaign = start(half_known(truth, generator), audit_share=1)
    before = campaign.fit()
    assert campaign.status().audited_error is None
    batch = measure(campaign, 20, truth)
    misses = before.predict(batch.rows, batch.columns) - truth[batch.rows, batch.columns]
    assert campaign.status().audited_error == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert "it takes 30" in campaign.status().advice


def test_the_audit_corrects_an_error_held_out_from_hard_cells(start, generator):
    truth = np.outer(*generator.uniform(1, 3, (2, 16)))
    noisy = truth + generator.normal(0, 0.5, truth.shape)
    campaign = start(half_known(noisy, generator), audit_share=1)
    measure(campaign, 30, campaign.fit().filled() + 0.1)
    assert campaign.fit().expected_error == pytest.approx(0.1, rel=0.2)
    measure(campaign, 1, truth, allowed=truth > 0)
    assert campaign.fit().expected_error > 0.2


def test_it_says_to_stop_once_the_target_is_met(start, generator):
    truth = np.outer(*generator.uniform(1, 3, (2, 20)))
    campaign = start(half_known(truth, generator), audit_share=0.5, target_error=0.01)
    verdicts = [measure(campaign, 40, truth) and campaign.status().verdict for _ in range(2)]
    status = campaign.status()
    assert verdicts == ["go on", "target met"]
    assert [point.batch for point in status.trend] == [1, 2]
    assert str(status).splitlines()[-1].startswith("Stop asking")
    assert json.loads(json.dumps(status.summary(), allow_nan=False))["spent"] == 80


def test_the_audit_grows_once_the_target_seems_met(start, generator):
    truth = np.outer(*generator.uniform(1, 3, (2, 20)))
    campaign = start(half_known(truth, generator), target_error=0.01)
    while not (status := campaign.status()).stop:
        measure(campaign, 20, truth)
    assert (status.verdict, status.spent) == ("target met", 80)


def test_cells_from_part_of_the_table_are_no_audit(start, generator):
    truth = np.outer(*generator.uniform(1, 3, (2, 16)))
    campaign = start(half_known(truth, generator), audit_share=0.5)
    measure(campaign, 20, truth, target_rows=range(4))
    assert not campaign.status().trend


def test_the_report_lists_the_next_cells_and_changes_nothing(campaign, tmp_path):
    page = tmp_path / "status.html"
    campaign.report(page)
    assert "a new batch of 12" in page.read_text("utf-8")
    for _ in range(2):
        measure(campaign, 20)
    batch, before = campaign.ask(2), campaign.path.read_bytes()
    campaign.report(page)
    html = page.read_text("utf-8")
    assert all(f"<td>{name}</td>" in html for name in batch.ids)
    assert all(f'id="{part}"' in html for part in ("trend", "next", "table", "diagnosis"))
    assert campaign.path.read_bytes() == before
