"""A WSGI application that answers /NUMBER with a sum that is worked out 20 calls deep."""

from collections.abc import Callable


def tally(number: int, depth: int) -> int:
    return (tally(number, depth - 1) * 31 + depth) % 1000003 if depth else number


def application(environ: dict[str, str], start: Callable[[str, list[tuple[str, str]]], object]) -> list[bytes]:
    body = str(tally(int(environ["PATH_INFO"][1:]), 20)).encode()
    start("200 OK", [("Content-Length", str(len(body)))])
    return [body]
