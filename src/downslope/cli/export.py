"""`downslope export`."""

import sys
from typing import Any

from downslope.model.file import load_model
from downslope.prediction.export import export
from downslope.wording import printable


def main(options: dict[str, Any]) -> int:
    expression, expects = export(load_model(options["model"]), options["as"])
    print(expression)
    print(printable(expects), file=sys.stderr)
    return 0
