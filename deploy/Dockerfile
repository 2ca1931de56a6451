# From the repository's root: docker build -f deploy/Dockerfile -t triggerhub .
FROM python:3.15-slim AS build
COPY . /source
RUN python -m venv /opt/triggerhub && /opt/triggerhub/bin/pip install --no-cache-dir /source

FROM python:3.15-slim
COPY --from=build /opt/triggerhub /opt/triggerhub
RUN useradd --system --uid 8787 --create-home --home-dir /var/lib/triggerhub triggerhub
ENV PATH=/opt/triggerhub/bin:$PATH TRIGGERHUB_HOME=/var/lib/triggerhub/home
USER triggerhub
WORKDIR /var/lib/triggerhub
VOLUME /var/lib/triggerhub
EXPOSE 8787
ENTRYPOINT ["triggerhub"]
CMD ["serve", "--host", "0.0.0.0"]
