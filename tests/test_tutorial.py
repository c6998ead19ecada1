"""The tutorial can be followed word for word, and prints what it says."""

import os
import re
import subprocess
from pathlib import Path

from support import BINARY, ROOT


def test_the_tutorial_prints_what_it_says():
    page = (ROOT / "docs" / "tutorial.md").read_text()
    environment = os.environ | {"PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"}
    printed, outputs_seen = "", 0
    for block in re.finditer(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        language, text = block.groups()
        if language == "sh":
            printed = subprocess.check_output(["bash", "-ec", text], env=environment, text=True)
        elif language == "toml":
            Path(re.findall(r"Save this as `(.*?)`", page[: block.start()])[-1]).write_text(text)
        elif language == "python":
            exec(text, {})
        else:
            assert text in printed
            outputs_seen += 1
    assert outputs_seen == 2
    assert all(Path("results", name, "report.html").exists() for name in ("first", "lockdown"))
