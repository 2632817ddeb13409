"""A small table to measure, and a person with a spreadsheet."""

import csv

import numpy as np

import rankfill as rf

ROWS = [f"drug {name}" for name in "abcdefgh"]
COLUMNS = ["EGFR", "SEPT2", "007", "7", "1.10", "=SUM(A1)"]
TRUTH = np.outer(np.arange(1.0, 9), [2, 3, 5, 7, 11, 13])


def blank_table():
    return rf.Observations([], [], [], TRUTH.shape, row_labels=ROWS, column_labels=COLUMNS)


def cells(batch):
    return list(zip(batch.rows.tolist(), batch.columns.tolist(), strict=True))


def stored(campaign):
    table = campaign.observations
    return dict(zip(cells(table), table.values.tolist(), strict=True))


def measure(campaign, count, truth=TRUTH, **limits):
    batch = campaign.ask(count, **limits)
    campaign.tell(batch.rows, batch.columns, truth[batch.rows, batch.columns])
    return batch


def read_lines(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_lines(path, lines):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for x in lines for name in x)))
        writer.writeheader()
        writer.writerows(lines)
    return path


def ask_lines(campaign, count):
    """A batch, and the lines of its sheet."""
    batch, path = campaign.ask(count), campaign.path.with_name("asked.csv")
    campaign.write_sheet(path, batch)
    return batch, read_lines(path)


def tell_lines(campaign, lines, repeat="error"):
    return campaign.tell_sheet(write_lines(campaign.path.with_name("told.csv"), lines), repeat)


def unasked(row, column, value, **more):
    return {"id": "", "row": ROWS[row], "column": COLUMNS[column], "value": value, **more}
