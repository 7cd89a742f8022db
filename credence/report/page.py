"""A report as one self-contained HTML page."""

from __future__ import annotations

import base64
import html
import io
from collections.abc import Iterable
from typing import TYPE_CHECKING

from credence.display import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 16px/1.45 system-ui, sans-serif; color: #1c1c1c; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }}
section {{ margin-bottom: 1.8rem; overflow-x: auto; }}
section:first-child strong {{ font-size: 1.6rem; }}
section:first-child td:first-child {{ color: #666; white-space: nowrap; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th, td {{ text-align: left; vertical-align: top; padding: 0.2rem 1.2rem 0.2rem 0; }}
th {{ border-bottom: 1px solid #999; font-weight: 600; }}
img {{ max-width: 100%; }}
</style>
</head>
<body>
{body}
</body>
</html>
"""


def page(sections: Iterable[Summary], figure: Figure | None = None) -> str:
    """The page. It has no script and loads nothing, and the figure follows the first section."""
    summaries = list(sections)
    parts = [summary.html(mathjax=False) for summary in summaries]
    if figure is not None:
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=130)
        encoded = base64.b64encode(image.getvalue()).decode()
        parts.insert(1, f'<img alt="Pictures of the findings below" src="data:image/png;base64,{encoded}">')
    body = "\n".join(f"<section>{part}</section>" for part in parts)
    return _PAGE.format(title=html.escape(summaries[0].title), body=body)
