"""How the model was chosen, as the report tells it."""

from downslope.config.frozen import FrozenModel


class Step(FrozenModel):
    """A model that was tried, with its estimated mean absolute error on unseen rows."""

    description: str
    mae: float


class SelectionSummary(FrozenModel):
    """The steps start with the plain model. There are none where nothing else was tried."""

    steps: tuple[Step, ...] = ()
    additive: bool = False
    on_sample: bool = False
    kept_from_last_run: bool = False
    robust: bool = False  # whether rows far from the fit have less weight
