FROM cleanroom-sample/base
RUN echo 'crashing input' > /tmp/poc && cp /tmp/poc /tmp/poc.bak
