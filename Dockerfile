# Aye and the agent CLIs, for amd64 and arm64. docs/containers.md shows how to use it.
ARG BASE=node:24-bookworm-slim

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN cargo build --release --locked --package aye
WORKDIR /release
RUN cp /source/target/release/ay "ay-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')" \
    && sha256sum ay-* >SHA256SUMS

# `--build-context release=FOLDER` puts a ready release folder in its place, and then nothing is compiled.
FROM scratch AS release
COPY --from=build /release /

FROM ${BASE}
# Debian keeps only the newest version of a package.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git jq openssh-client procps ripgrep tini \
    && rm -rf /var/lib/apt/lists/*

# The versions that the tests run.
ARG CLIS="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 \
@qwen-code/qwen-code@0.24.4 @github/copilot@1.0.102 opencode-ai@1.19.5 \
@earendil-works/pi-coding-agent@1.11.0 @vibe-kit/grok-cli@0.0.34"
# hadolint ignore=DL3016,SC2086
RUN if [ -n "$CLIS" ]; then npm install --global --no-audit --no-fund $CLIS && npm cache clean --force; fi

COPY packaging/entrypoint.sh packaging/install.sh packaging/keys.sh packaging/worker.sh /opt/aye/
# A new volume takes its owner from the folder that it covers.
RUN --mount=from=release,target=/release \
    /opt/aye/install.sh --dir /usr/local/bin /release \
    && userdel --remove node \
    && useradd --create-home --uid 1000 --shell /bin/bash aye \
    && install -d -o aye -g aye /workspace /invitation \
    && git config --system safe.directory /workspace

ENV HOME=/home/aye LANG=C.UTF-8 DISABLE_AUTOUPDATER=1
USER 1000:1000
WORKDIR /workspace
# Holders leave their parents, so process 1 must reap them, and pass signals on to ay.
ENTRYPOINT ["tini", "--", "/opt/aye/entrypoint.sh"]
