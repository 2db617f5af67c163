"""The report's account of the penalty, and of how the form was chosen."""

from collections.abc import Iterator

from downslope.descent.training import Fit
from downslope.prediction.model import Model
from downslope.reporting.markdown import prose, table, text
from downslope.wording import clipped, count, figure, listed, percent, short


def form_paragraphs(fit: Fit, model: Model) -> Iterator[str]:
    penalty, gains = fit.penalty, model.form.gains
    if penalty:
        how = "chosen by cross-validation" if penalty.chosen else "as given"
        zeros = sum(value == 0 for value in model.theta.values())
        outcome = f" It set {count(zeros, 'term')} to zero." if zeros else ""
        yield f"The {penalty.name} penalty has strength {short(penalty.strength)}, {how}.{outcome}"
    if model.form.searched:
        yield from _steps(fit, model)
    elif len(gains) > 1:
        change = _against(gains[-1].error / gains[0].error)
        yield f"Other forms were tried. The best had {change} error, which is too little or too unsure a gain."
    elif gains:
        yield "Other forms were tried, and none was better than this one."


def _steps(fit: Fit, model: Model) -> Iterator[str]:
    plain, *later = model.form.gains
    rows = [["the plain model", figure(plain.error), ""]]
    rows += [
        [text(f"then {_told(gain.choice, model)}"), figure(gain.error), _against(gain.error / plain.error)]
        for gain in later
    ]
    remarks = []
    if fit.problem.scanned.kept_form:
        remarks.append("An earlier run chose this form, with these figures, and no other is clearly better now.")
    if not fit.problem.scanned.complete:
        remarks.append("The choice was made on a sample.")
    remarks.append("For ordinary least squares, give --form plain; to rule out one step, use --forbid.")
    yield "### How the form was chosen"
    yield table(["Step", "Typical error", "Against plain"], rows, "lrr")
    yield prose(" ".join(remarks))


def _told(choice: str, model: Model) -> str:
    form, columns = model.form, model.plan.columns
    match choice:
        case "log target":
            return f"predict the logarithm of {clipped(model.target, 30)}"
        case "caps":
            caps = [f"{name} at {short(low)} to {short(high)}" for name, (low, high) in form.caps.items()]
            return f"cap wild values: {listed(caps, 4)}"
        case "logs":
            return f"logarithms of {listed(form.logs, 4) or 'skewed columns'}"
        case "words":
            sources = [*form.words, *(columns[name].source for name in form.embedded if name in columns)]
            return f"words and numbers in {listed(list(dict.fromkeys(sources)), 4)}"
        case "extras":
            bent = list(dict.fromkeys(term[0].column for term in form.extras if len(term) == 1))
            products = sum(len(term) == 2 for term in form.extras)
            parts = [products and count(products, "interaction"), bent and f"bends in {listed(bent, 4)}"]
            return ", and ".join(str(part) for part in parts if part)
    return "a ridge penalty"


def _against(ratio: float) -> str:
    return f"{percent(abs(1 - ratio))} {'lower' if ratio <= 1 else 'higher'}"
