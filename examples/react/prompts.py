"""Puts the system prompt together from prompts.json, which the freeze binds like the code."""

import json
from pathlib import Path

PARTS = json.loads(Path(__file__).with_name("prompts.json").read_text(encoding="utf-8"))


def system_prompt(think: bool) -> str:
    example = [line for line in PARTS["example"] if think or not line.startswith(("> think", "OK"))]
    return "\n".join([*PARTS["rules"], *(PARTS["thinking"] if think else []), "", *example])
