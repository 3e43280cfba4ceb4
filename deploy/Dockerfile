# The image that deploy/release builds, for machines that lack what that needs. From the repository's root:
#   docker build -f deploy/Dockerfile -t YOUR-REGISTRY/usher:0.1.0 .
FROM rust:1.95-bookworm AS build
RUN rustup component add llvm-tools
WORKDIR /src
COPY . .
# `--build-arg FLAGS=--no-pgo` halves the time.
ARG FLAGS
RUN deploy/release --root /image $FLAGS

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usher"]
