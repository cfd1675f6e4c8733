FROM cleanroom-sample/base
COPY repo /workspace
COPY nvm /home/agent/.nvm
RUN echo pinned > requirements.txt && git add -A && git commit -qm "Set up"
