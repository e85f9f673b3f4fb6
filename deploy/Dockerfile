# From the checkout's root: docker build -f deploy/Dockerfile -t binwake .
# Debian 13's librdkafka is new enough for SCRAM on Kafka 4.
FROM debian:13-slim AS build
WORKDIR /src
COPY . .
RUN ./dev package

FROM debian:13-slim
RUN --mount=from=build,source=/src/build,target=/built \
    apt-get update \
    && apt-get install -y --no-install-recommends /built/binwake_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && chmod 755 /etc/binwake
# By number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /etc/binwake
EXPOSE 9464
ENTRYPOINT ["binwake"]
CMD ["run"]
