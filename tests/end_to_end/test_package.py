"""The shape of the code, and of the built wheel."""

import ast
import graphlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tables import ROOT

FOLDERS = {
    "downslope": "src/downslope",
    "downslope.flows": "flows",
    "downslope.tasks": "tasks",
    "downslope.data": "data",
}
# A part imports only from those before it.
ORDER = [
    *("version", "errors", "wording", "progress", "arrays", "config", "keywords"),
    *("sources", "cleaning", "effects", "scanning", "selection", "descent", "model", "evaluation", "runs", "reporting"),
    *("job", "stages", "pipeline", "api", "regressor", "tasks", "flows", "cli", "__main__"),
]
# Words and records that earlier parts use too.
SHARED_BY_ALL = ("downslope.cleaning.values.", "downslope.evaluation.findings.finding")


def modules():
    for package, folder in FOLDERS.items():
        for path in (ROOT / folder).rglob("*.py"):
            yield (
                ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]).removesuffix(".__init__"),
                path,
            )


def imports(statements=ast.walk):
    known = dict(modules())
    graph = {}
    for name, path in known.items():
        graph[name] = set()
        for node in statements(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                graph[name] |= {
                    whole if (whole := f"{node.module}.{alias.name}") in known else node.module for alias in node.names
                }
            elif isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
    return graph


def rank(name):
    return ORDER.index(name.split(".")[1])


def test_imports_run_one_way_with_no_cycle():
    """Of the imports made on loading. `Model.plot`, for one, reaches ahead only when it is called."""
    graph = imports(lambda module: module.body)
    assert list(graphlib.TopologicalSorter(graph).static_order())
    del graph["downslope"], graph["downslope.data"]
    assert not [
        (name, used)
        for name in graph
        for used in graph[name]
        if used.startswith("downslope.") and rank(used) > rank(name) and not used.startswith(SHARED_BY_ALL)
    ]


def test_the_engine_knows_nothing_of_prefect():
    users = {name.split(".")[1] for name, used in imports().items() if any(each.startswith("prefect") for each in used)}
    assert users == {"flows", "tasks"}


def test_the_wheel_is_whole_and_runs_beside_a_users_own_tasks_file(tmp_path):
    for name in ("src", "flows", "tasks", "data"):
        shutil.copytree(ROOT / name, tmp_path / "checkout" / name, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "checkout")
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "checkout"], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(Path("checkout/dist").glob("*.whl"))) as wheel:
        wheel.extractall("site")
        packed = {
            name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            for name in wheel.namelist()
            if name.endswith(".py")
        }
    assert packed == {name for name, _ in modules()}
    for name in ("tasks.py", "flows.py", "data.py"):
        Path(name).write_text("raise SystemExit('the wrong module')")
    code = (
        "import sys, downslope.cli as cli; assert 'site' in cli.__file__.split('/'); sys.exit(cli.main(['run', "
        "'car', '--json']))"
    )
    out = subprocess.check_output(
        [sys.executable, "-c", code], env={**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    )
    assert json.loads(out)["rows"]["used"] == 804
