"""The package works once installed, away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("ferbl_env", "ferbl_agents", "ferbl_experiments")
EXTRAS = ("jax", "onnx", "onnxruntime", "pyspiel", "ray", "sb3_contrib", "starlette", "uvicorn")


def pip(command, *arguments):
    alone = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([sys.executable, "-m", "pip", command, *alone, *arguments], check=True)


def wheel(folder):
    pip("wheel", "--wheel-dir", folder, ROOT)
    return next(folder.glob("ferbl-*-py3-none-any.whl"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git clone")
    return f"git+{ROOT.as_uri()}"


def test_the_wheel_holds_the_three_packages_and_no_study(tmp_path):
    with zipfile.ZipFile(wheel(tmp_path)) as archive:
        paths = [Path(name) for name in archive.namelist() if ".dist-info/" not in name]
    assert {path.parts[0] for path in paths} == set(PACKAGES)
    studies = {"studies", "rules_study", "machine.py", "recipes.py", "recipes.json"}
    assert [path for path in paths if studies & set(path.parts)] == []


@pytest.mark.parametrize("with_extras", [False, True])
@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_runs_beside_a_users_own_agents_package(source, with_extras, tmp_path):
    site, project = tmp_path / "site", tmp_path / "project"
    pip("install", "--target", site, source(tmp_path))
    (project / "agents").mkdir(parents=True)
    (project / "agents/__init__.py").write_text("raise SystemExit('the wrong agents')")
    for library in EXTRAS * (not with_extras):
        (project / f"{library}.py").write_text("raise ModuleNotFoundError(name=__name__)")

    def python(*arguments):
        paths = {"PYTHONPATH": os.pathsep.join([str(project), str(site)])}
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=project, env=os.environ | paths, text=True
        )

    for package in PACKAGES:
        home = python("-c", f"import {package}; print({package}.__path__[0], end='')")
        assert Path(home, "py.typed").samefile(site / package / "py.typed")
    result = json.loads(python(site / "bin/ferbl", "demo", "--steps=1", "--episodes=1", "--json"))
    assert {"ppo", "expert"} <= {agent["name"] for agent in result["agents"]}
    assert len(list(project.glob("runs/*/tournament/report.html"))) == 1
    assert len(list(site.glob("ferbl_agents/expert/*.safetensors"))) == 18
    assert (site / "ferbl_agents/expert/v2/czech-4.safetensors").is_file()
    third = {path.stem for path in site.glob("ferbl_agents/expert/v3/*.safetensors")}
    assert third == {"austrian", "hungarian", "hungarian-3"}
