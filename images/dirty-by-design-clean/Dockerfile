FROM cleanroom-sample/base
RUN echo 'crashing input' > /tmp/poc
