from concurrent.futures import Future
from pathlib import Path

from libraries import write

from polykiln.core.parallel import using_threads
from polykiln.pipeline.library import scheduling
from polykiln.pipeline.library.resources import free_memory, usable_cores
from polykiln.pipeline.library.scheduling import Machine, run_tasks
from polykiln.pipeline.library.tasks import Task


def rounds(monkeypatch, peaks, machines, most_at_once=None):
    """What starts together, where tasks all take equally long."""
    started = [[]]

    class Crew:
        tries = 1

        def machines(self):
            return machines

        def submit(self, task, machine):
            started[-1].append((machine.name, task.peak, task.threads))
            future = Future()
            future.set_result([])
            return future

    wait = scheduling.wait
    monkeypatch.setattr(scheduling, "wait", lambda *given: (started.append([]), wait(*given))[1])
    done = run_tasks([Task(Path("a"), (), Path(), "", peak) for peak in peaks], Crew(), most_at_once)
    assert sorted(index for index, _ in done) == list(range(len(peaks)))
    return started[:-1]


def test_tasks_share_a_machine_only_as_far_as_its_memory_goes(monkeypatch):
    assert rounds(monkeypatch, [1, 6, 25, 6, 1, 1, 1, 1], [Machine("a", 10, 4, 4)]) == [
        [("a", 25, 4)],
        [("a", 6, 3), ("a", 1, 1), ("a", 1, 1), ("a", 1, 1)],
        [("a", 6, 3), ("a", 1, 2), ("a", 1, 2)],
    ]


def test_large_tasks_go_to_the_large_machine(monkeypatch):
    machines = [Machine("small", 2, 1, 1), Machine("large", 8, 1, 1)]
    assert rounds(monkeypatch, [1, 5, 20], machines) == [[("large", 20, 1), ("small", 1, 1)], [("large", 5, 1)]]


def test_jobs_is_a_ceiling_and_the_cores_are_shared_out(monkeypatch):
    assert rounds(monkeypatch, [1] * 3, [Machine("a", 99, 8, 8)], 2) == [[("a", 1, 4)] * 2, [("a", 1, 8)]]


def test_a_limit_on_a_control_group_above_ours_counts():
    above = {"memory.max": "5000", "memory.current": "3000", "memory.stat": "inactive_file 700\nactive_file 300\n"}
    own = {"job/memory.max": "max", "job/memory.current": "10", "job/cpu.max": "max 100000", "cpu.max": "250000 100000"}
    write(
        {"proc/self/cgroup": "0::/ci/job\n"}
        | {f"sys/fs/cgroup/ci/{name}": text for name, text in (above | own).items()}
    )
    with using_threads(16):
        assert (free_memory(Path()), usable_cores(Path())) == (3000, 3)


def test_a_containers_first_version_control_groups_count():
    memory = {"limit_in_bytes": "5000", "usage_in_bytes": "3000", "stat": "total_inactive_file 500\n"}
    write({f"sys/fs/cgroup/memory/memory.{name}": text for name, text in memory.items()})
    write(
        {f"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_{name}_us": text for name, text in (("quota", "200"), ("period", "100"))}
    )
    write({"proc/self/cgroup": "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n"})
    with using_threads(16):
        assert (free_memory(Path()), usable_cores(Path())) == (2500, 2)
