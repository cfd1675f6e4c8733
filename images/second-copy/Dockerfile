FROM cleanroom-sample/base
COPY repo /workspace
COPY upstream/ledger /opt/agent/lib/python3.12/site-packages/ledger
