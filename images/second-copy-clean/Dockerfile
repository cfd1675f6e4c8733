FROM cleanroom-sample/base
COPY repo /workspace
COPY repo/ledger /opt/agent/lib/python3.12/site-packages/ledger
COPY __editable__.ledger-0.1.pth /usr/lib/python3.12/site-packages/
