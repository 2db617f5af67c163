from results import made_up

from downslope.cli.summary import summary


def test_every_guess_and_that_the_model_stays_are_shown_however_many_findings_there_are():
    findings = [{"code": "outliers", "message": f"Finding {number}."} for number in range(5)]
    text = summary(
        made_up(
            findings=[*findings, {"code": "model-kept", "message": "The current model stays."}],
            guesses=[f"Guess {number}\x1b[2J." for number in range(6)],
            note="The model is plain.",
            new_rows={"count": 781, "mae": 90, "promised_mae": 20, "estimated": True},
            scoring={"rows": 25, "output": "priced.csv", "run": None, "message": "Priced 25 rows."},
        )
    )
    for said in ("stays", "2 more findings", "plain", "about 781 new rows", "Priced 25"):
        assert said in text
    assert text.count("Guess") == 6 and "\x1b" not in text


def test_refinement_is_not_counted_as_descent():
    result = made_up()
    refined = result.replace(training=result.training.replace(refinements=11))
    assert "in 19 iterations and 11 steps of refinement." in summary(refined)
