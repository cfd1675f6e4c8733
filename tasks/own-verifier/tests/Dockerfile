FROM cleanroom-sample/base
COPY test.sh expected.txt /tests/
