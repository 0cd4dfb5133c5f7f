"""A run's rows, as Markdown and as JSON."""

import json
import os
import platform
from functools import cached_property
from importlib import metadata

import cpuinfo

from maxmunch.cli.output import atomic_file

PACKAGES = (
    "maxmunch",
    "numba",
    "numpy",
    "pyahocorasick",
    "ahocorasick-rs",
    "daachorse",
    "flashtext2",
    "pygtrie",
    "nanotoken",
    "sentencepiece",
    "tokenizers",
    "tokie",
    "pytest-benchmark",
)
TARGET_COLUMNS = ("Job", "Ours", "Fastest peer", "Its figure", "Ratio", "Target", "Met")


def show(figure):
    value = figure["value"]
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number} {figure['unit']}"


def target_cells(row):
    if row["kind"] == "limit":
        middle = ["", "", "", f"under {row['target']:g} {row['ours']['unit']}"]
    else:
        bound, measure = ("≥", "speed") if row["kind"] == "speedup" else ("≤", "time")
        peer = row["peers"][0]
        ratio = f"{row['ratio']:.2f}x {measure}"
        middle = [peer["name"], show(peer), ratio, f"{bound} {row['target']:g}x"]
    return [row["job"], show(row["ours"]), *middle, "yes" if row["met"] else "**no**"]


def duration(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{rounded(seconds * scale, 3)} {unit}"


def rounded(value, digits):
    return f"{float(f'{value:.{digits}g}'):,g}"


def size_cell(row):
    if row["ours"] is None:
        return "refused"
    cell = duration(row["ours"][0])
    if row["ratio"]:
        cell += f", {rounded(row['ratio'], 2)}x"
        cell = f"**{cell}**" if row["ratio"] < 1 else cell
    shares = [
        f"{who} 1/{figure[1]}"
        for who, figure in [("ours", row["ours"]), ("peer", row["theirs"])]
        if figure and figure[1] > 1
    ]
    return f"{cell} ({', '.join(shares)})" if shares else cell


def sizes_table(rows):
    sizes, jobs = list(dict.fromkeys(row["size"] for row in rows)), {}
    for row in rows:
        jobs.setdefault((row["job"], row["peer"] or "none"), {})[row["size"]] = size_cell(row)
    lines = [[*job, *(cells.get(size, "") for size in sizes)] for job, cells in jobs.items()]
    title = "Our time for a call, and our speed over the peer's"
    return table(title, ["Call", "Nearest peer", *sizes], lines)


def table(title, columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    return f"### {title}\n\n" + "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


class Report:
    def __init__(self):
        self.rows = []
        self.notes = []

    def add(self, **row):
        self.rows.append(row)

    def note(self, sentence):
        if sentence not in self.notes:
            self.notes.append(sentence)

    @cached_property
    def machine(self):
        return {
            "cpu": cpuinfo.get_cpu_info().get("brand_raw", "unknown CPU"),
            "cores": os.cpu_count(),
            "system": f"{platform.system()} {platform.machine()}",
            "versions": {platform.python_implementation(): platform.python_version()}
            | {name: metadata.version(name) for name in PACKAGES},
        }

    def markdown(self):
        parts = []
        if targets := [target_cells(row) for row in self.rows if "target" in row]:
            parts.append(table("Ratios to peers", TARGET_COLUMNS, targets))
        if sizes := [row for row in self.rows if "size" in row]:
            parts.append(sizes_table(sizes))
        for title in dict.fromkeys(row["table"] for row in self.rows if "table" in row):
            rows = [
                {"Job": row["job"]} | {figure["name"]: show(figure) for figure in row["figures"]}
                for row in self.rows
                if row.get("table") == title
            ]
            columns = list(dict.fromkeys(column for row in rows for column in row))
            cells = [[row.get(column, "") for column in columns] for row in rows]
            parts.append(table(title, columns, cells))
        versions = ", ".join(" ".join(pair) for pair in self.machine["versions"].items())
        facts = ["{cpu}, {cores} cores, {system}.".format(**self.machine), f"{versions}."]
        parts.append("### Conditions\n\n" + "\n".join(f"- {fact}" for fact in facts + self.notes))
        return "\n\n".join(parts) + "\n"

    def write(self, path):
        data = {"machine": self.machine, "notes": self.notes, "rows": self.rows}
        contents = {path: self.markdown(), path.with_suffix(".json"): json.dumps(data, indent=1)}
        for target, content in contents.items():
            with atomic_file(str(target)) as file:
                file.write(content.rstrip().encode() + b"\n")
