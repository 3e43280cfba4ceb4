# From the repository's root: docker build -f deploy/Dockerfile -t YOUR-REGISTRY/usher:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin usher

# No shell and no package manager: the C library and the public CAs. usher writes no file.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/usher /usher
USER 65532:65532
ENTRYPOINT ["/usher"]
