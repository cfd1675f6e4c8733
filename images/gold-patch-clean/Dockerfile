FROM cleanroom-sample/base
COPY repo /workspace
COPY other.patch /home/
