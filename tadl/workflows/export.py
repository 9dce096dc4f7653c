"""Writes a bundle: a copy of a run that holds its encoder."""

import shlex
from pathlib import Path

from tadl.component import checked
from tadl.detector import load, write_detector
from tadl.messages import TadlError, log
from tadl.settings.config import Config, as_yaml
from tadl.storage import runs
from tadl.workflows.run_config import read_config


def export_run(options: Config) -> None:
    run, out = (Path(options[key]).expanduser() for key in ("run", "out"))
    if out.resolve() == run.resolve():
        raise TadlError(f"out={out} is the run itself, whose results would be lost. Choose another out=.")
    detector, trained = load(run, options["module"] or ()), read_config(run)
    detector.keep_text &= checked("keep_text", options["keep_text"], bool)
    with runs.saving(out, runs.readers_of_run(run)) as draft:
        write_detector(detector, draft, out, with_encoder=True)
        if trained:  # it names the text's column
            (draft / "config.yaml").write_text(as_yaml(trained | {"keep_text": detector.keep_text}), "utf-8")
    megabytes = sum(path.stat().st_size for path in runs.own_files(out)) / 1e6
    following = ["tadl", "serve", f"run={out}", *([f"module={options['module']}"] if options["module"] else [])]
    log.info(f"Wrote {out} ({megabytes:,.0f} MB), which scores with no hub and no cache.")
    log.info(f"Next: {shlex.join(following)}")
