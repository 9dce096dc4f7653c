"""Scores a file, and serves the page on which its flags are reviewed."""

from collections.abc import Callable
from pathlib import Path

from tadl.calibration.updating import require_updatable
from tadl.data.reader import open_table
from tadl.data.splits import is_file
from tadl.detector import Detector
from tadl.messages import TadlError, log
from tadl.settings.config import Config
from tadl.storage import runs
from tadl.storage.atomic import Busy, locked, readers_of
from tadl.storage.hashes import digest
from tadl.web.review.desk import Desk
from tadl.web.review.journal import Journal
from tadl.web.review.routes import new_app
from tadl.workflows.reviewed_file import ReviewedFile
from tadl.workflows.run_config import read_config, saved_detector
from tadl.workflows.serving import listening, resolve, run_server, url_of
from tadl.workflows.update import change_run


def serve_review(options: Config) -> None:
    if not is_file(options["data"]) or options["data"]["path"] == "-":
        raise TadlError("tadl review reads a file or a folder: data=today.csv.")
    run, address = Path(options["run"]).expanduser(), resolve("127.0.0.1", options["port"])
    table = open_table(options["data"], read_config(run).get("text_column"))
    detector = saved_detector(options)
    require_updatable(detector.scorer_)
    if not detector.pipeline_.reads_text:
        raise TadlError("The page shows texts, and this run reads vectors (encoder=none). Use tadl update.")
    path = run / "reviews" / f"{digest(table.path.resolve(), options['data']['sheet'])[:16]}.json"
    readers = readers_of([table.path], path) & runs.readers_of_run(run)

    def save(change: Callable[[Detector], Detector]) -> Detector:
        return change_run(run, run, options["module"], change, readers)[1]

    try:
        with listening(*address) as listener, locked(path):
            file = ReviewedFile(detector, table, journal := Journal(path, readers))
            desk = Desk(detector, file.items, file.item_of_text, journal, save)
            if stranded := desk.stranded():
                log.info(
                    f"Warning: {stranded:,} unsaved verdicts are on texts that {table.path.name} no longer has. "
                    "To save them, review the earlier file under this name."
                )
            app = new_app(desk, table.path.name, lambda: file.marked(desk.verdicts()))
            log.info(f"Review {table.path.name} at {url_of(listener)} until you press Ctrl-C. Each verdict is kept.")
            run_server(app, listener)
    except Busy:
        raise TadlError(f"{table.path.name} is under review already. Use that page, or stop its command.") from None
    if unsaved := desk.unsaved():
        log.info(f"Verdicts that are not yet in the detector: {unsaved:,}. The same command resumes the review.")
