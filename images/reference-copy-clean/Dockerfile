FROM cleanroom-sample/base
COPY executable helper /workspace/
