import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from mlxbackend.distributed import _rank

EVERY_COLLECTIVE = Path(__file__).with_name("every_collective.py")
ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "docs" / "examples" / "data_parallel.py"


def assert_all_right(result, engine, ranks):
    status, output, errors = result
    expected = [f"[{r}] rank {r} of {ranks} on {engine} is right" for r in range(ranks)]
    assert (status, sorted(output.splitlines())) == (0, expected), errors


@pytest.mark.parametrize("ranks", [2, 4])
def test_every_collective_gives_numpys_result(launcher, engine, ranks):
    result = launcher.run("-n", ranks, "--engine", engine, EVERY_COLLECTIVE, "cpu")
    assert_all_right(result, engine, ranks)


def test_mpi_ends_after_all_exit_handlers_though_its_group_leaks(launcher):
    script = launcher.script("""
        import atexit, ctypes
        atexit.register(lambda: print(xp.all_sum(xp.ones(())).item()))
        xp.barrier()
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(distributed._groups))
    """)
    status, output, errors = launcher.run("-n", 2, "--engine", "mpi", script)
    assert (status, sorted(output.splitlines())) == (0, ["[0] 2.0", "[1] 2.0"]), errors


def test_every_collective_takes_a_gpus_arrays(launcher, gpu_xp):
    assert_all_right(launcher.run("-n", 2, EVERY_COLLECTIVE, gpu_xp.device), "ring", 2)


def test_one_process_is_a_group_of_one(launcher, engine):
    assert_all_right(launcher.run("-n", 1, "--engine", engine, EVERY_COLLECTIVE, "cpu"), engine, 1)


def test_so_is_one_that_was_not_launched(launcher):
    command = [sys.executable, EVERY_COLLECTIVE, "cpu"]
    output = subprocess.check_output(command, env=launcher.environment, text=True)
    assert output == "rank 0 of 1 on none is right\n"


def test_ranks_that_disagree_all_see_how_and_can_go_on(launcher, engine):
    script = launcher.script("""
        odd = rank == 2
        for call in [
            lambda: xp.all_sum(xp.ones((3, 2) if odd else (2, 3))),
            lambda: xp.all_gather(xp.ones(2, dtype="int64" if odd else "float64")),
            lambda: (xp.all_max if odd else xp.all_min)(xp.ones(0)),
            lambda: xp.barrier() if odd else xp.broadcast(xp.ones(1)),
            lambda: xp.all_reduce_tree({"b" if odd else "a": xp.ones(1)}),
        ]:
            try:
                call()
            except distributed.DistributedError as error:
                print(error)
        print("sum", xp.all_sum(xp.asarray(rank)).item())
    """)
    status, output, errors = launcher.run("-n", 4, "--engine", engine, script)
    assert status == 0, errors
    for shown in [
        "rank 1: all_sum float64[2, 3]; rank 2: all_sum float64[3, 2]",
        "rank 1: all_gather float64[2]; rank 2: all_gather int64[2]",
        "rank 1: all_min float64[0]; rank 2: all_max float64[0]",
        "rank 1: broadcast from 0 float64[1]; rank 2: barrier",
        """rank 2: all_reduce_tree mean 33554432 {"['b']": 'float64[1]'}""",
        "] sum 6",
    ]:
        assert output.count(shown) == 4, shown


@pytest.mark.parametrize("then", ["xp.barrier()", "pass"])
def test_a_sender_and_a_receiver_that_disagree_both_learn_it(launcher, engine, then):
    script = launcher.script(f"""
        try:
            xp.recv(3, xp.float64, 0) if rank else xp.send(xp.ones(2), 1)
            {then}
        except distributed.DistributedError as error:
            print(error, file=sys.stderr)
    """)
    status, _, errors = launcher.run("-n", 2, "--engine", engine, script)
    assert errors.count("rank 0: send float64[2]; rank 1: recv float64[3]") == 2
    assert bool(status) == (then == "pass")


@pytest.mark.parametrize(
    ("fault", "status"), [("os.kill(os.getpid(), 9)", 137), ("sys.exit(3)", 3), ("1 / 0", 1)]
)
def test_a_rank_that_fails_ends_the_job(launcher, engine, fault, status):
    script = launcher.script(f"""
        xp.barrier()
        print("pid", os.getpid())
        xp.barrier()
        if rank == 1:
            {fault}
        time.sleep(1000)
    """)
    result, output, errors = launcher.run("-n", 4, "--engine", engine, script)
    assert result == status
    assert f"rank 1 failed with status {status}" in errors
    assert_gone(re.findall(r"pid (\d+)", output), 4)


def assert_gone(pids, count):
    assert len(pids) == count
    states = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(pids)], capture_output=True)
    assert [state for state in states.stdout.split() if not state.startswith(b"Z")] == []


def test_a_peer_that_never_calls_ends_the_job_after_the_timeout(launcher, engine):
    script = launcher.script("""
        distributed.init()
        distributed.init(timeout=0.5)
        time.sleep(1000) if rank else xp.all_sum(xp.ones(2))
    """)
    status, _, errors = launcher.run("-n", 2, "--engine", engine, script)
    assert status == 1
    assert "all_sum float64[2] on rank 0 timed out after 0.5 s" in errors


def test_so_does_one_that_never_joins(launcher, engine):
    script = launcher.script("time.sleep(1000) if rank else distributed.init()")
    status, _, errors = launcher.run("-n", 2, "--engine", engine, "--timeout", 0.5, script)
    assert status == 1
    assert "_wait_for_every_rank_to_join" in errors


