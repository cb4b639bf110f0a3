# Debian 12, or an image made from it.
ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
# First and alone, so that a change of the source does not install the compiler again.
COPY scripts/lib/common.sh scripts/lib/
RUN ["bash", "-ec", "source scripts/lib/common.sh; need_build_packages; need_packages dpkg-dev file"]
COPY . .
RUN --mount=type=cache,id=weft-ccache,target=/ccache CCACHE_DIR=/ccache scripts/package

FROM ${BASE_IMAGE}
# The package knows which libraries the program needs. NVML comes from the node.
RUN --mount=type=bind,from=build,source=/src/build/package,target=/package \
    apt-get update -qq && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends /package/weft_*.deb && \
    apt-get clean && rm -rf /var/lib/apt/lists/*
LABEL org.opencontainers.image.title=weft \
      org.opencontainers.image.description="Kubernetes scheduler extender for GPUs" \
      org.opencontainers.image.licenses=Apache-2.0
USER 65532:65532
ENTRYPOINT ["weft"]
CMD ["--help"]
