"""A small page, for a WSGI server."""

import json
from typing import Any, Callable, List


def application(environ: Any, start: Callable[..., Any]) -> List[bytes]:
    start("200 OK", [("Content-Type", "application/json")])
    return [json.dumps({str(row): row * row for row in range(50)}).encode()]
