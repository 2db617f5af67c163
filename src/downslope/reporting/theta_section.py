"""The report's section on θ: the equation, what it means, and the table."""

import math
from collections import defaultdict

import numpy as np

from downslope.cleaning.columns import Category
from downslope.evaluation.effects import Change, column_strengths
from downslope.evaluation.inference import why_withheld
from downslope.features.terms import is_level
from downslope.prediction.model import Model
from downslope.reporting.form_section import form_paragraphs
from downslope.reporting.markdown import block, bullets, paragraphs, prose, table, text
from downslope.runs.review import Review
from downslope.wording import clipped, count, figure, percent

MOST_TERMS = 30
_EQUATION_TERMS = 8
_SENTENCES = 5


def in_units(model: Model, value: float | None, digits: int = 4) -> str:
    unit = model.plan.target.unit
    if unit in ("$", "€", "£", "¥", "₹"):
        return unit + figure(value, digits)
    return f"{figure(value, digits)} {unit.replace('%', 'percentage points')}".strip()


def shown_places(review: Review) -> list[int]:
    """All the terms; or, where they are many, the strongest, grouped by column."""
    fit = review.assessment.fit
    terms = fit.problem.terms
    if len(terms) <= MOST_TERMS:
        return list(range(len(terms)))
    rank = {name: place for place, name in enumerate(column_strengths(fit))}
    taken = defaultdict[str, list[int]](list)
    for place in np.argsort(-np.abs(fit.line.slopes) * fit.problem.spread[:-1]).tolist():
        if (
            len(taken[terms[place][0].column]) < max(6, MOST_TERMS // len(rank))
            and sum(map(len, taken.values())) < MOST_TERMS
        ):
            taken[terms[place][0].column].append(place)
    return [place for name in sorted(taken, key=rank.__getitem__) for place in sorted(taken[name])]


def theta_section(review: Review, pictures: dict[str, str]) -> str:
    assessment = review.assessment
    model, fit = assessment.model, assessment.fit
    places, withheld = shown_places(review), why_withheld(fit)
    others = ", the others being equal" if len(model.inputs) > 1 else ""
    sentences = [
        f"**{text(clipped(effect.column, 50))}**: {text(_sentence(model, effect.sentence))}"
        for effect in review.effects[:_SENTENCES]
    ]
    remarks = [f"Scaled θ is where descent ran (--scale {review.settings.scale})."]
    if len(places) < len(model.terms):
        remarks.append(f"The {len(places)} strongest of {len(model.terms):,} terms are shown; theta.csv has them all.")
    if withheld:
        remarks.append(f"Standard errors and intervals are withheld, as {withheld}.")
    return paragraphs(
        [
            block(equation(review)),
            f"What each column goes with{others}{'' if withheld else ' (95% intervals in brackets)'}:"
            if sentences
            else None,
            bullets(sentences),
            pictures.get("effects.png"),
            pictures.get("curves.png")
            and pictures["curves.png"] + "\n\nEach curve is the change from the column's middle value.",
            _table(review, places),
            prose(" ".join(remarks)),
            *form_paragraphs(fit, model),
        ]
    )


def equation(review: Review) -> str:
    model, fit = review.assessment.model, review.assessment.fit
    size = int(np.count_nonzero(fit.line.slopes))
    strongest = np.argsort(-np.abs(fit.line.slopes) * fit.problem.spread[:-1])[: min(_EQUATION_TERMS, size)]
    pieces = [] if model.intercept is None else [figure(model.intercept, 5)]
    for place in sorted(strongest.tolist()):
        slope, name = fit.line.slopes[place], clipped(fit.problem.names[place], 60)
        name = f"[{name}]" if is_level(model.terms[place]) else name
        pieces.append(f"{'- ' if slope < 0 else '+ ' if pieces else ''}{figure(abs(slope), 5)} × {name}")
    if size > _EQUATION_TERMS:
        pieces.append(f"+ {count(size - _EQUATION_TERMS, 'more term')}")
    target = clipped(model.target, 30)
    left = f"log({target})" if model.form.log_target else target
    line = f"{left} = " + (" " if len(pieces) <= 3 else "\n    ").join(pieces)
    return line + (f"\n{target} = {figure(model.smearing, 5)} × exp({left})" if model.smearing else "")


def _sentence(model: Model, change: Change) -> str:
    def amount(size: float) -> str:
        return percent(abs(math.expm1(min(size, 50)))) if model.form.log_target else in_units(model, abs(size), 3)

    def signed(size: float) -> str:
        return f"{amount(size)} {'higher' if size > 0 else 'lower'}"

    sentence = f"{change.words} goes with {signed(change.size)} {clipped(model.target, 30)}"
    if not change.margin:
        return sentence + "."
    low, high = change.size - change.margin, change.size + change.margin
    if low < 0 < high:
        return f"{sentence}, but it could be either way ({signed(low)} to {signed(high)})."
    near, far = map(amount, sorted((low, high), key=abs))
    return f"{sentence}." if near == far else f"{sentence} ({near} to {far})."


def _table(review: Review, places: list[int]) -> str:
    fit, inference, model = review.assessment.fit, review.assessment.inference, review.assessment.model
    point, first = fit.history.point, int(fit.problem.intercept)

    def row(name: str, value: float, scaled: float, place: int) -> list[str]:
        margin = inference.critical * inference.errors[place] if inference else 0
        interval = f"{figure(value - margin)} to {figure(value + margin)}" if inference else ""
        return [text(clipped(name, 60)), figure(value, 5), figure(scaled, 5), interval]

    rows, announced = [row("(intercept)", fit.line.intercept, point[0], 0)] if first else [], set()
    for place in places:
        term = model.terms[place]
        column = model.plan.columns[term[0].column]
        if is_level(term) and isinstance(column, Category) and column.name not in announced:
            announced.add(column.name)
            name = next(f"{column.name}={level.label}" for level in column.levels if level.key == column.reference)
            if name not in model.theta:
                rows.append([text(clipped(name, 60)), "reference", "", ""])
        rows.append(row(fit.problem.names[place], fit.line.slopes[place], point[first + place], place + 1))
    return table(["Term", "θ", "Scaled θ", "95% interval"], rows, "lrrr")
