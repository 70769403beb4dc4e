"""The measurements of `pig-monitor bench`. Each yields the rows of a Markdown table."""

HEADER = "| work | result | target |\n|---|---|---|"


def row(work: str, result: str, target: str = "") -> str:
    return f"| {work} | {result} | {target} |"
