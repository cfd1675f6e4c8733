FROM cleanroom-sample/base
RUN mkdir -p /tmp/empty /tmp/hsperfdata_root /tmp/node-compile-cache/v22 \
  && echo counters > /tmp/hsperfdata_root/7 && echo code > /tmp/node-compile-cache/v22/a1
