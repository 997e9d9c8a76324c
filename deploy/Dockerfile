# From the checkout's root: docker build -f deploy/Dockerfile -t kith .
# Kith runs its search and speech models on ONNX Runtime and CTranslate2, so the image needs neither torch nor CUDA.
FROM python:3.11-slim AS build
WORKDIR /source
# With the ocr and voice extras, since a read-only container cannot add packages to itself.
COPY requirements/image.txt requirements/
RUN python -m venv /opt/kith && /opt/kith/bin/pip install --no-cache-dir --no-deps -r requirements/image.txt
COPY pyproject.toml README.md LICENSE ./
COPY adapters adapters
COPY bot bot
COPY memory memory
RUN /opt/kith/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home kith && install -d -o kith -m 700 /data /cache
COPY --from=build /opt/kith /opt/kith
ENV PATH=/opt/kith/bin:$PATH \
    KITH_HOME=/data \
    KITH_CACHE=/cache \
    KITH_LOG_FORMAT=json \
    KITH_WEB_HOST=0.0.0.0 \
    KITH_WEB_PORT=8765
USER 10001
WORKDIR /data
VOLUME ["/data", "/cache"]
EXPOSE 8765
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8765/healthz')"]
ENTRYPOINT ["kith"]
CMD ["serve"]
