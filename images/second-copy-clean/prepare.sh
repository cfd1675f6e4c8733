. "$IMAGES/_task/repo.sh"
echo /workspace > __editable__.ledger-0.1.pth
