"""The limits of containers and jobs, read from mock trees."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenlens import cgroups
from eigenlens.sources import capacity
from eigenlens.threads import lanes

GB = 10**9
V1_UNLIMITED = 9223372036854771712
V2 = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = (
    "36 27 0:32 / /sys/fs/cgroup rw - tmpfs tmpfs rw,mode=755\n"
    "37 36 0:33 {top} /sys/fs/cgroup/cpu,cpuacct rw shared:9 master:2 - cgroup cgroup rw,cpu,cpuacct\n"
    "40 36 0:36 {top} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
    "46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
)


def limits_in(root, groups, mounts, files):
    named = {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts}
    for name, text in (named | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return cgroups.memory_limit(root), cgroups.cpu_limit(root)


@pytest.mark.parametrize("mounts", [V2, ""])
def test_a_slurm_job_under_version_2(tmp_path, mounts):
    files = {
        "slurm/memory.max": 500 * GB,
        "slurm/job_7/memory.max": 8 * GB,
        "slurm/job_7/cpu.max": "250000 100000",
        "slurm/job_7/step_0/memory.max": "max",
        "slurm/job_7/step_0/cpu.max": "max 100000",
        "slurm/job_8/memory.max": GB,
    }
    assert limits_in(tmp_path, "0::/slurm/job_7/step_0/task_0", mounts, files) == (8 * GB, 3)


def test_a_slurm_job_under_version_1(tmp_path):
    files = {
        "memory/memory.limit_in_bytes": V1_UNLIMITED,
        "memory/slurm/job_7/memory.limit_in_bytes": 8 * GB,
        "memory/slurm/job_7/step_0/memory.limit_in_bytes": V1_UNLIMITED,
        "cpu,cpuacct/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/cpu.cfs_period_us": 100_000,
        "cpu,cpuacct/batch/cpu.cfs_quota_us": 50_000,
        "cpu,cpuacct/batch/cpu.cfs_period_us": 100_000,
    }
    groups = "4:memory:/slurm/job_7/step_0\n2:cpu,cpuacct:/batch\n1:name=systemd:/\n0::/"
    assert limits_in(tmp_path, groups, V1.format(top="/"), files) == (8 * GB, 1)


def test_a_container_that_is_shown_only_its_own_groups(tmp_path):
    files = {"memory/memory.limit_in_bytes": 4 * GB, "memory/inner/memory.limit_in_bytes": 2 * GB}
    mounts = V1.format(top=r"/docker/a\040b")
    assert limits_in(tmp_path, "4:memory:/docker/a b/inner", mounts, files) == (2 * GB, None)


def test_a_group_outside_the_mounted_tree_is_not_followed(tmp_path):
    files = {"memory.high": 4 * GB, "../other/memory.max": GB}
    assert limits_in(tmp_path, "0::/../other", V2, files) == (4 * GB, None)


def test_missing_and_garbled_files_set_no_limit(tmp_path):
    assert (cgroups.memory_limit(tmp_path), cgroups.cpu_limit(tmp_path)) == (None, None)
    assert limits_in(tmp_path, "what", "is this", {"memory.max": "?", "cpu.max": "5 0"}) == (None, None)


@settings(max_examples=25)
@given(st.lists(st.none() | st.integers(1, 2**50), min_size=1, max_size=6))
def test_the_tightest_limit_on_the_path_counts(sizes):
    files = {"g/" * depth + "memory.max": size or "max" for depth, size in enumerate(sizes)}
    with tempfile.TemporaryDirectory() as root:
        found, _ = limits_in(Path(root), "0::/" + "g/" * (len(sizes) - 1), V2, files)
    assert found == min(filter(None, sizes), default=None)


def test_a_fit_plans_on_half_of_the_jobs_memory(monkeypatch):
    monkeypatch.setattr(cgroups, "memory_limit", lambda: GB // 10)
    monkeypatch.setattr(capacity, "memory_limit", capacity.memory_limit.__wrapped__)
    assert capacity.memory_budget() == GB // 20


@pytest.mark.parametrize(("quota", "in_mask", "cores"), [(None, 64, None), (4, 64, 4), (16, 8, 8), (128, 64, None)])
def test_the_tighter_of_quota_and_affinity_counts(monkeypatch, quota, in_mask, cores):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(in_mask)), raising=False)
    monkeypatch.setattr(cgroups, "cpu_limit", lambda: quota)
    assert lanes.allotted_cores.__wrapped__() == cores
