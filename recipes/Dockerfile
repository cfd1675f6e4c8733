# The image for kubernetes-job.yaml. From a checkout: npm pack && docker build -f recipes/Dockerfile .
FROM node:22-slim
COPY audit-cleanroom-*.tgz /opt/
RUN npm install --global /opt/audit-cleanroom-*.tgz
USER node
ENTRYPOINT ["audit-cleanroom"]
