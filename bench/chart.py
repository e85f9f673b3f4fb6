"""Draws docs/speed.svg from the latest `./dev bench rivals`. Run it as: python3 -m bench.chart"""

import json

from harness import ROOT

LABELS = {
    "binwake": "binwake",
    "debezium": "Debezium",
    "debezium-eos": "Debezium, exactly once",
    "bare": "bare producer",
}
LEFT, LONGEST, LINE = 210, 380, 24


def main() -> None:
    cases = json.loads((ROOT / "build" / "bench.json").read_text())["rivals"]["cases"]
    fastest = max(case["rows_per_second"] for case in cases)
    shapes, y = ['<text x="12" y="22" font-weight="bold">Rows a second into Kafka</text>'], 24
    for case in cases:
        is_ours = case["publisher"] == "binwake"
        y += LINE + (10 if is_ours else 0)
        length = round(LONGEST * case["rows_per_second"] / fastest)
        colour = "#2563c9" if is_ours else "#9aa4b5"
        shapes += [
            f'<text x="12" y="{y}" font-weight="bold">{case["workload"]}</text>' if is_ours else "",
            f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{LABELS[case["publisher"]]}</text>',
            f'<rect x="{LEFT}" y="{y - 13}" width="{length}" height="17" fill="{colour}"/>',
            f'<text x="{LEFT + length + 6}" y="{y}">{round(case["rows_per_second"], -3):,}</text>',
        ]
    font = 'font-family="sans-serif" font-size="12"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="670" height="{y + 18}" {font}>'
    lines = [head, '<rect width="100%" height="100%" fill="#fff"/>', *filter(None, shapes), "</svg>\n"]
    (ROOT / "docs" / "speed.svg").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
