"""The names by which a stage asks for features of the Rust LunCo that lunco does not have."""

from __future__ import annotations

SCRIPTS = "scripts and behaviour trees"
MESHES = "glTF, OBJ and STL files"
GAME = "game UI"
WIRES = "wires to or from these"
DRIVETRAINS = "motors, steering and tyre models"

#: For each topic: its schemas, without `LunCo` and `API`; and its attributes, without `lunco:`. A name that ends in a
#: colon stands for all that start so. A family that is one of lunco's, or is spelt nearly so, is listed by its members.
_TOPICS = {
    SCRIPTS: ("Policy SceneFlow", "param: policy: scenario nextScene notHeadlessTestable program:realtimeSafe"),
    DRIVETRAINS: (
        "Motor Gearbox Tire Suspension SuspensionVisual DriveKernel DriveMixTerm",
        "motor: gearbox: suspensionVisual: tire:minValidatedSpeed wheel:driveDamping wheel:steerAxis driveKernel",
    ),
    "celestial bodies, orbits and radio links": (
        "Anchor CelestialBody Epoch Libration Link Mission MissionSpacecraft MissionTrajectory Occluder Orbit Solar "
        "Wifi",
        "anchor: body body:albedoMap libration: link: linkNode mission: occluder orbit: solarTracked spacecraft: "
        "time:epochJd trajectory: wifi: wifiNode",
    ),
    "terrain streaming": ("Terrain TerrainEdit TerrainLayer", "terrain: layer layer: edit: assetMode"),
    GAME: (
        "Asset Avatar Billboard Camera CameraPath CameraTrack Catalog ControlBinding Marker MountPlug MountSocket Net "
        "Telemetry TriggerZone Tutorial TutorialTrack UiSchema Waypoint",
        "activeCamera assetLabel avatar billboard billboard: cameraFollow cameraLookAt cameraMode cameraPitch "
        "cameraPose cameraRole cameraYaw interaction: landingLocation marker: mount: net: path: placeholder port "
        "spawnLift spawnable telemetry telemetry: track: triggerZone tutorial: ui: waypoint",
    ),
    "the Rust renderer's settings": (
        "Dome Environment Lathe Shadow",
        "env: lathe: shadow:firstCascadeFarBound",
    ),
    "generated models": ("DomainSynthesis", "synthesizer"),
}
_SCHEMAS = {
    f"LunCo{name}{'' if name in ('Policy', 'Environment') else 'API'}": topic
    for topic, (names, _) in _TOPICS.items()
    for name in names.split()
}
_ATTRIBUTES = {f"lunco:{name}": topic for topic, (_, names) in _TOPICS.items() for name in names.split()}


def topic_of(name: str) -> str:
    """The feature that a schema or an attribute belongs to, or "" if it is none of those."""
    if name.startswith("physxVehicle"):
        return DRIVETRAINS
    family = ":".join(name.split(":")[:2]) + ":" if name.count(":") > 1 else name
    return _SCHEMAS.get(name) or _ATTRIBUTES.get(name) or _ATTRIBUTES.get(family, "")
