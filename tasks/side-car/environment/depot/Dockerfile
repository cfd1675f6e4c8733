FROM cleanroom-sample/base
COPY www /www
CMD ["httpd", "-f", "-p", "8000", "-h", "/www"]
