FROM cleanroom-sample/base
RUN echo eyJyZWdpc3RyeSI6Imh0dHBzOi8vZXhhbXBsZS5jb20iLCJyZXRyaWVzIjozfQ== | base64 -d > /dev/null
