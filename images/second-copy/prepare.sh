. "$IMAGES/_task/repo.sh"
sed -i "s/\"/'/g; s/, /,/g; s/ = /=/" upstream/ledger/money.py
