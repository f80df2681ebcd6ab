id: private-password
about: HTTPS with a password and a custom authority.
private: true
server: password
repositories: [{url: <repo>, username: <username>, password: <password>}]
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-wrong-password
about: Argo CD's own login is refused.
private: true
errors: [repo-missing]
server: password
repositories: [{url: <repo>, username: <username>, password: wrong}]
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-no-secret
about: Argo CD has no login at all.
private: true
errors: [repo-missing]
server: password
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-template
about: The template with the longest prefix gives the login.
private: true
server: password
repo-creds:
- {url: "<url:password>/private-temp", username: <username>, password: wrong}
- {url: "<url:password>/private-template", username: <username>, password: <password>}
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-bearer
about: A bearer token.
private: true
server: bearer
repositories: [{url: <repo>, bearerToken: bearer-token}]
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-client-certificate
about: A client certificate beside the password.
private: true
server: mutual
repositories:
- {url: <repo>, username: <username>, password: <password>, tlsClientCertData: <client-certificate>, tlsClientCertKey: <client-key>}
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-insecure
about: insecure accepts an unknown authority.
private: true
server: untrusted
repositories: [{url: <repo>, insecure: "true"}]
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-unknown-authority
about: Argo CD's image may trust an authority that is unknown here.
unverified: [repo-missing]
server: untrusted
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-ssh
about: An SSH key, with the host among the known ones.
private: true
server: ssh
repositories: [{url: <repo>, sshPrivateKey: <ssh-key>}]
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-ssh-insecure
about: insecure accepts an unknown host.
private: true
server: unknown-ssh
repositories: [{url: <repo>, sshPrivateKey: <unknown-ssh-key>, insecure: "true"}]
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-ssh-wrong-key
about: The server refuses Argo CD's key.
private: true
errors: [repo-missing]
server: ssh
repositories: [{url: <repo>, sshPrivateKey: <unknown-ssh-key>}]
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-github-app
about: A GitHub App's installation token.
private: true
server: github
repositories:
- url: <repo>
  githubAppID: "1"
  githubAppInstallationID: "2"
  githubAppPrivateKey: <github-app-key>
  githubAppEnterpriseBaseUrl: <url:web>/api/v3
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-proxy
about: A repository that only its proxy can reach.
private: true
server: proxy
repositories: [{url: <repo>, proxy: "<url:proxy>"}]
source: {}
files: {web/a.yaml: <config-map a>}
---
id: private-chart
about: A Helm repository with a password.
private: true
repo-creds: [{url: "<url:private-helm>", type: helm, username: <username>, password: <password>}]
source: {repoURL: "<url:private-helm>", chart: <id>, targetRevision: 1.x}
charts: [{server: private-helm, name: <id>, version: 1.0.0, files: {templates/a.yaml: <config-map a>}}]
---
id: private-registry
about: A registry with a password.
private: true
repositories: [{url: "<host:private-oci>/<id>", type: helm, enableOCI: "true", username: <username>, password: <password>}]
source: {repoURL: "<host:private-oci>/<id>", chart: web, targetRevision: 1.0.0}
charts: [{server: private-oci, name: web, version: 1.0.0, files: {templates/a.yaml: <config-map a>}}]
---
id: private-dependency
about: A dependency names one of Argo CD's Helm repositories.
private: true
repositories: [{url: "<url:private-helm>", name: ours, type: helm, username: <username>, password: <password>}]
source: {}
charts: [{server: private-helm, name: <id>, version: 1.0.0, files: {templates/a.yaml: <config-map a>}}]
files:
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: <id>, version: 1.0.0, repository: '@ours'}]}"
---
id: private-dependency-not-permitted
about: A dependency gets no credentials of a repository that the project does not permit.
private: true
errors: [render-failed]
repositories: [{url: "<url:private-helm>", name: ours, type: helm, username: <username>, password: <password>}]
objects:
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: <id>, namespace: argocd}
  spec: {sourceRepos: [<repo>], destinations: [{server: "*", namespace: "*"}]}
spec: {project: <id>}
charts: [{server: private-helm, name: <id>, version: 1.0.0, files: {templates/a.yaml: <config-map a>}}]
files:
  web/Chart.yaml: "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: <id>, version: 1.0.0, repository: '<url:private-helm>'}]}"
---
id: private-remote-base
about: A remote base gets the credentials of the Application's repository.
private: true
server: password
repositories: [{url: <repo>, username: <username>, password: <password>}]
source: {}
repos: {bases: {server: password, files: {base/kustomization.yaml: "resources: [a.yaml]", base/a.yaml: <config-map a>}}}
files: {web/kustomization.yaml: 'resources: ["<repo:bases>//base"]'}
---
id: private-remote-base-own-secret
about: A remote base does not get the credentials of its own Secret, but the repo-server may have some mounted.
private: true
unverified: [render-failed]
repositories: [{url: "<repo:bases>", username: <username>, password: <password>}]
source: {}
repos: {bases: {server: password, files: {base/kustomization.yaml: "resources: [a.yaml]", base/a.yaml: <config-map a>}}}
files: {web/kustomization.yaml: 'resources: ["<repo:bases>//base"]'}
---
id: private-remote-base-refused
about: The login of the Application's repository is lent to a remote base that it does not open.
private: true
errors: [render-failed]
server: password
repositories: [{url: <repo>, username: <username>, password: <password>}]
source: {}
files: {web/kustomization.yaml: 'resources: ["<url:password>/<id>-absent.git//base"]'}
---
id: private-oci-source
about: An oci:// source takes the Secret that has its URL.
private: true
repositories: [{url: "oci://<host:private-oci>/<id>", type: oci, username: <username>, password: <password>}]
source: {repoURL: "oci://<host:private-oci>/<id>", targetRevision: v1}
artifacts: [{server: private-oci, tag: v1, files: {web/a.yaml: <config-map a>}}]
---
id: private-oci-source-helm-secret
about: An oci:// source does not take the Helm Secret of its registry.
private: true
errors: [repo-missing]
repositories: [{url: "<host:private-oci>/<id>", type: helm, enableOCI: "true", username: <username>, password: <password>}]
source: {repoURL: "oci://<host:private-oci>/<id>", targetRevision: v1}
artifacts: [{server: private-oci, tag: v1, files: {web/a.yaml: <config-map a>}}]
