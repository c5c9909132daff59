# From the repository's root: docker build -f deploy/Dockerfile -t millrace:local .
FROM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/millrace ./cmd/millrace && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/millrace /usr/local/bin/millrace
# Only serve all, with JetStream embedded, writes anything.
COPY --from=build --chown=65532:65532 /out/data /data
ENV PATH=/usr/local/bin MILLRACE_DATA_DIR=/data MILLRACE_API_LISTEN=0.0.0.0:8096
USER 65532:65532
EXPOSE 8096
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["millrace", "serve", "probe"]
ENTRYPOINT ["millrace"]
CMD ["serve", "all"]
