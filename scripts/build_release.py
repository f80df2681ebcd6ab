"""Builds the files of a release: the wheel, the chart and the krew archive, all with gitops_check's version."""

import argparse
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent


def build_plugin(url: str, out: Path) -> str:
    """Returns the version. The wheel that is published is the one inside the krew archive."""
    subprocess.run([sys.executable, PROJECT / "scripts/krew/build.py", f"--url={url}", f"--out={out}"], check=True)
    with tarfile.open(out / "gitops-check.tar.gz") as archive:
        (wheel,) = (name for name in archive.getnames() if name.endswith(".whl"))
        content = archive.extractfile(wheel)
        assert content
        (out / wheel).write_bytes(content.read())
    return wheel.split("-")[1]


def build_chart(version: str, image: str, out: Path) -> None:
    """The published chart needs no image.repository."""
    with tempfile.TemporaryDirectory() as scratch:
        chart = shutil.copytree(PROJECT / "charts/gitops-check", Path(scratch, "gitops-check"))
        values = chart / "values.yaml"
        values.write_text(re.sub(r"(?m)^  repository: .*", f"  repository: {image}", values.read_text(), count=1))
        versions = [f"--version={version}", f"--app-version={version}"]
        subprocess.run(["helm", "package", chart, *versions, f"--destination={out}"], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", required=True, help="the image's repository, with no tag")
    parser.add_argument("--url", required=True, help="the folder in which the files will be published")
    parser.add_argument("--out", type=Path, default=Path("dist"), metavar="DIR", help="default: dist")
    arguments = parser.parse_args()
    version = build_plugin(arguments.url, arguments.out)
    build_chart(version, arguments.image, arguments.out)


if __name__ == "__main__":
    main()
