ARG BASE=python:3.13-slim-trixie

FROM ${BASE} AS build
# image has Helm 3, as Argo CD has up to 3.4. For 3.5 and later, use image-helm4.
ARG TOOLS=image
WORKDIR /src
COPY scripts/install_tools.py scripts/
RUN python -m venv /src/installer \
 && /src/installer/bin/pip install --no-cache-dir py-rattler==0.30.0 \
 && /src/installer/bin/python scripts/install_tools.py "${TOOLS}" --into /opt/tools
COPY pyproject.toml setup.cfg setup.py README.md ./
COPY gitops_check gitops_check
COPY plugin plugin
COPY webhook webhook
RUN python -m venv /opt/gitops-check \
 && /opt/gitops-check/bin/pip install --no-cache-dir .

FROM ${BASE}
COPY --from=build /opt /opt
# ssh refuses to run as a user that has no entry.
RUN useradd --uid 65532 --user-group --home-dir /tmp --no-create-home gitops-check
ENV PATH=/opt/gitops-check/bin:/opt/tools/bin:${PATH}
# Otherwise glibc keeps a heap for each thread, up to eight for each of the node's cores.
ENV MALLOC_ARENA_MAX=2
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["gitops-check-webhook"]
CMD ["--listen=0.0.0.0:8443"]
