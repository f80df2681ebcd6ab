"""The figures, and the Markdown table that shows them."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Figure:
    """Its target is either `at_most`, or `times` the baseline. With neither it is only reported."""

    work: str
    value: float
    unit: str
    baseline: float | None = None
    against: str = ""
    times: float | None = None
    at_most: float | None = None

    def cells(self):
        ratio = self.value / self.baseline if self.baseline else None
        target, met = "", None
        if self.times is not None:
            target, met = f"≤ {self.times:g} ×", ratio <= self.times
        elif self.at_most is not None:
            target, met = f"≤ {self._show(self.at_most)}", self.value <= self.at_most
        return [
            self.work,
            self._show(self.value),
            f"{self.against}: {self._show(self.baseline)}" if self.baseline else "",
            f"{ratio:.2f} ×" if ratio else "",
            target,
            {None: "", True: "met", False: "**missed**"}[met],
        ]

    def _show(self, number):
        return f"{number:{',.0f' if number >= 100 else '.3g'}} {self.unit}".strip()


def markdown(figures):
    rows = [["Work", "Figure", "Baseline", "Ratio", "Target", "Result"], ["---"] * 6]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows + [figure.cells() for figure in figures])


def hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores, memory = len(psutil.Process().cpu_affinity()), psutil.virtual_memory().total / 2**30
    processor = model[1] if model else platform.machine()
    return f"{cores} cores of {processor}, {memory:.0f} GiB, {platform.system()}, Python {platform.python_version()}"
