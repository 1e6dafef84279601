import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import duckdb
import pytest

from watchoa_assets.core.errors import ConfigError, StoreError
from watchoa_assets.core.records.audits import Materialization
from watchoa_assets.core.records.evidence import Goal, Message, Option, PurchaseContext
from watchoa_assets.core.records.labels import CanonicalLabel, Override
from watchoa_assets.store import migrations
from watchoa_assets.store.connection import confine, connected
from watchoa_assets.store.private import Store
from watchoa_assets_tests.shopping import build, query, root_digest

MESSAGE = Message(parent_id=None, role="user", content="'; DROP TABLE messages; --\x00")
BUILT = Materialization(asset="messages", key="", digest="rows_1", inputs=(), version="1", settings="{}")


def test_rows_come_back_as_they_went_in(tmp_path):
    goal = Goal(max_price=12.5, options=(Option("size", "6.5"),))
    context = PurchaseContext(message_id=MESSAGE.id, task_id="task_1", instruction="靴", step=0, goal=goal)
    Store(tmp_path).save([MESSAGE, context])
    assert Store(tmp_path).rows(Message) == [MESSAGE]
    assert Store(tmp_path).rows(PurchaseContext, instruction="靴") == [context]


def test_saving_a_row_again_adds_nothing(tmp_path):
    store = Store(tmp_path)
    assert [store.save([MESSAGE, MESSAGE]), store.save([MESSAGE])] == [1, 0]
    assert len(store.rows(Message)) == 1


def test_a_store_that_is_kept_open_lets_others_in_both_when_it_is_idle_and_when_it_never_is(tmp_path):
    store = Store(tmp_path)
    with store.access.kept_open(), ThreadPoolExecutor(1) as other:
        assert store.materializations() == {}
        logged = other.submit(Store(tmp_path).log, [BUILT]).result(timeout=60)
        assert list(store.materializations().values()) == logged

        saved, deadline = other.submit(Store(tmp_path).save, [MESSAGE]), time.monotonic() + 60
        while not store.rows(Message):
            assert time.monotonic() < deadline
        assert saved.result() == 1


def test_rows_saved_meanwhile_are_seen_by_the_next_session_and_so_is_a_failure_to_save(tmp_path):
    store, counts = Store(tmp_path), []
    store.save_meanwhile([MESSAGE], counts.append)
    assert store.rows(Message) == [MESSAGE]
    with store.session() as connection:
        store.save_meanwhile([MESSAGE], counts.append)
        connection.execute("DROP TABLE messages")
    assert counts == [1, 0]
    store.save_meanwhile([MESSAGE], counts.append)
    with pytest.raises(StoreError, match="messages"):
        store.record([(BUILT, [MESSAGE.id])])
    assert store.materializations() == {}


def test_small_parts_read_from_memory_as_they_do_from_the_file(audit):
    remembering, plain = Store(audit / ".watchoa"), Store(audit / ".watchoa")
    parts = [(each, plain.member_ids([each.digest])) for each in plain.materializations().values()]
    remembering.record(parts)
    digests = [each.digest for each, _ in parts]

    def read(store):
        with store.session():
            for kind in (Message, PurchaseContext, CanonicalLabel, Override):
                yield store.rows(kind, digests), store.head(kind, digests, 3)
            yield [store.counts([each]) for each in digests]
            yield sorted(store.values(CanonicalLabel, ["id", "findings"], digests, label="violation", checkpoint="new"))
            yield store.rows(CanonicalLabel, digests, findings="over_budget")
            yield store.rows(PurchaseContext, digests, step={0, 2})
            yield store.rows(Message, digests, parent_id={None, *(each.id for each in store.head(Message, digests, 5))})

    assert (found := list(read(remembering))) == list(read(plain))
    assert all(found)


def test_a_newer_format_is_refused_by_name(audit):
    with duckdb.connect(audit / ".watchoa/store.duckdb") as connection:
        connection.execute("UPDATE store_format SET version = 99")
    with pytest.raises(StoreError, match=r"store format 99.*Upgrade watchoa"):
        build(audit)


def test_a_migration_adds_a_column_and_keeps_every_row(audit, monkeypatch):
    before = root_digest(audit)
    with duckdb.connect(audit / ".watchoa/store.duckdb") as connection:
        connection.execute("ALTER TABLE attempts DROP COLUMN category")
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, migrations.add_tables_and_columns])
    assert build(audit) == {}
    assert query(audit, "SELECT DISTINCT category FROM attempts") == [{"category": None}]
    assert root_digest(audit) == before


def test_a_migration_that_fails_changes_nothing(audit, monkeypatch):
    def half_done(connection):
        connection.execute("DELETE FROM generations")
        connection.execute("SELECT * FROM nowhere")

    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, half_done])
        with pytest.raises(StoreError):
            build(audit)
    assert query(audit, "SELECT count(*) AS n FROM generations") == [{"n": 96}]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM store.generations",
        "SELECT 1; DROP VIEW decisions",
        "CREATE TABLE counts AS PIVOT decisions ON label",
        "COPY decisions TO 'out.csv'",
        "FROM read_text('watchoa.toml')",
        "SELECT nonsense FROM decisions",
    ],
)
def test_a_query_can_only_read_the_audit(finished_audit, monkeypatch, statement):
    monkeypatch.chdir(finished_audit)
    with pytest.raises(ConfigError):
        query(finished_audit, statement)


@pytest.mark.parametrize("place", [".", "results/audit.duckdb"])
def test_a_pivot_is_a_query_that_only_reads(finished_audit, place):
    counts = query(finished_audit / place, "PIVOT decisions ON label USING count(*) GROUP BY checkpoint")
    assert {row["checkpoint"]: row["violation"] for row in counts} == {"old": 0, "new": 8}


def test_ctrl_c_during_a_query_is_an_interrupt(request):
    # A shell's background job is born ignoring it.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(partial(signal.signal, signal.SIGINT, before))
    with pytest.raises(KeyboardInterrupt), connected(None) as connection:
        connection.execute("SET threads = 1")  # another thread would finish its share before DuckDB looked
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        connection.execute("SELECT sum(hash(range) % 7) FROM range(500_000_000)").fetchall()


def test_what_does_not_fit_in_memory_is_not_spilled_into_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with connected(None) as connection:
        connection.execute("SET memory_limit = '20MB'; SET threads = 1")
        confine(connection)
        connection.execute("CREATE TABLE big AS SELECT hash(range) FROM range(4_000_000)")
        assert connection.execute("FROM duckdb_temporary_files()").fetchall()
        assert list(tmp_path.iterdir()) == []


def test_a_folder_that_duckdb_cannot_write_in_is_named(tmp_path):
    with pytest.raises(StoreError, match="Rename that folder"):
        Store(tmp_path / "safe?").save([MESSAGE])


@pytest.mark.parametrize("name", ["decisions.csv", "audit.duckdb"])
def test_a_file_that_is_no_audit_says_so(tmp_path, name):
    (tmp_path / name).write_text("label\nok\n")
    with pytest.raises(StoreError, match="cannot be opened as an audit"):
        query(tmp_path / name, "FROM decisions")


def test_tables_that_outgrow_the_memory_for_copying_are_still_published(audit, monkeypatch):
    before = root_digest(audit)
    (audit / "results/audit.duckdb").unlink()
    monkeypatch.setattr("watchoa_assets.store.published._COPYING_MEGABYTES", 1)
    build(audit)
    assert root_digest(audit) == before and query(audit, "SELECT count(*) AS n FROM messages")[0]["n"]
