import os

import pytest

from lunco import cores

V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "usable"),
    [
        (None, {}, 128),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 128),
        ("0::/\n", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/a/b\n", {"a/cpu.max": "250000 100000\n", "a/b/cpu.max": "2000000 100000\n"}, 3),
        ("3:cpuset:/\n2:cpu,cpuacct:/not/mounted\n0::/\n", {**V1, "cpu,cpuacct/cpu.cfs_quota_us": "1200000\n"}, 12),
        ("2:cpu,cpuacct:/\n", {**V1, "cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 128),
    ],
)
def test_a_quota_limits_the_cores_and_threads_stay_few(tmp_path, monkeypatch, groups, files, usable):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/cgroup": groups}).items() if groups else ():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(128), raising=False)
    assert (cores.usable_cores(), cores.default_threads()) == (usable, min(usable, 8))
