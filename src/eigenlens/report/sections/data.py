"""What was read, and how it was prepared."""

from eigenlens.report.page import Block, Bullets, Grid
from eigenlens.report.subject import Subject


def data_blocks(subject: Subject) -> list[Block]:
    data, say = subject.summary.data, subject.say
    facts = {
        "samples": say(f"report_samples_in_{data.samples_in}", count=data.n_samples),
        "features": say("report_counted", count=len(data.features), names=data.features),
        "id": data.id_column,
        "labels": data.labels and say("report_listed", names=data.labels),
        "ignored": data.ignored and say("report_listed", names=data.ignored),
        "missing": f"{data.missing_cells:,}",
        "scaling": subject.say_of_method(f"report_scale_{data.scale}"),
    }
    blocks: list[Block] = [Grid([], [(say(f"report_fact_{name}"), fact) for name, fact in facts.items() if fact])]
    if data.findings:
        blocks.append(Bullets([finding.message(subject.lang) for finding in data.findings]))
    return blocks
