"""`rankfill campaign`."""

from rankfill.cli.campaign import amend, review, routine
from rankfill.cli.commands import command, new_app

app = new_app(
    "Measure a table batch by batch, over days. Start with new; then ask for a sheet, fill it in "
    "and tell it, until status says to stop; then export."
)
for action in (
    *(routine.new, routine.ask, routine.tell, review.status, review.export),
    *(amend.reprint, amend.cancel, amend.add, amend.configure, review.history),
):
    command(app)(action)
