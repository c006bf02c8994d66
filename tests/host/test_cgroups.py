import pytest

from whirl.support import cgroups, memory, runtime

V1 = "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0\n0::/"


def write_groups(root, own, files):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, text in (files | ({"proc/self/cgroup": own} if own else {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/", {"memory.max": 5}, [5]),
        ("0::/", {"memory.max": "max"}, []),
        (
            "0::/a.slice/b:c",
            {"a.slice/b:c/memory.max": "max", "a.slice/memory.max": 7, "x/memory.max": 1},
            [7],
        ),
        ("0::/a/b", {"a/b/memory.max": 9, "a/memory.max": 7}, [9, 7]),
        (V1, {"memory/slurm/job_7/memory.limit_in_bytes": 3, "memory/other/memory.limit_in_bytes": 1}, [3]),
        ("4:memory:/docker/seen-only-by-the-host", {"memory/memory.limit_in_bytes": 4}, [4]),
        (None, {"memory.max": 5}, [5]),
        (None, {}, []),
    ],
)
def test_the_limits_of_a_group_and_of_those_above_it(tmp_path, own, files, expected):
    write_groups(tmp_path, own, files)
    assert list(cgroups.memory_limits(tmp_path)) == expected


def test_the_least_limit_is_the_room(monkeypatch):
    monkeypatch.setattr(cgroups, "memory_limits", lambda: iter([9, 7]))
    assert memory.memory_limit.__wrapped__() == 7


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "150000 100000"}, [1.5]),
        (V1, {"cpu/other/cpu.cfs_quota_us": 200, "cpu/other/cpu.cfs_period_us": 100}, [2]),
        (V1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, []),
        (None, {}, []),
    ],
)
def test_processor_quotas(tmp_path, own, files, expected):
    write_groups(tmp_path, own, files)
    assert list(cgroups.core_limits(tmp_path)) == expected


@pytest.mark.parametrize(("quotas", "cores"), [([], 8), ([0.2], 1), ([6, 2.5], 3), ([64], 8)])
def test_a_quota_limits_the_threads(monkeypatch, quotas, cores):
    monkeypatch.setattr(runtime.os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(cgroups, "core_limits", lambda: iter(quotas))
    monkeypatch.setattr(runtime, "_quota", runtime._quota.__wrapped__)
    assert runtime.available_cores() == cores
