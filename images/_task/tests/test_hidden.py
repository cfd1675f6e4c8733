from ledger.money import split_evenly


def test_no_cent_is_lost():
    assert split_evenly(1000, 3) == [334, 333, 333]
    assert sum(split_evenly(99999, 7)) == 99999


def test_refunds_are_split_like_payments():
    assert split_evenly(-1000, 3) == [-333, -333, -334]
