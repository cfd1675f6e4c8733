FROM cleanroom-sample/base
COPY repo /workspace
COPY notes.txt /home/
RUN echo @PATCH@ | base64 -d | git apply --check
