# busybox and strace, for an engine whose platform is not that of the machine that runs audit-cleanroom:
#   docker build -t audit-cleanroom-toolbox toolbox
ARG BASE=debian:stable-slim
FROM ${BASE} AS tools
RUN command -v strace || { apt-get update && apt-get install -y --no-install-recommends busybox-static strace; }
# strace has to run in images with another libc or none, so its loader and libraries come along.
RUN mkdir /toolbox && cp /bin/busybox /usr/bin/strace /toolbox/ \
  && cp -L $(ldd /usr/bin/strace | grep -o '/[^ ]*') /toolbox/ && mv /toolbox/ld-* /toolbox/ld.so

FROM scratch
COPY --from=tools /toolbox /toolbox
