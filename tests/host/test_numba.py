"""Kernels share Numba with the host program, and their cache can fail in any way."""

import ast
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import whirl

# One small kernel, with an intrinsic and one of Numba's own overloads, so that each process is quick.
KERNEL = """
import numpy as np
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import count_bits

@routine
def bits(word):
    return count_bits(word)

@kernel
def most_bits(words):
    return max(bits(words[0]), bits(words[1])) + {extra}
"""
CALL = """
import numpy as np
from whirl.support.runtime import Runtime
from sample import most_bits

stages = []
with Runtime(progress=lambda stage, *_: stages.append(stage)).active():
    print(most_bits(np.array([7, 1], np.uint64)), "compiled" if "compiling kernels" in stages else "loaded")
"""
# Permissions do not bind root, so the calls that they would refuse are made to fail.
READ_ONLY = """
import os, sys
os.access = lambda *_, **__: False

def refuse(event, arguments):
    writes = event == "os.mkdir" and not os.path.isdir(arguments[0])
    writes = writes or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    if writes and str(arguments[0]).startswith(os.environ["WHIRL_CACHE_DIR"]):
        raise PermissionError(13, "Permission denied")

sys.addaudithook(refuse)
"""
FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""
PARSE = "import whirl; print(len(whirl.Database().query('R(1). ?- R(x)')))"


def run_in(folder, script, **variables):
    own = {"WHIRL_CACHE_DIR": str(folder / "cache"), "PYTHONPATH": str(Path(whirl.__file__).parents[1])}
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | own | variables, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.fixture
def run(tmp_path):
    (tmp_path / "sample.py").write_text(KERNEL.format(extra=0))
    return partial(run_in, tmp_path)


@pytest.fixture(scope="module")
def first_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    (folder / "sample.py").write_text(KERNEL.format(extra=0))
    assert run_in(folder, CALL + PARSE) == ["3", "compiled", "1"]
    return folder / "cache"


@pytest.fixture
def warm(first_cache, tmp_path):
    """The cache as one run leaves it."""
    shutil.copytree(first_cache, tmp_path / "cache")


def cached(folder):
    return [path for path in (folder / "cache").rglob("*") if path.is_file()]


def test_the_host_can_compile_a_jitclass():
    import numba
    from numba.experimental import jitclass

    import whirl.kernels.jit.compiler  # noqa: F401

    @jitclass([("count", numba.int64)])
    class Counter:
        def __init__(self, count):
            self.count = count

    assert Counter(3).count == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"most_bits", b"lost_bits", 3),
    ],
    ids=["empty", "cut short", "altered"],
)
def test_a_damaged_cache_is_mended(run, warm, tmp_path, damage):
    for path in cached(tmp_path):
        path.write_bytes(damage(path.read_bytes()))
    assert run(CALL + PARSE) == ["3", "compiled", "1"]
    assert run(CALL) == ["3", "loaded"]


def test_a_failed_write_is_no_fault_and_leaves_no_kernel_behind(run, tmp_path):
    assert run(FULL_DISK + CALL + PARSE) == ["3", "compiled", "1"]
    assert not [path for path in cached(tmp_path) if not path.name.startswith("parser")]


def test_a_read_only_cache_that_is_empty_is_no_fault(run, tmp_path):
    assert run(READ_ONLY + CALL + PARSE) == ["3", "compiled", "1"]
    assert not cached(tmp_path)


def test_a_read_only_cache_is_read(run, warm):
    assert run(READ_ONLY + CALL + PARSE) == ["3", "loaded", "1"]


def test_an_edited_kernel_is_compiled_again(run, warm, tmp_path):
    (tmp_path / "sample.py").write_text(KERNEL.format(extra=1))
    assert run(CALL) == ["4", "compiled"]


@pytest.mark.parametrize(
    ("edited", "outcome"),
    [
        ("jit/simd", "compiled"),
        ("jit/intrinsics", "compiled"),
        ("jit/cache", "compiled"),
        ("search/dense", "loaded"),
    ],
)
def test_only_an_edit_to_what_a_kernel_imports_compiles_it_again(run, warm, tmp_path, edited, outcome):
    copy = shutil.copytree(Path(whirl.__file__).parent, tmp_path / "whirl")
    with (copy / "kernels" / f"{edited}.py").open("a") as source:
        source.write("# An edit.\n")
    assert run(CALL) == ["3", outcome]


def test_kernels_import_each_other_only_in_the_way_that_the_cache_follows():
    root = Path(whirl.__file__).parent / "kernels"
    packages = {"whirl", "whirl.kernels", *(f"whirl.kernels.{folder.name}" for folder in root.iterdir())}
    for source in root.rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.Import):
                assert not any(alias.name.startswith("whirl") for alias in node.names), source
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0 and node.module not in packages, source


def test_disabling_the_jit_holds_for_the_host_alone(run):
    host = "import numba; print(type(numba.njit(lambda: 0)).__name__)"
    assert run(CALL + host, NUMBA_DISABLE_JIT="1") == ["3", "compiled", "function"]


@pytest.mark.parametrize("module", ["numba.core.types.functions", "numba.np.arrayobj"])
def test_ctrl_c_while_numba_is_imported_leaves_it_whole(run, module):
    """Only compiling imports the second."""
    script = f"""
import signal, sys
import numpy as np
from sample import most_bits
signal.signal(signal.SIGINT, signal.default_int_handler)

def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)

sys.addaudithook(interrupt)
for _ in range(2):
    try:
        print(most_bits(np.array([7, 1], np.uint64)))
    except KeyboardInterrupt:
        print("interrupted")
print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""
    assert run(script) == ["interrupted", "3", "True"]
