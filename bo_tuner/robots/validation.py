"""Refuses a user's robot whose URDF or names are wrong, before anything is built from them."""

from pathlib import Path

from bo_tuner.core import InputError, suggest
from bo_tuner.robots.robot import READINGS, Robot
from bo_tuner.robots.urdf import Urdf

NUMERIC_TAGS = ("mass", "inertia", "origin", "axis", "limit", "dynamics")


def check_robot(robot: Robot, key: str) -> None:
    urdf = Urdf(Path(robot.urdf))
    _check_urdf(urdf)
    for link in [*robot.touch_links, *([robot.torso] if robot.torso else [])]:
        urdf.link(link)
    jointed = list(robot.joints[: len(robot.joints) - len(robot.touch_links)])
    if sorted(jointed) != sorted(urdf.moving_joints):
        raise InputError(
            f"{key}: joints must list the moving joints of {robot.urdf} ({', '.join(urdf.moving_joints)}), "
            f"then a name per touch link; it has {', '.join(robot.joints)}"
        )
    for name in [*robot.motors, *robot.start_position, *robot.start_velocity]:
        if name not in jointed:
            raise InputError(f"{key}: '{name}' is not a joint. {suggest(name, jointed)}")
    fields = [*READINGS, "target_speed", *robot.signal_names, *(entry[0] for entry in robot.estimates)]
    for name in fields:
        if fields.count(name) > 1:
            raise InputError(f"{key}: the name '{name}' is taken; give that signal another")


def _check_urdf(urdf: Urdf) -> None:
    elements = [*urdf.root.findall("link"), *urdf.root.findall("joint")]
    if not all(element.get("name") for element in elements):
        raise InputError(f"{urdf.path}: every link and joint needs a name")
    children = set()
    for element in elements:
        place = f"{urdf.path}: {element.tag} '{element.get('name')}'"
        for tag, name, text in ((e.tag, *item) for e in element.iter() if e.tag in NUMERIC_TAGS for item in e.items()):
            try:
                list(map(float, text.split()))
            except ValueError:
                hint = " Expand it with xacro first." if "$" in text else ""
                raise InputError(f'{place}: <{tag} {name}="{text}"> is not a number.{hint}') from None
        if element.tag == "joint":
            ends = [end.get("link", "") for tag in ("parent", "child") for end in element.findall(tag)]
            if len(ends) != 2 or ends[1] in children:
                raise InputError(f"{place}: it needs one parent link, and one child link that no other joint has")
            for link in ends:
                urdf.link(link)
            children.add(ends[1])
