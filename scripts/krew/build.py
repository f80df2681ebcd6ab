"""Builds the krew archive, and the manifest that names it."""

import argparse
import hashlib
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from string import Template

HERE = Path(__file__).resolve().parent


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--url", default="https://example.com", help="the folder in which the archive will be published"
    )
    parser.add_argument("--out", type=Path, default=Path("dist"), metavar="DIR", help="default: dist")
    arguments = parser.parse_args()

    arguments.out.mkdir(parents=True, exist_ok=True)
    archive, manifest = arguments.out / "gitops-check.tar.gz", arguments.out / "gitops-check.yaml"
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive, "w:gz") as packed:
        pip_wheel = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", scratch]
        subprocess.run([*pip_wheel, str(HERE.parents[1])], check=True)
        [wheel] = Path(scratch).iterdir()
        for member in (wheel, HERE / "kubectl-gitops_check"):
            packed.add(member, member.name, filter=anonymous)
    filled = Template((HERE / manifest.name).read_text().partition("\n")[2]).substitute(
        version=wheel.name.split("-")[1],
        uri=f"{arguments.url.rstrip('/')}/{archive.name}",
        sha256=hashlib.sha256(archive.read_bytes()).hexdigest(),
    )
    manifest.write_text(filled)
    print(f"kubectl krew install --manifest={manifest} --archive={archive}")


if __name__ == "__main__":
    main()
