"""Loads the Lua scripts in `lua/`.

A script's one key is its place's root, from which it derives the rest. Its `#!lua` line makes a full Redis refuse
it before it starts, never part-way. `-- include NAME` stands for the text of `lua/NAME.lua`.
"""

import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import Any

from redis.exceptions import NoScriptError

from workers.state.keys import Place


def _text(name: str) -> str:
    text = (files("workers.state") / "lua" / f"{name}.lua").read_text(encoding="utf-8")
    return re.sub(r"^-- include (\w+)$", lambda match: _text(match[1]), text, flags=re.MULTILINE)


@cache
def _script(name: str) -> tuple[str, str]:
    text = _text(name)
    return text, hashlib.sha1(text.encode()).hexdigest()


def run_script(client: Any, name: str, place: Place, *arguments: bytes | str | float) -> Any:
    text, digest = _script(name)
    try:
        return client.evalsha(digest, 1, place.root, *arguments)
    except NoScriptError:
        return client.eval(text, 1, place.root, *arguments)
