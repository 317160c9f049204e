# Build in a checkout of mlmanifest:
#   mlmanifest integration argocd dockerfile | docker build -f - -t registry.example.com/mlmanifest:1 .
FROM python:3.12-slim
COPY pyproject.toml README.md /src/
COPY compiler /src/compiler
COPY schemas /src/schemas
COPY templates /src/templates
RUN pip install --no-cache-dir /src \
 && mkdir -p /home/argocd/cmp-server/config \
 && mlmanifest integration argocd plugin >/home/argocd/cmp-server/config/plugin.yaml
USER 999
