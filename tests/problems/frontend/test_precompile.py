import subprocess

import pytest

from evofeat.problems.frontend import precompile


def test_background_command_compiles_and_ends_with_the_block(monkeypatch):
    processes, popen = [], subprocess.Popen
    monkeypatch.setattr("os.process_cpu_count", lambda: 2)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: processes.append(popen(*a, **k)) or processes[-1]
    )
    with precompile.compile_in_background(1):
        assert not processes
    with precompile.compile_in_background(-1):
        assert processes[0].wait(300) == 0
    with pytest.raises(KeyboardInterrupt), precompile.compile_in_background(-1):
        raise KeyboardInterrupt
    assert processes[1].returncode not in (None, 0)
