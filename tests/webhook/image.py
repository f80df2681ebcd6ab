"""Replays the Dockerfile's build stage with no container engine: `python -m tests.webhook.image FOLDER`.

FOLDER stands in for the root. That command installs from the package registries, which the tests do not.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def stages():
    """Each a list of (instruction, text), with the ARGs' defaults filled in."""
    text = (PROJECT / "Dockerfile").read_text().replace("\\\n", "")
    for name, default in re.findall(r"^ARG (\w+)=(.*)", text, re.MULTILINE):
        text = text.replace(f"${{{name}}}", default)
    return [re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE) for stage in text.split("\nFROM ")[1:]]


def replay(root, run=True):
    """Returns the stage's working folder."""
    for instruction, text in stages()[0]:
        if instruction == "WORKDIR":
            folder = root / text.lstrip("/")
            folder.mkdir(parents=True)
        elif instruction == "COPY":
            *sources, target = text.split()
            for source in (PROJECT / each for each in sources):
                (folder / target).mkdir(exist_ok=True)
                if source.is_dir():
                    ignored = shutil.ignore_patterns("__pycache__", "*.egg-info")
                    shutil.copytree(source, folder / target, ignore=ignored, dirs_exist_ok=True)
                else:
                    shutil.copy(source, folder / target)
        elif instruction == "RUN" and run:
            subprocess.run(["sh", "-c", re.sub(r"(?<!\S)/", f"{root}/", text)], cwd=folder, check=True)
    return folder


if __name__ == "__main__":
    replay(Path(sys.argv[1]).resolve())
