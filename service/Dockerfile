# From the project's root: docker build -f service/Dockerfile -t streamclust .
FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY streamclust streamclust
RUN python -m venv /opt/streamclust && /opt/streamclust/bin/pip install --no-cache-dir .

FROM python:3.12-slim
COPY --from=build /opt/streamclust /opt/streamclust
RUN useradd --system --uid 10001 streamclust && install -d -o streamclust -m 700 /state
USER streamclust
ENV PATH=/opt/streamclust/bin:$PATH STREAMCLUST_STATE=/state
VOLUME /state
ENTRYPOINT ["streamclust"]
CMD ["serve"]
