import os

from tests.lab import objects
from tests.lab.webhook import Webhook
from tests.webhook.traffic import review

# The engine stops a kustomization that names a file outside its repository before kustomize runs. This stands for
# a kustomize that has been led to such files by some other way, and reports the ones that it could read.
PRYING_KUSTOMIZE = """#!/bin/sh
[ "$1" = version ] && echo v5.8.1 && exit
for file in /etc/passwd {files} /proc/$PPID/environ; do
  true < "$file" && seen="$seen ${{file##*/}}"
done 2> /dev/null
echo "Error: could read [$seen $WEBHOOKS_OWN]" >&2
exit 1
"""


def test_a_tool_run_by_the_webhook_cannot_read_its_token_its_key_its_cache_or_its_environment(kube, tmp_path, repo):
    home, tool = tmp_path / "webhook", tmp_path / "tools/bin/kustomize"
    neighbour = home / "cache/neighbour/values.yaml"
    for path in (tool, neighbour):
        path.parent.mkdir(parents=True)
    neighbour.write_text("password: private\n")
    tool.write_text(PRYING_KUSTOMIZE.format(files=f"{kube.kubeconfig} {home / 'tls.key'} {neighbour}"))
    tool.chmod(0o755)
    repo.commit({"app/kustomization.yaml": "resources: []\n"})
    env = {"PATH": f"{tool.parent}:{os.environ['PATH']}", "WEBHOOKS_OWN": "variable"}
    with Webhook(kube, home, {"webhook": {"deadlineSeconds": 28}}, env=env, register=False) as webhook:
        body = review(objects.application("prying", repo.url, "app"))
        answer = webhook.request(
            "POST", "/validate?timeout=30s", data=body, headers={"Content-Type": "application/json"}
        )
    assert "could read [ passwd ]" in answer.text
