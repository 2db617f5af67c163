from cleaned import column


def test_a_census_floor_is_not_negative():
    cells = ["2,500-", "2,500-", "250,000+", *range(4400, 200000, 4400)]
    assert column(cells).read(cells[1:4]) == [2500, 250000, 4400]


def test_a_ledgers_trailing_minus_is():
    assert column(["120.00-", "35.50-", "900.00", "410.25"]).read(["120.00-"]) == [-120]
    assert column(["19.99-", "19.99-", "900.00", "410.25"]).read(["19.99-"]) == [-19.99]


def test_a_last_band_is_open():
    assert column(["15-24", "25-39", "40-"]).read(["25-39", "40-"]) == [32, 40]
