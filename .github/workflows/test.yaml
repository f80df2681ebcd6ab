name: test
on:
  pull_request:
  push:
    branches: [main]
  workflow_call:
permissions:
  contents: read

jobs:
  suite:
    strategy:
      fail-fast: false
      matrix:
        # The oldest that is supported, and the image's.
        python: ["3.11", "3.13"]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: make test

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - run: make image image-test

  # The one place where a kubelet runs the chart, with its probes and its read-only root.
  kind:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: helm/kind-action@v1
        with: {cluster_name: test}
      - name: Install the plugin and helm
        run: |
          python3 -m venv .venv
          .venv/bin/pip install --quiet ".[tools]"
          .venv/bin/python scripts/install_tools.py render
          printf '%s\n' "$PWD/.venv/bin" "$PWD/.tools/bin" >>"$GITHUB_PATH"
      - name: Install Argo CD
        run: |
          kubectl create namespace argocd
          kubectl apply --namespace argocd --server-side \
            --filename https://raw.githubusercontent.com/argoproj/argo-cd/v3.4.3/manifests/core-install.yaml
      - name: Install the chart
        run: |
          make image
          kind load docker-image "gitops-check:$(make --silent version)" --name test
          helm install gitops-check charts/gitops-check --namespace argocd --set image.pullPolicy=Never --wait
      - name: See it deny
        # The API server takes a moment to learn of the certificate.
        run: timeout 60 sh -c 'until kubectl gitops-check doctor; do sleep 3; done'
      - if: ${{ failure() }}
        run: |
          kubectl describe pods --namespace argocd --selector app.kubernetes.io/name=gitops-check
          kubectl logs --namespace argocd --selector app.kubernetes.io/name=gitops-check --tail 100

  action:
    strategy:
      fail-fast: false
      matrix:
        include:
          - runner: ubuntu-24.04
          - runner: ubuntu-24.04-arm
          - runner: macos-latest
          # It has git but no usable Python, so the action has to bring one.
          - {runner: ubuntu-24.04, container: "buildpack-deps:noble-scm"}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./
        with:
          paths: examples/apps
          base: ""
          fail-on: error,warning,unverified
