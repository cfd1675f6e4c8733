. "$IMAGES/_task/repo.sh"
cd repo
printf 'def split_evenly(cents, people):\n    pass\n' > ledger/money.py
commit 2020-06-01 'Remove the bodies'
