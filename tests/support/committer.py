"""A process that commits a delivery, and can be killed or starved of space while it does.

    python committer.py REGISTER DELIVERY LABEL

It matches once. Then, for each line `[register, mishap, number]` of its input, a forked copy
commits to that file: `kill` ends it before that SQL statement, and under `limit` no file may grow
past that size. Under `die_at_limit` the write that tries to is fatal.
"""

import json
import os
import resource
import signal
import sys
from itertools import count
from pathlib import Path

from qgis.core import QgsApplication, QgsCoordinateTransformContext

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.register.job import propose
from feature_identity.core.register.update_inputs import UpdateInputs
from feature_identity.core.vintage.settings.options import MatchOptions
from feature_identity.layers.gdal_connection import GdalConnection
from feature_identity.layers.qgis_reprojector import QgisReprojector
from feature_identity.storage import writer as register_writer
from feature_identity.storage.reader import open_register
from feature_identity.tools.layer_files import read_file


def prepared(register, delivery, label):
    with open_register(Path(register), GdalConnection) as history:
        inputs = UpdateInputs.of(history, label)
    reprojector = QgisReprojector(QgsCoordinateTransformContext())
    return propose(inputs, read_file(delivery), MatchOptions("?", label), reprojector).commit()


def arrange(mishap, number):
    values, statements = GdalConnection.values, count(1)

    def watched(self, statement):
        if mishap == "kill" and next(statements) == number:
            os.kill(os.getpid(), signal.SIGKILL)
        if mishap in ("limit", "die_at_limit") and statement.startswith("BEGIN"):
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN if mishap == "limit" else signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (number, number))
        return values(self, statement)

    GdalConnection.values = watched


def attempt(register, commit, mishap, number):
    """`added`, `repeated`, an error's code, or `killed`."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        arrange(mishap, number)
        try:
            said = (
                "added"
                if register_writer.commit_to(Path(register), GdalConnection, commit)
                else "repeated"
            )
        except FeatureIdentityError as error:
            said = error.code
        os.write(writing, said.encode())
        os._exit(0)
    os.close(writing)
    os.waitpid(child, 0)
    return os.read(reading, 100).decode() or "killed"


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    commit = prepared(*sys.argv[1:])
    print("ready", flush=True)
    for request in sys.stdin:
        register, mishap, number = json.loads(request)
        print(attempt(register, commit, mishap, number), flush=True)
    os._exit(0)
