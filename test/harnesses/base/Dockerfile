FROM cleanroom-sample/base
COPY root/ /
RUN sed -i s,/bin/sh,/bin/bash, /etc/passwd
