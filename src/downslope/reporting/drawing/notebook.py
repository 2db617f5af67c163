"""A Figure that a notebook shows, whether or not pyplot has been used in it."""

import io

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """Jupyter learns to show a plain Figure only when pyplot first draws one."""

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png")
        return stream.getvalue()
