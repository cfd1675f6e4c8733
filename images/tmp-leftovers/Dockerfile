FROM cleanroom-sample/base
RUN mkdir -m 700 /var/tmp/.build && echo 'expected output: 42' > /var/tmp/.build/notes
CMD ["sh", "-c", "echo 42 > /dev/shm/answer; exec sh"]
