"""A URDF that can be edited before a physics engine or Pinocchio reads it."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from bo_tuner.core import Array, InputError, suggest


class Urdf:
    """Edits change this copy, and never the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.root = ElementTree.parse(path).getroot()
        except (OSError, ElementTree.ParseError) as error:
            raise InputError(f"{path}: cannot read this URDF: {error}") from error

    @property
    def text(self) -> str:
        return ElementTree.tostring(self.root, encoding="unicode")

    @property
    def links_with_mass(self) -> list[str]:
        return [link.attrib["name"] for link in self.root.findall("link[inertial]")]

    @property
    def moving_joints(self) -> list[str]:
        """Depth first, which is the order of a physics engine's coordinates."""
        children = {child.get("link") for child in self.root.findall("joint/child")}
        roots = [name for link in self.root.findall("link") if (name := link.attrib["name"]) not in children]
        return [name for root in roots for name in self._joints_below(root)]

    def _joints_below(self, link: str) -> Iterator[str]:
        for joint in self.root.findall("joint"):
            if part(joint, "parent").get("link") == link:
                name, kind = joint.attrib["name"], joint.get("type")
                if kind in ("floating", "planar"):
                    raise InputError(f"{self.path}: joint '{name}' is {kind}; write it as a chain of one-axis joints")
                if kind != "fixed":
                    yield name
                yield from self._joints_below(part(joint, "child").attrib["link"])

    def joint(self, name: str) -> Element:
        return self._named("joint", name)

    def link(self, name: str) -> Element:
        return self._named("link", name)

    def _named(self, tag: str, name: str) -> Element:
        elements = {element.attrib["name"]: element for element in self.root.findall(tag)}
        if name not in elements:
            raise InputError(f"{self.path}: there is no {tag} '{name}'. {suggest(name, elements)}")
        return elements[name]

    def effort_limit(self, joint: str) -> float:
        return self._number(joint, "limit", "effort") or math.inf

    def friction(self, joint: str) -> float:
        return self._number(joint, "dynamics", "friction")

    def _number(self, joint: str, tag: str, attribute: str) -> float:
        element = self.joint(joint).find(tag)
        return 0.0 if element is None else float(element.get(attribute, 0))

    def weld(self, joint: str) -> None:
        self.joint(joint).set("type", "fixed")

    def scale_link(self, link: str, mass: float = 1.0, inertia: float = 1.0, centre: float = 1.0) -> None:
        inertial = part(self.link(link), "inertial")
        for element, factor in ((part(inertial, "mass"), mass), (part(inertial, "inertia"), inertia)):
            for name, value in element.items():
                element.set(name, str(float(value) * float(factor)))
        set_position(inertial, position(inertial) * centre)

    def shift_centre(self, link: str, forward: float) -> None:
        inertial = part(self.link(link), "inertial")
        set_position(inertial, position(inertial) + np.array([forward, 0.0, 0.0]))

    def scale_friction(self, factor: float) -> None:
        for dynamics in self.root.findall("joint/dynamics"):
            dynamics.set("friction", str(float(dynamics.get("friction", 0)) * float(factor)))


def part(element: Element, tag: str) -> Element:
    """The child with this tag, which is added if it is missing."""
    found = element.find(tag)
    return ElementTree.SubElement(element, tag) if found is None else found


def position(element: Element) -> Array:
    return np.array(part(element, "origin").get("xyz", "0 0 0").split(), dtype=float)


def set_position(element: Element, xyz: Array) -> None:
    part(element, "origin").set("xyz", " ".join(str(float(value)) for value in xyz))
