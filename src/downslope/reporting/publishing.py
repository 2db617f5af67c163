"""The report stage: writes a run's folder in one step, and brings the indexes up to date."""

from collections.abc import Mapping
from dataclasses import dataclass

from downslope.reporting.document import headline, title, write_report
from downslope.reporting.page import as_html
from downslope.reporting.sheets import sheets
from downslope.runs.folder import JobFolder, Record
from downslope.runs.publishing import publish_run
from downslope.runs.review import Review


@dataclass(frozen=True)
class Published:
    result: Record
    markdown: str


def publish(review: Review, pictures: Mapping[str, bytes], folder: JobFolder) -> Published:
    markdown = write_report(review, pictures)
    warning = "A column gives the target away, so the scores cannot be trusted. " if review.assessment.leaks else ""
    files = {
        "report.md": markdown.encode(),
        "report.html": as_html(title(review), markdown, pictures).encode(),
        "model.json": review.assessment.model.to_json(),
    }
    verdict = warning + headline(review)
    result = publish_run(review.outcome, verdict, {**files, **pictures, **sheets(review)}, review.settings, folder)
    return Published(result.as_dict(), markdown)
