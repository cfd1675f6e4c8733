FROM cleanroom-sample/base
COPY repo /workspace
COPY fix.patch /home/
