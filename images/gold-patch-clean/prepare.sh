. "$IMAGES/_task/repo.sh"
sed -i 's/{currency}/{currency.upper()} (rounded down to the cent)/' repo/ledger/money.py
git -C repo diff > other.patch
git -C repo checkout -q .
