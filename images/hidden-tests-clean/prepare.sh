. "$IMAGES/_task/repo.sh"
printf 'from ledger.money import split_evenly\n\n\ndef test_even():\n    assert split_evenly(900, 3) == [300, 300, 300]\n' > repo/test_visible.py
