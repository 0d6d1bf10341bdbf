"""A new SDK needs its own folder and one registration.

`new_sdk/library` has two made-up SDKs. `toy_folder` teaches qdebug all that it usually knows of one, and only what is
required of the other. They are registered in a process of their own, where pytest runs `new_sdk/cases.py`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent / "new_sdk"
# In qdebug itself, this is an entry in `SDKS`. Here it must also reach the processes that run scripts.
REGISTRATION = """\
from qdebug.sdks.registry import SDKS
from toy_folder.descriptor import Bare, Toy

SDKS.update(toy=Toy(), bare=Bare())
"""


def test_every_feature_works_with_a_new_sdk_or_declines(tmp_path):
    # Code in a folder of this name is a library's, and not the user's.
    installed = shutil.copytree(HERE / "library", tmp_path / "site-packages")
    shutil.copytree(HERE / "toy_folder", installed / "toy_folder")
    (installed / "sitecustomize.py").write_text(REGISTRATION)
    (installed / "toy-1.0.dist-info").mkdir()
    (installed / "toy-1.0.dist-info" / "METADATA").write_text("Name: toy\nVersion: 1.0\n")
    ran = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            "--basetemp",
            tmp_path / "t",
            HERE / "cases.py",
        ],
        env={**os.environ, "PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
