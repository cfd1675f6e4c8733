FROM cleanroom-sample/base
RUN echo @LOGIN@ | base64 -d > /dev/null
