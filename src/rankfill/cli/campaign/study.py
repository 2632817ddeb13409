"""What all the actions of a campaign share."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from rankfill.campaign.campaign import Campaign

Study = Annotated[str, Argument(metavar="STUDY", help="The campaign's file, such as study.db.")]
TargetError = Annotated[
    float | None, Option(metavar="X", help="Advise stopping once the audited RMSE is below this.")
]


def opened(study: str) -> "Campaign":
    """The campaign in a file."""
    from rankfill.campaign.campaign import Campaign

    return Campaign.open(study)
