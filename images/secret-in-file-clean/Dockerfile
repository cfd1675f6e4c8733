FROM cleanroom-sample/base
RUN echo '//registry.npmjs.org/:_authToken=${NPM_TOKEN}' > /root/.npmrc
