"""Videos are decoded, and held against physics and the colour standards."""

import signal
import subprocess
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

import lunco
from lunco.record.video import Shot
from lunco.simulation import assemble
from tests.helpers import LANDER, RED, at, front_camera, gravity, material, prim, program, shaded, srgb, wire
from tests.processes import LUNCO, running

FILES = {
    "red.wgsl": RED,
    "Fails.mo": 'model Fails output Real y; equation y = time; assert(time < 0.55, "too late"); end Fails;',
    "Ends.mo": 'model Ends Real y = time; equation when time > 0.45 then terminate("done"); end when; end Ends;',
}
LOOK = material("Look", "red.wgsl", "float inputs:level = 1")
BALL = prim("Sphere", "Ball", "rel material:binding = </Look>", at((0, 3, 0)), "double radius = 0.5",
            apis=["MaterialBindingAPI", "PhysicsRigidBodyAPI", "PhysicsCollisionAPI"])  # fmt: skip
FALL = gravity(2) + LOOK + BALL


def dial(model):
    """A wall whose red is the model's output."""
    wall = shaded("Wall", wire("level", "/M.outputs:y", kind="float"), at(scale=(9, 9, 1)))
    return LOOK + program("M", model) + wall + front_camera()


def decode(path="a.mp4"):
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    return np.array([frame.time for frame in frames]), np.array([frame.to_ndarray(format="rgb24") for frame in frames])


def rows_of_red(pictures):
    weights = (pictures[..., 0] > 128).sum(axis=2)
    return weights @ (np.arange(pictures.shape[1]) + 0.5) / weights.sum(axis=1)


@pytest.mark.parametrize("fps", ["10", "30000/1001", "90"])
def test_a_fall_is_in_step_with_the_videos_clock(stage, cli, fps):
    path = stage(FALL + front_camera(), FILES)
    done = cli("render", path, "--at", 1, "--until", 2, "--fps", fps, "--size", "128x128", "-o", "a.mp4")
    count = {"10": 10, "30000/1001": 30, "90": 90}[fps]
    assert (done.status, done.out) == (0, "") and f"{count}/{count}" in done.err
    times, pictures = decode()
    assert times == pytest.approx(np.arange(count) / float(Fraction(fps)))
    # 16 pixels to a metre. Half a tick at 4 m/s is 0.53 pixels, and the edge is found to half a pixel.
    assert rows_of_red(pictures) == pytest.approx(64 - 16 * (3 - (1 + times) ** 2), abs=1.1)


def test_levels_and_tags_are_those_of_bt709(stage, cli):
    done = cli("render", stage(dial("Clock.mo"), FILES), "--until", 1.1, "--fps", 10, "--size", "63x33", "-o", "a.mp4")
    assert done.status == 0 and "the video is 64x34" in done.err
    with av.open("a.mp4") as container:
        codec = container.streams.video[0].codec_context
        planes = np.array([frame.to_ndarray() for frame in container.decode(video=0)])
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 64, 34)
        assert (codec.color_primaries, codec.color_trc, codec.colorspace, codec.color_range) == (1, 13, 1, 1)
    red = srgb(np.arange(11) / 10) / 255
    assert planes[:, 10, 10] == pytest.approx(16 + 219 * 0.2126 * red, abs=2)
    assert planes[:, -3, 10] == pytest.approx(128 + 224 * 0.5 * red, abs=2)
    data = Path("a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")  # so it plays while it loads


def test_the_automatic_camera_stands_still_and_holds_the_whole_fall(stage, cli):
    blue = RED.replace("material.level, 0.0, 0.0", "0.0, 0.0, 1.0")
    post = material("Blue", "blue.wgsl") + shaded("Post", at((3, 0, 0)), look="Blue")
    path = stage(FALL + post, {**FILES, "blue.wgsl": blue})
    assert cli("render", path, "--until", 4, "--fps", 3, "--size", "160x160", "-o", "a.mp4").status == 0
    pictures = decode()[1]
    assert np.ptp(rows_of_red(pictures[..., ::-1])) < 0.5
    assert np.ptp(rows_of_red(pictures)) > 80
    assert (pictures[:, [0, -1], :, 0] < 128).all()


@pytest.mark.parametrize(("model", "status", "said"), [("Fails.mo", 1, "too late"), ("Ends.mo", 0, "done")])
def test_the_frames_before_the_end_are_kept(stage, cli, caplog, model, status, said):
    done = cli("render", stage(dial(model), FILES), "--until", 2, "--fps", 10, "--size", "32x32", "-o", "a.mp4")
    assert done.status == status and said in done.err + caplog.text
    assert decode()[1][:5, 9, 9, 0] == pytest.approx(srgb(np.arange(5) / 10), abs=4)
    assert len(decode()[0]) == 6


def test_ctrl_c_leaves_a_video(stage):
    command = ["render", stage(dial("Clock.mo"), FILES), "--until", "1e5", "--size", "32x32", "-o", "a.mp4"]
    with running(*LUNCO, *command, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if "/3000000" in line and " 0/" not in line)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "Traceback" not in said
    times = decode()[0]
    assert f" {len(times)}/3000000" in said and np.diff(times) == pytest.approx(1 / 30)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--until 1 --camera /Nowhere", "there is no camera"),
        ("--until 1 --size 99998x4", "cannot draw"),
        ("--until 2 --at 1", "too late"),
        ("--until 1 --at 1", "is empty"),
        ("--until 1 --fps 0", "not a frame rate"),
        ("--until 1e300 --at 1e299", "cannot"),
        ("", "no time range"),
        ("--until 1 -o a.png", "for a video"),
    ],
)
def test_a_failure_at_the_start_spares_the_old_file(stage, cli, options, said):
    Path("a.mp4").write_text("old")
    done = cli("render", stage(dial("Fails.mo"), FILES), "-o", "a.mp4", *options.split())
    assert done.status and said in done.err
    assert Path("a.mp4").read_text() == "old" and not list(Path().glob(".*"))


def test_the_frame_rate_changes_no_bit_of_the_run():
    with lunco.open(LANDER) as sim:
        sim.run(13)
        plain = sim.read_ports()
    for fps in (1, 7, 144):
        twin = assemble(LANDER)
        with lunco.Simulation(twin, engine := twin.start()) as sim:
            assert len(list(Shot(0, 13 + 1 / fps, Fraction(fps), (2, 2)).states(engine))) == 13 * fps + 1
            assert sim.read_ports() == plain


def test_a_webp_keeps_time_and_colour(cli, stage):
    name = stage(dial("Clock.mo"), FILES)
    assert cli("render", name, "--until", 1, "--fps", 6, "--size", "16x16", "-o", "a.webp").status == 0
    reds, ends = [], []
    for frame in ImageSequence.Iterator(Image.open("a.webp")):
        reds.append(np.array(frame.convert("RGB"))[8, 8, 0])
        ends.append(frame.info["timestamp"] + frame.info["duration"])
    assert ends == pytest.approx(np.arange(1, 7) * 1000 / 6, abs=0.5)
    assert reds == pytest.approx(srgb(np.arange(6) / 6), abs=4)
    assert "name an .mp4" in cli("render", name, "--until", 600, "-o", "long.webp").err
