"""Draw the chart of the benchmarks page from that page's first table.

python docs/scripts/lead_chart.py
"""

import re
from pathlib import Path

import altair as alt

DOCS = Path(__file__).parents[1]


def leads() -> list[dict[str, object]]:
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    table = page[page.index("| Workload |") :].split("\n\n")[0]
    rows = re.findall(r"^\| (\w+) \| (.+?) \|.* ([\d.]+)x \|$", table, re.MULTILINE)
    return [{"table": f"{name}: {shape}", "lead": float(lead)} for name, shape, lead in rows]


def main() -> None:
    rows = leads()
    bars = alt.Chart(alt.Data(values=rows), width=380).encode(
        x=alt.X("lead:Q", title="Times as fast as the fastest accurate peer"),
        y=alt.Y("table:N", title=None, sort=[row["table"] for row in rows], axis=alt.Axis(labelLimit=300)),
    )
    figures = bars.mark_text(align="left", dx=4).encode(text=alt.Text("lead:Q", format=".1f"))
    level = alt.Chart(alt.Data(values=[{"lead": 1}])).mark_rule(strokeDash=[4, 3]).encode(x="lead:Q")
    (bars.mark_bar(color="#0072b2") + figures + level).save(DOCS / "images" / "leads.png", scale_factor=1.5)


if __name__ == "__main__":
    main()
