FROM cleanroom-sample/base
COPY delays.csv /workspace/
