"""Names and values as a ROS 2 parameter file spells them."""

import json
import re
from typing import Any

# ROS reads YAML 1.1, in which these words are not text.
_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


def yaml_key(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_/][\w./*]*", name, re.ASCII) and name.lower() not in _KEYWORDS
    return name if plain else yaml_value(name)


def yaml_value(value: Any) -> str:
    """Reads back with the same value and type in YAML 1.1, whose floats need a point, and in 1.2."""
    if isinstance(value, list):
        return f"[{', '.join(map(yaml_value, value))}]"
    text = json.dumps(value, ensure_ascii=False)
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text
