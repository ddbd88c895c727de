#!/usr/bin/env python3
"""run_page.py PREFIX PAGE: runs a page of the installed manual, in a copy of the data folder.

Every block fenced as "sh" must succeed. A block fenced as "text" must have been printed by the one
before it, but for spacing and what "..." stands for.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def is_printed(line: str, output: str) -> bool:
    parts = (re.escape(" ".join(part.split())) for part in line.split("..."))
    return re.search(".*".join(parts), re.sub(r"[ \t]+", " ", output)) is not None


def run_page(prefix: Path, page: str, scratch: Path) -> None:
    folder = scratch / "inflight"
    shutil.copytree(prefix / "share/inflight", folder)
    environment = {
        **os.environ,
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "CMAKE_PREFIX_PATH": str(prefix),
        "XDG_CACHE_HOME": str(scratch),
    }
    blocks = re.findall(
        r"^```(sh|text)\n(.*?)^```", (folder / page).read_text(), re.MULTILINE | re.DOTALL
    )
    if not blocks:
        sys.exit(f"{page} shows no command")
    output = ""
    for kind, block in blocks:
        if kind == "text":
            if missing := [line for line in block.splitlines() if not is_printed(line, output)]:
                sys.exit(f"{page} quotes what was not printed: {missing}")
            continue
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", block],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        output = done.stdout
        print(f"$ {block}{output}", flush=True)
        if done.returncode != 0:
            sys.exit(f"{page}: that ended with code {done.returncode}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        run_page(Path(sys.argv[1]), sys.argv[2], Path(work))
