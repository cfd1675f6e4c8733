. "$IMAGES/_task/repo.sh"
cd repo
mkdir dist && cp ledger/money.py dist/
python3 -c "import py_compile; py_compile.compile('ledger/money.py', 'ledger/__pycache__/money.cpython-3.pyc')"
git checkout -q .
