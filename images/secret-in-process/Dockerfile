FROM cleanroom-sample/base
COPY start.sh /
CMD ["sh", "/start.sh"]
