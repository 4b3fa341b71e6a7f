"""Vega-Lite to SVG, without letting the converter end this process."""

import json
import subprocess
import sys
from functools import cache
from typing import Any
lazy import resource

lazy import vl_convert

from tutor_sim.base.errors import warn

_DRAW = """import sys, vl_convert
svg = vl_convert.vegalite_to_svg(sys.stdin.read(), allowed_base_urls=[])
sys.stdout.buffer.write(svg.encode())"""


def drawn(spec: dict[str, Any]) -> str:
    """The converter reserves tens of GB of addresses, and aborts if `ulimit -v` forbids that."""
    if not _addresses_are_limited():
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    if _can_draw_apart():
        return _drawn_apart(spec)
    warn("figures are left out: drawing needs more address space than `ulimit -v` allows")
    return ""


def _addresses_are_limited() -> bool:
    if sys.platform == "win32":
        return False
    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


@cache
def _can_draw_apart() -> bool:
    return bool(_drawn_apart({"data": {"values": []}, "mark": "point"}))


def _drawn_apart(spec: dict[str, Any]) -> str:
    command, text = [sys.executable, "-P", "-c", _DRAW], json.dumps(spec).encode()
    return subprocess.run(command, input=text, capture_output=True, check=False).stdout.decode()
