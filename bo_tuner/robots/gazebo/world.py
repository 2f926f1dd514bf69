"""A rig as a Gazebo world."""

import copy
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from bo_tuner.robots.rig import GRAVITY, GROUND_FRICTION, Rig
from bo_tuner.robots.terrain import RUN_OUT, THICKNESS, Tile
from bo_tuner.system.jit import TICK

LEVEL_GROUND = Tile((0.0, 0.0, -THICKNESS / 2), (2 * RUN_OUT, 2 * RUN_OUT, THICKNESS), 0.0)

WORLD = """<sdf version="1.9">
  <world name="bo_tuner">
    <physics name="unthrottled" type="dart">
      <max_step_size>{tick}</max_step_size>
      <real_time_factor>0</real_time_factor>
    </physics>
    <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
    <gravity>0 0 -{gravity}</gravity>
    <model name="ground"><static>true</static><link name="ground">{tiles}</link></model>
    <include><uri>file://{urdf}</uri><name>robot</name></include>
  </world>
</sdf>"""
TILE = """<collision name="tile_{index}">
  <pose>{centre} 0 0 {yaw}</pose>
  <geometry><box><size>{size}</size></box></geometry>
  <surface><friction><ode><mu>{friction}</mu><mu2>{friction}</mu2></ode></friction></surface>
</collision>"""
ANCHOR = '<joint name="world_anchor" type="fixed"><parent link="world"/><child link=""/></joint>'


def write_world(rig: Rig, folder: Path) -> Path:
    urdf, world = folder / "robot.urdf", folder / "world.sdf"
    ElementTree.ElementTree(_standing_alone(rig)).write(urdf, encoding="utf-8")
    tiles = "".join(
        TILE.format(index=index, centre=_spaced(centre), size=_spaced(size), yaw=yaw, friction=GROUND_FRICTION)
        for index, (centre, size, yaw) in enumerate(rig.tiles or [LEVEL_GROUND])
    )
    world.write_text(WORLD.format(tick=TICK, gravity=GRAVITY, tiles=tiles, urdf=escape(str(urdf))), encoding="utf-8")
    return world


def _standing_alone(rig: Rig) -> ElementTree.Element:
    """The URDF, with its meshes found from any folder, and its root fixed to the world as MuJoCo has it."""
    robot = copy.deepcopy(rig.urdf.root)
    for mesh in robot.iter("mesh"):
        if "://" not in mesh.attrib["filename"]:
            mesh.set("filename", (rig.urdf.path.resolve().parent / mesh.attrib["filename"]).as_uri())
    links = {link.attrib["name"] for link in robot.findall("link")}
    if "world" not in links:
        (root,) = links - {child.get("link") for child in robot.findall("joint/child")}
        anchor = ElementTree.fromstring(ANCHOR)
        anchor[1].set("link", root)
        robot.extend([ElementTree.Element("link", name="world"), anchor])
    return robot


def _spaced(numbers: tuple[float, ...]) -> str:
    return " ".join(map(str, numbers))
