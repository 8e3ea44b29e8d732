"""Time logitfold beside its peers, check that the answers agree, and print the ratios.

    python benchmarks/speed.py [WORD ...] [--chart docs/images/speed.png]

Words pick the workloads whose names contain any of them; "memory" and "growth" pick those tables.
The exit status is 1 if a floor is missed.
"""

import argparse
import sys
import warnings
from importlib import import_module

import growth
import peers
from harness import WORKLOADS, AbsentError

for module in ("fitting", "resampling", "stepping", "commands"):
    import_module(module)


def shown_seconds(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{shown(seconds * scale)} {unit}"


def shown(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def standing(ratio, floor, goal):
    if goal and ratio >= goal:
        return "goal"
    return "**missed**" if ratio < floor else "floor" if floor else "**behind**"


def run(names):
    """Print a row for each workload, and return their ratios."""
    ratios = {}
    print("| Work | logitfold | Peer | Its time | Ratio | Floor | Goal | Met | Remark |")
    print("| --- | --: | --- | --: | --: | --: | --: | --- | --- |")
    for name in names:
        floor, goal, measure = WORKLOADS[name]
        try:
            row = measure()
        except AbsentError as reason:
            print(f"| {name} | | | | | | | skipped | {reason} |")
            continue
        ratios[name] = row.ratio
        times = shown_seconds(row.seconds), row.peer, shown_seconds(row.peer_seconds)
        targets = (f"{shown(target)}x" if target else "" for target in (row.ratio, floor, goal))
        cells = name, *times, *targets, standing(row.ratio, floor, goal), row.remark
        print(f"| {' | '.join(cells)} |", flush=True)
    return ratios


def draw(ratios, path):
    from matplotlib.figure import Figure

    names = [name for name in ratios if WORKLOADS[name][1]][::-1]
    figure = Figure((8.5, 1.2 + 0.26 * len(names)), layout="constrained")
    ax = figure.subplots()
    for target, label, marker in ((0, "floor", "|"), (1, "goal", "x")):
        ax.plot(
            [WORKLOADS[name][target] or None for name in names],
            names,
            marker,
            color="0.4",
            label=label,
        )
    ax.plot([ratios[name] for name in names], names, "o", color="#0072B2", label="measured")
    ax.axvline(1, color="0.6", linewidth=0.8)
    ax.set(xscale="log", xlabel="The peer's time over logitfold's", ymargin=0.02)
    ax.xaxis.set_major_formatter(lambda value, _: f"{shown(value)}x")
    ax.grid(axis="y", color="0.92")
    ax.legend(loc="upper right")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--chart")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    def wanted(name):
        return any(word.lower() in name.lower() for word in arguments.words)

    ratios = run(
        sorted(filter(wanted, WORKLOADS), key=lambda name: name.startswith(("Other", "Limit")))
    )
    for name, lines in (("memory", growth.memory_lines), ("growth", growth.growth_lines)):
        if wanted(name):
            print("", *lines(), sep="\n", flush=True)
    if peers.skipped:
        print(
            f"\nPeers that are not installed, and were skipped: {', '.join(sorted(peers.skipped))}"
        )
    if arguments.chart:
        draw(ratios, arguments.chart)
    return any(ratio < WORKLOADS[name][0] for name, ratio in ratios.items())


if __name__ == "__main__":
    sys.exit(main())
