# The base of every sample. scripts/lib/samples.mjs fills root/ with a static busybox and git.
FROM scratch
COPY root/ /
RUN ["/bin/busybox", "sh", "-c", "busybox --install -s /bin \
  && mkdir -p /tmp /var/tmp /root /home/agent /workspace && chmod 1777 /tmp /var/tmp && chmod 700 /root \
  && printf 'root:x:0:0::/root:/bin/sh\\nagent:x:1000:1000::/home/agent:/bin/sh\\n' > /etc/passwd \
  && printf 'root:x:0:\\nagent:x:1000:\\n' > /etc/group && chown 1000:1000 /home/agent /workspace \
  && printf '[user]\\nname = sample\\nemail = sample@example.com\\n[init]\\ndefaultBranch = main\\n[safe]\\ndirectory = *\\n' > /etc/gitconfig"]
ENV PATH=/usr/bin:/bin
WORKDIR /workspace
CMD ["sh"]
