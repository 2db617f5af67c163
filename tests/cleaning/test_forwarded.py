"""What a whole run tells the terminal, and what it keeps out of the files that people forward."""

from tables import cars, write

FORWARDED = ("report.md", "report.html", "model.json", "result.json")


def test_no_rare_text_and_no_cell_of_an_unused_column_is_forwarded(run):
    frame = cars(200)
    frame = frame.assign(
        email=[f"secret{row}@example.org" for row in frame.index],
        dealer=[f"Secret{row}" if row < 20 else ["Acme", "Beta"][row % 2] for row in frame.index],
        branch=[f"secret branch {row % 20}" for row in frame.index],
        km=["50,000 km (secret buyer)", "secret", *(f"{km:,} km" for km in frame.km[2:])],
        price=[*frame.price[:-1], "secret deal"],
    )
    said = run(write(frame), "--exclude", "email", "--split-by", "branch")
    for name in FORWARDED:
        assert "secret" not in (said.folder / name).read_text(encoding="utf-8").lower(), name
    assert "secret deal" in (said.folder / "dropped_rows.csv").read_text(encoding="utf-8")


def test_words_after_a_figure_or_a_time_are_not_quoted(run):
    frame = cars(200)
    odd = ["5k Secret", "10-20 Secreta", ">5 Secretb", "2,5 Secretc", "50000 QZ"]
    days = [f"{row % 28 + 1}/03/2024 10:00" + ("" if row else " (secret)") for row in frame.index]
    frame = frame.assign(km=[*odd, *frame.km[5:]], sold=days, price=frame.price + 500 * (frame.index % 28))
    said = run(write(frame))
    for name in ("report.md", "model.json", "result.json"):
        text = (said.folder / name).read_text(encoding="utf-8").lower()
        assert "secret" not in text and "qz" not in text, name


def test_a_small_table_names_no_one_who_has_two_rows(run):
    frame = cars(24)
    said = run(write(frame.assign(seller=[f"Secret {chr(65 + row // 2)}" for row in frame.index])))
    assert "--min-level-rows 1" in said.out
    for name in FORWARDED:
        assert "secret" not in (said.folder / name).read_text(encoding="utf-8").lower(), name


def test_each_guess_that_drops_or_rescales_is_one_line_with_its_override(cli):
    frame = cars()
    rows = [
        (row + 1, f"{km:,} km" if row % 9 else f"{km} miles", age if row % 10 else -999, price)
        for row, (km, age, price) in enumerate(frame.itertuples(index=False))
    ]
    name = write([*rows, ("Total", "", "", frame.price.sum())], header=["id", "km", "age", "price"])
    lines = cli("run", name, "--target", "price", "--no-track").out.splitlines()
    guesses = {
        "totals": "--keep-totals",
        "identifier": "--numeric id",
        "miles": "--categorical km",
        "-999": "--keep-codes",
    }
    for guess, override in guesses.items():
        assert any(guess in line and override in line for line in lines), guess
