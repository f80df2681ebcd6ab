"""Prints each disagreement with the API server, and fails on a false error or on less than 97% caught."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from random import Random

from tests.kubernetes.differential.comparison import OBJECTS, Comparison, read_objects
from tests.kubernetes.differential.mutations import mutations
from tests.kubernetes.server import Server
from tests.lab.kube import Kube


def main():
    parser = argparse.ArgumentParser(prog="make differential", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[OBJECTS], help="files or folders of other objects")
    parser.add_argument("--count", type=int, default=20_000, help="how many mutations")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--unknown-version", action="store_true", help="do not tell the plugin the server's version")
    options = parser.parse_args()
    random = Random(options.seed)
    bodies = list({json.dumps(body, sort_keys=True): body for body in read_objects(*options.paths)}.values())
    with tempfile.TemporaryDirectory() as folder, Kube(folder, Server.FLAGS) as kube:
        server = Server(kube)
        comparison = Comparison(server, None if options.unknown_version else server.version)
        written, sound = comparison.compare_as_written(comparison.prepare(bodies))
        # A large CRD takes the API server a second.
        small = [body for body in sound if len(json.dumps(body)) < 30_000]
        mutated = comparison.compare(mutations(small, options.count, random), random)
    for tally in (written, mutated):
        for title, lines in (("MISSED", tally.missed), ("FALSE ERROR", tally.false_errors)):
            print(*(f"{title} {line}\n" for line in sorted(lines)), sep="", end="")
    print(f"Kubernetes {server.version}, {len({body['kind'] for body in small})} kinds")
    print(f"As written: {written}\nMutated: {mutated}")
    return int(bool(written.false_errors or mutated.false_errors) or mutated.caught < 0.97)


if __name__ == "__main__":
    sys.exit(main())
