"""YAML 1.2 as plain data, with the line of every key."""

from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from bo_tuner.config.limits import MAX_NESTING, MAX_STUDY_FILE_VALUES
from bo_tuner.core import InputError

KeyPath = tuple[str | int, ...]


@dataclass
class Document:
    """A file's data, and the line of each key."""

    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    blanks: list[KeyPath] = field(default_factory=list)  # keys with nothing after them

    def line_of(self, path: KeyPath) -> str:
        """As `:12`: the line of this key, or of the nearest one above it. Empty if the file has none of them."""
        return next((f":{self.lines[path[:n]]}" for n in range(len(path), 0, -1) if path[:n] in self.lines), "")


def read_yaml(content: bytes | str, label: str) -> Document:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_NESTING + 1
    document = Document()
    try:
        root = yaml.compose(content)
        if root is not None:
            _index(root, (), document, label)
            document.data = yaml.constructor.construct_document(root)
    except (RecursionError, MaxDepthExceededError):
        raise InputError(f"{label}: nested deeper than the limit of {MAX_NESTING} levels") from None
    except MarkedYAMLError as error:
        cause = f"{error.problem} ({error.context})" if error.context else error.problem
        if "'\\t'" in cause:
            cause = "YAML is indented with spaces, and this line has a tab"
        raise InputError(f"{label}:{error.problem_mark.line + 1}: {cause}") from None
    except InputError:
        raise
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{label}: not YAML text in UTF-8: {' '.join(str(error).split())}") from None
    return document


def _index(node: Node, path: KeyPath, document: Document, label: str) -> None:
    """Note each key's line. Aliases count in full, so a file cannot multiply itself past the limits."""
    lines = document.lines
    if len(path) > MAX_NESTING:
        raise RecursionError
    if len(lines) > MAX_STUDY_FILE_VALUES:
        raise InputError(f"{label}: more than the limit of {MAX_STUDY_FILE_VALUES:,} values")
    if isinstance(node, MappingNode):
        children = [(str(key.value), key, value) for key, value in node.value]
    elif isinstance(node, SequenceNode):
        children = [(index, item, item) for index, item in enumerate(node.value)]  # type: ignore[misc]
    else:
        return
    for previous, (name, key, value) in zip([None, *children], children, strict=False):
        here, line = (*path, name), key.start_mark.line + 1
        if previous and key is not value and _split_by_comma(previous[2], key):
            number = f"{previous[2].value},{key.value}"
            raise InputError(f"{label}:{line}: {dotted(path)}: write {number} with a decimal point")
        if here in lines:
            raise InputError(f"{label}:{line}: {dotted(here)}: repeated key, first given on line {lines[here]}")
        lines[here] = line
        if value.value == "" and value.tag.endswith(":null"):
            document.blanks.append(here)
        _index(value, here, document, label)


def _split_by_comma(before: Node, after: Node) -> bool:
    """In `{min: 0,5}` YAML sees the value 0 and then the key 5."""
    both_whole = before.tag == after.tag == "tag:yaml.org,2002:int"
    return bool(both_whole and after.start_mark.index == before.end_mark.index + 1)


def set_key(data: dict[str, Any], key: str, value: Any) -> KeyPath:
    """Give a dotted key its value, and return its path."""
    remaining, path, section = key.strip().split("."), list[str](), data
    while True:
        # A parameter's name may hold dots itself, so the longest key that exists wins.
        length = next((n for n in range(len(remaining), 1, -1) if ".".join(remaining[:n]) in section), 1)
        path.append(".".join(remaining[:length]))
        remaining = remaining[length:]
        if not remaining:
            section[path[-1]] = value
            return tuple(path)
        inner = section.get(path[-1])
        # A copy, since a YAML alias may share this mapping with other keys.
        section[path[-1]] = dict(inner) if isinstance(inner, dict) else {}
        section = section[path[-1]]


def dotted(path: KeyPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
