import ast
import configparser
import inspect
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from evofeat.problems.filterbank.kernels import write_cepstral_moments as kernel

ROOT = Path(__file__).parents[1]
PACKAGE_DIRECTORIES = {
    "evofeat": "evofeat",
    "algorithms": "evofeat/algorithms",
    "problems": "evofeat/problems",
}


def list_imported_modules():
    for directory in PACKAGE_DIRECTORIES:
        for path in (ROOT / directory).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield node.module


def test_every_imported_library_is_declared():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    extras = [
        config["options.extras_require"][name] for name in ("pretrained", "opensmile", "dask")
    ]
    requirements = "\n".join([config["options"]["install_requires"], *extras])
    declared = {name.replace("-", "_") for name in re.findall(r"^[\w-]+", requirements, re.M)}
    imported = {name.partition(".")[0] for name in list_imported_modules()}
    distributions = {"sklearn": "scikit_learn", "yaml": "pyyaml"}
    libraries = imported - sys.stdlib_module_names - {"evofeat"}
    assert {distributions.get(name, name) for name in libraries} - declared == set()


def test_wheel_contains_every_module_when_built_without_symlinks(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "algorithms", "problems")
    expected = set()
    for directory, package in PACKAGE_DIRECTORIES.items():
        copy = shutil.copytree(ROOT / directory, tmp_path / directory, ignore=ignored)
        files = (path for path in copy.rglob("*") if path.is_file())
        expected |= {f"{package}/{path.relative_to(copy).as_posix()}" for path in files}
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_algorithms_import_without_heavy_libraries():
    code = "import sys; from evofeat.algorithms import ea_averaged, ea_spea; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "deap" in loaded
    assert not {"sklearn", "pandas", "numba", "matplotlib"} & set(loaded)


def test_kernels_are_cached_outside_the_package():
    cache_path = Path(kernel.stats.cache_path)
    assert not cache_path.is_relative_to(Path(inspect.getfile(kernel.py_func)).parent)
