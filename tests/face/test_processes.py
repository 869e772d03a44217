"""What shows only in a real process: imports, hashing, consoles, workers and signals."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import minspill
from tests.face import samples
from tests.face.running import PROGRAM, run, spawn


def imported_by(*arguments):
    done = spawn(*arguments, program=(sys.executable, "-X", "importtime", "-m", "minspill"))
    assert done.code == 0, done.err
    return set(re.findall(r"\| +([a-z]\w*)", done.err))


def timeless(text):
    return re.sub(r'"seconds": [\d.e-]+', "", text)


def test_help_imports_no_solver():
    modules = imported_by("--help")
    assert "click" in modules
    assert modules.isdisjoint({"pandas", "numpy", "ortools", "z3"})


@pytest.mark.parametrize("method", ["staged", "direct"])
def test_a_solve_does_not_import_pandas(method):
    modules = imported_by(
        "solve", "program.spill", "pentagon.col", "--registers", 2, "--method", method
    )
    assert "ortools" in modules and "pandas" not in modules


@pytest.mark.parametrize("options", [[], ["--prove", "z3"]])
def test_check_does_not_import_or_tools(options):
    files = ["program.spill", "clique.col", "pentagon.col"]
    Path("saved.json").write_text(run("solve", *files, "--registers", 2, "--json").out)
    modules = imported_by("check", *files, "saved.json", *options)
    assert "ortools" not in modules
    assert ("z3" in modules) == bool(options)


@pytest.mark.parametrize("verb", ["compare", "explain"])
def test_answers_depend_on_neither_hashing_nor_jobs(verb):
    Path("random.col").write_text(samples.random_graph(12, seed=2))
    arguments = (verb, "random.col", "program.spill", "pentagon.col", "--registers", 2, "--json")
    one = spawn(*arguments, PYTHONHASHSEED="1")
    other = spawn(*arguments, "--jobs", 2, PYTHONHASHSEED="2")
    assert (one.code, other.code, len(one.results)) == (0, 0, 4)
    assert timeless(one.out) == timeless(other.out)


def test_workers_can_solve_one_file_for_an_output():
    assert run("solve", "program.spill", "-o", "one.spill").code == 0
    assert spawn("solve", "program.spill", "-o", "two.spill", "--jobs", 2).code == 0
    assert Path("one.spill").read_text() == Path("two.spill").read_text()


def test_a_console_without_unicode_is_no_obstacle():
    Path("gr\u00e4ph\u2603.col").write_text(samples.CLIQUE)
    done = spawn("solve", "gr\u00e4ph\u2603.col", "--registers", 2, PYTHONIOENCODING="ascii")
    assert done.code == 0
    assert "optimal, cost 5" in done.out


@pytest.mark.parametrize("verb", ["solve", "explain", "compare", "report -o page.html"])
def test_names_are_escaped_where_the_console_cannot_print_them(verb):
    Path("\u2603.spill").write_text(samples.PROGRAM.replace("tight", '"\u2603"'), encoding="utf-8")
    done = spawn(*verb.split(), "\u2603.spill", "\u2604.col", PYTHONIOENCODING="cp437")
    assert done.code == 2 and done.err.endswith("\\u2604.col: error: no such file or directory\n")
    assert done.out.isascii() and ("\\u2603" in done.out or "report" in verb)


def test_nothing_needs_fork_resource_or_an_alarm():
    Path("sitecustomize.py").write_text(
        "import os, signal, sys\n"
        "sys.modules['resource'] = None\n"
        "for module, name in (os, 'fork'), (signal, 'SIGALRM'), (signal, 'alarm'):\n"
        "    vars(module).pop(name, None)\n"
        "open(f'seen-{os.getpid()}', 'w').close()\n"
    )
    path = os.pathsep.join([str(Path.cwd()), *sys.path])
    files = ["program.spill", "pentagon.col"]
    done = spawn("solve", *files, "--registers=2", "-j2", "--json", PYTHONPATH=path)
    assert [result["cost"] for result in done.results] == [2, 0, 1]
    assert len(list(Path().glob("seen-*"))) >= 3  # each worker started afresh


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
@pytest.mark.parametrize("verb", ["solve", "report", "export --as spill"])
@pytest.mark.parametrize("handler", ["SIG_DFL", "SIG_IGN"])
def test_a_kill_or_a_full_disk_in_mid_write_leaves_the_old_output(verb, handler):
    script = (
        "import resource, signal; from minspill.cli import main\n"
        f"signal.signal(signal.SIGXFSZ, signal.{handler})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)); main()"
    )
    Path("out").write_text("old")
    done = spawn(*verb.split(), "program.spill", "-oout", program=(sys.executable, "-Bc", script))
    drafts = [draft.stat().st_size for draft in Path().glob(".out.*")]
    assert (done.code, drafts) == ((-signal.SIGXFSZ, [50]) if handler == "SIG_DFL" else (2, []))
    assert Path("out").read_text() == "old"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_does_not_stop_the_rest(jobs):
    Path("bad.col").write_text("p edge 2 1\ne 1 9\n")
    done = spawn("solve", "bad.col", "clique.col", "--registers", 2, "--json", "--jobs", jobs)
    assert done.code == 2
    assert done.err.startswith("bad.col:2: error:")
    assert [result["cost"] for result in done.results] == [5]


def die_on_cliques(problem):
    if problem.name == "clique":
        os._exit(9)


def test_a_crashed_worker_does_not_stop_the_rest():
    report = minspill.compare(
        ["clique.col", "pentagon.col", "clique.col", "program.spill"],
        registers=2,
        allocators={"fatal": die_on_cliques},
        control=minspill.Control(jobs=2, keep_going=True),
    )
    assert [result.name for result in report] == ["pentagon", "tight", "calm"]
    (failure,) = report.failures
    assert failure.internal and "exit code 9" in str(failure)


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_prints_the_best_answers_so_far(jobs):
    files = ["clique.col", "hard.col"]
    command = [
        *PROGRAM,
        "solve",
        *files,
        "--registers=12",
        "--time-limit=600",
        "--json",
        f"-j{jobs}",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            assert any("1/2 done; hard" in line for line in process.stderr)  # progress
            os.killpg(process.pid, signal.SIGINT)
            out, err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 130
    assert "Traceback" not in err and json.loads(out)["interrupted"]
    assert [result["status"] for result in json.loads(out)["results"]] == ["optimal", "feasible"]
    Path("saved.json").write_text(out)
    assert run("check", *files, "saved.json").code == 0
