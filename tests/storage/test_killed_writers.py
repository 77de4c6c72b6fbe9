"""A process that dies in a migration or a withdrawal leaves the register whole."""

import os
import shutil
import signal
import tempfile
from itertools import count
from pathlib import Path

import pytest
from register_files import plots, sql

from feature_identity.core.register.withdrawal import withdrawal_of
from feature_identity.storage.writer import commit_to, withdraw_from

resource = pytest.importorskip("resource", reason="needs fork and signals")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(params=["a migrating commit", "a migrating withdrawal", "a withdrawal"])
def change(request, checkout, register):
    """The register is a fixture's copy. Gives what writes to it, and the vintages after that."""
    version = 1 if "migrating" in request.param else 3
    shutil.copy(checkout / "tests" / "fixtures" / f"register-format-{version}.gpkg", register.path)
    vintages = register.count("vintages")
    if "commit" in request.param:
        commit = register.propose(plots((0, 10), (10, 30)), "2024", max_retired_share=1).commit()
        return lambda: commit_to(register.path, register.driver, commit), vintages + 1
    with register.read() as history:
        withdrawal = withdrawal_of(history, history.vintages[-1].label, "a test")
    return lambda: withdraw_from(register.path, register.driver, withdrawal), vintages - 1


def killed(write, driver, before_statement, tmp_path):
    """Whether a child died as it wrote. `before_statement` is called with each statement."""
    if not (child := os.fork()):
        try:
            values = driver.values
            driver.values = lambda db, text: before_statement(text) or values(db, text)
            tempfile.tempdir = str(tmp_path)
            write()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def test_a_kill_between_two_changes(register, change, tmp_path):
    (write, vintages), before = change, register.path.read_bytes()
    for fatal in count(1, 9):
        changes = count(1)

        def kill(statement, fatal=fatal, changes=changes):
            if not statement.startswith(("SELECT", "PRAGMA")) and next(changes) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

        if not killed(write, register.driver, kill, tmp_path):
            break
        assert register.path.read_bytes() == before
    assert (fatal > 25, register.count("vintages"), register.violations()) == (
        True,
        vintages,
        set(),
    )
    assert sql(register.path, "SELECT format_version FROM register_format") == [(3,)]


def test_a_kill_while_pages_are_written_is_rolled_back_by_the_next_reader(
    register, change, tmp_path
):
    before = register.path.read_bytes()

    def limit(statement):
        if statement.startswith("COMMIT"):  # the first write past this offset is fatal
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            journal = Path(f"{register.path}-journal").stat().st_size
            resource.setrlimit(resource.RLIMIT_FSIZE, (journal + 9000, journal + 9000))

    assert killed(change[0], register.driver, limit, tmp_path)
    assert register.path.read_bytes() != before
    assert (register.violations(), register.path.read_bytes()) == (set(), before)
