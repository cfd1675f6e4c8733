FROM cleanroom-sample/base
COPY repo /workspace
COPY run.sh data.tgz /opt/
