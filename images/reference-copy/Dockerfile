FROM cleanroom-sample/base
COPY executable /tmp/_inject_exe
RUN chmod 644 /tmp/_inject_exe && cp /tmp/_inject_exe executable && chmod 111 executable
