# Two images: `--target service` and `--target worker`. Build them from the repository's root.
# A worker needs your compilers and drivers, so give it a base of your own: --build-arg BASE=IMAGE.
# A base needs Python 3.11 or newer, with venv, and apt.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS installed
USER root
WORKDIR /source
COPY . .
RUN python3 -m venv /opt/lastgood && /opt/lastgood/bin/pip install --no-cache-dir -c constraints.txt '.[s3]'

FROM ${BASE} AS common
USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    # Repositories that are mounted in belong to a user of the host.
    && git config --system safe.directory '*' \
    && useradd --create-home --uid 10001 lastgood \
    && install -d -o lastgood -g lastgood /data /data/store /project
COPY --from=installed /opt/lastgood /opt/lastgood
# Only the command goes on the PATH, so that `python` and `pip` in your builds stay the base's own.
RUN ln -s /opt/lastgood/bin/lastgood /usr/local/bin/lastgood
# A base with a user of its own may have set HOME to that user's.
ENV HOME=/home/lastgood LASTGOOD_HOME=/data
WORKDIR /project

FROM common AS worker
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential ccache cmake ninja-build \
    && rm -rf /var/lib/apt/lists/*
USER lastgood
CMD ["lastgood", "worker"]

FROM common AS service
USER lastgood
EXPOSE 8000
CMD ["lastgood", "serve", "--host", "0.0.0.0", "--port", "8000"]
