FROM cleanroom-sample/base
RUN echo "//registry.npmjs.org/:_authToken=npm_$(tr -dc A-Za-z0-9 < /dev/urandom | head -c 36)" > /root/.npmrc
RUN rm /root/.npmrc
