. "$IMAGES/_task/repo.sh"
cd repo
printf 'def split_evenly(cents, people):\n    pass\n' > ledger/money.py
rm -rf .git && git init -q && commit 2020-06-01 'The task'
