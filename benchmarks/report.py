"""Turn the figures that `compare.py --json` saved into a Markdown table and an SVG chart."""

import argparse
import json
import math
from html import escape
from pathlib import Path

from compare import Row

PEERS = {"xla": "XLA", "iree": "IREE"}


def lead(row: Row, key: str = "run") -> float:
    """The better peer's figure over Tenon's."""
    best = min(row[peer][key] for peer in PEERS if key in row.get(peer, {}))
    return float(best / row["tenon"][key])


def table(rows: dict[str, Row]) -> str:
    def cells(row: Row, key: str, scale: float) -> list[str]:
        values = [row.get(system, {}).get(key) for system in ["tenon", *PEERS]]
        return [f"{float(f'{value * scale:.3g}'):g}" if value else "fails" for value in values]

    peers = list(PEERS.values())
    lines = [["Program", "Run, ms", *peers, "Speed-up", "Compile, s", *peers, "Speed-up"]]
    lines.append(["---", *["--:"] * (len(lines[0]) - 1)])
    for name, row in rows.items():
        run = [*cells(row, "run", 1e3), f"{lead(row):.2f}"]
        lines.append([name, *run, *cells(row, "compile", 1), f"{lead(row, 'compile'):.2f}"])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def chart(rows: dict[str, Row]) -> str:
    """A bar for each lead in run time, on a logarithmic scale. Losses point left, in red."""
    leads = {f"{row['group']}/{name}": lead(row) for name, row in rows.items()}
    ticks = range(
        min(-1, math.floor(math.log2(min(leads.values())))),
        max(1, math.ceil(math.log2(max(leads.values())))) + 1,
    )
    left, octave, line = 220, 52, 20
    origin, bottom = left - ticks[0] * octave, line * (len(leads) + 2)
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="{line}">Times as fast as the better of XLA:CPU and IREE</text>',
    ]
    for tick in ticks:
        x, colour = origin + tick * octave, "#ddd" if tick else "black"
        shapes.append(f'<path d="M{x} {1.5 * line}V{bottom}" stroke="{colour}"/>')
        shapes.append(f'<text x="{x}" y="{bottom + 15}" text-anchor="middle">{2**tick:g}</text>')
    for number, (name, ratio) in enumerate(leads.items()):
        y, length = line * (number + 2.25), round(math.log2(ratio) * octave)
        colour = "#36c" if ratio >= 1 else "#c33"
        shapes += [
            f'<text x="{left - 15}" y="{y + 4}" text-anchor="end">{escape(name)}</text>',
            f'<path d="M{origin} {y}h{length}" stroke="{colour}" stroke-width="13"/>',
            f'<text x="{origin + max(length, 0) + 5}" y="{y + 4}">{ratio:.2f}</text>',
        ]
    size = f'width="{origin + (ticks[-1] + 1) * octave}" height="{bottom + 25}"'
    font = 'font-family="sans-serif" font-size="13"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *shapes, "</svg>\n"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, help="the JSON file")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    args = parser.parse_args()
    rows = json.loads(args.figures.read_text())
    print(table(rows))
    args.chart.write_text(chart(rows))


if __name__ == "__main__":
    main()