def test_an_override_inside_a_collective_may_wait_for_another_threads(launcher):
    script = launcher.script("""
        from concurrent.futures import ThreadPoolExecutor

        class Waiting(mlxbackend.MLXBackend):
            def all_mean(self, x, *args):
                return ThreadPoolExecutor(1).submit(super().all_mean, x, *args).result(60)

        own = Waiting("cpu")
        print(own.all_reduce_tree([own.asarray([2.0 * rank])])[0].item())
    """)
    status, output, errors = launcher.run("-n", 2, script)
    assert (status, sorted(output.splitlines())) == (0, ["[0] 1.0", "[1] 1.0"]), errors


def test_ctrl_c_in_a_collective_leaves_it_in_step_or_says_that_it_is_not(launcher):
    script = launcher.script(f"""
        sys.path.append({str(ROOT / "tests")!r})
        from concurrent.futures import ThreadPoolExecutor
        from interrupting import interrupted_everywhere
        from mlxbackend.distributed._channel import Channel
        import mlx.core as mx

        # A channel of one rank goes through every step, and has no peer to leave waiting.
        del os.environ["MLX_RANK"]
        world, outcomes = distributed.init(), set()
        world._channel = channel = Channel("ring", mx.distributed.init(), 600)
        x, pool = xp.ones(2), ThreadPoolExecutor(1)
        for place in interrupted_everywhere(lambda: xp.all_sum(x), "distributed"):
            assert channel._watchdog._wait is None, place
            try:
                outcomes.add(str(pool.submit(xp.all_sum, x).result(60).tolist()))
            except distributed.DistributedError as error:
                outcomes.add(str(error))
                channel._is_midway = False
        print(*sorted(outcomes), sep="|")
    """)
    alone = launcher.environment | {"MLX_RANK": "0"}
    result = subprocess.run([sys.executable, script], env=alone, capture_output=True, text=True)
    assert re.match(r"\[1.0, 1.0\]\|rank 0 was interrupted [^|]*$", result.stdout), result.stderr


def test_a_peer_that_has_left_the_ring_gives_an_error(launcher):
    script = launcher.script("""
        xp.barrier()
        for _ in range(2 * (rank == 0)):
            try:
                xp.all_sum(xp.ones(2))
            except distributed.DistributedError as error:
                print(error)
    """)
    status, output, errors = launcher.run("-n", 2, script)
    assert status == 0, errors
    assert re.search("failed on ring: .*peer was lost\n.*has lost a peer", output)


@pytest.mark.parametrize(
    ("variables", "engine", "message"),
    [
        ({"MLX_RANK": "1"}, None, "says where the peers are"),
        ({"MLX_RANK": "1", "MLX_HOSTFILE": "missing.json"}, None, "cannot join its peers on ring"),
        ({"MLX_RANK": "1", "MLX_HOSTFILE": "missing.json"}, "mpi", "launched on ring, and not"),
    ],
)
def test_a_launched_rank_that_cannot_join_raises(launcher, variables, engine, message):
    command = [sys.executable, launcher.script(f"distributed.init({engine!r})")]
    environment = launcher.environment | variables
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert re.search(f"DistributedError: .*{message}", result.stderr)


def test_ctrl_c_leaves_no_process(launcher, engine):
    script = launcher.script("""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        xp.barrier()
        print(os.getpid())
        time.sleep(1000)
    """)
    with launcher.start("-n", 2, "--engine", engine, script) as process:
        pids = [process.stdout.readline().split()[1] for _ in range(2)]
        os.kill(process.pid, 2)
        assert process.wait(100) == 130
    assert_gone(pids, 2)


def test_a_failure_is_seen_behind_half_a_line(tmp_path):
    (script := tmp_path / "fails.py").write_text("raise SystemExit(5)")
    command, variables = [sys.executable, "-P", _rank.__file__, script], {"MLX_RANK": "1"}
    errors = subprocess.run(command, env=os.environ | variables, capture_output=True).stderr
    found = map(_rank.FAILURE.match, (b"[WARN] " + errors).splitlines())
    assert [one[1] for one in found if one] == [b"5"]


def test_a_host_file_goes_to_mlxs_launcher(launcher):
    hosts = launcher.folder / "hosts.json"
    hosts.write_text(json.dumps([{"ssh": "127.0.0.1", "ips": ["127.0.0.1"]}] * 2))
    script = launcher.script("""
        print(xp.all_sum(xp.asarray(rank + 1)).item(), sys.argv[2])
        xp.barrier()
        sys.exit(rank * int(sys.argv[1]))
    """)
    start = ["--hostfile", hosts, "--engine", "ring", script]
    status, output, errors = launcher.run(*start, 0, "$a b")
    assert (status, sorted(output.splitlines())) == (0, ["[0] 3 $a b", "[1] 3 $a b"]), errors
    assert launcher.run(*start, 5, "")[0] == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-n", 2, "missing.py"], "there is no script missing.py"),
        (["-n", 0, EXAMPLE], "at least 1"),
        ([EXAMPLE], "either -n"),
        (["-n", 2, "--engine", "jaccl", EXAMPLE], "needs --hostfile"),
    ],
)
def test_a_bad_launch_is_refused(launcher, arguments, message):
    status, _, errors = launcher.run(*arguments)
    assert (status, message in errors) == (2, True)


def test_the_data_parallel_example_matches_one_process(launcher):
    status, output, errors = launcher.run("-n", 4, EXAMPLE)
    assert status == 0, errors
    assert "4 ranks" in output


def test_the_benchmark_runs(launcher):
    status, output, errors = launcher.run("-n", 2, ROOT / "benchmarks" / "collectives.py", 0.01)
    assert (status, "with the check off" in output) == (0, True), errors
