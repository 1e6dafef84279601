"""The store's format, and the numbered steps that bring an older store up to it."""

from collections.abc import Callable
from pathlib import Path

from watchoa_assets.core.errors import StoreError
from watchoa_assets.core.plugins import installed
from watchoa_assets.core.records.tables import ALL_TABLES
from watchoa_assets.store.connection import Connection, transaction
from watchoa_assets.store.schema import columns


def add_tables_and_columns(connection: Connection) -> None:
    """Create whatever the record classes have and the file lacks. New columns are NULL, so no id changes."""
    connection.execute("CREATE TABLE IF NOT EXISTS members (digest VARCHAR, row_id VARCHAR)")
    present = existing_columns(connection)
    for kind in ALL_TABLES:
        missing = [
            f'"{each.name}" {each.sql_type}' for each in columns(kind) if each.name not in present.get(kind.table, ())
        ]
        if kind.table not in present:
            connection.execute(f"CREATE TABLE {kind.table} ({', '.join(missing)})")
            continue
        for definition in missing:
            connection.execute(f"ALTER TABLE {kind.table} ADD COLUMN {definition}")


# Step N takes a store from format N - 1 to format N. A release that changes a record appends a step.
MIGRATIONS: list[Callable[[Connection], None]] = [add_tables_and_columns] * 3


def current_format() -> int:
    return len(MIGRATIONS)


def existing_columns(connection: Connection) -> dict[str, list[str]]:
    """The columns of each real table; views are left out."""
    found = connection.execute(
        """SELECT table_name, list(column_name ORDER BY column_index)
           FROM duckdb_columns() JOIN duckdb_tables() USING (database_name, schema_name, table_name)
           WHERE database_name = current_database() AND schema_name = 'main' GROUP BY table_name"""
    )
    return dict(found.fetchall())


def refuse_newer(found: int, path: Path) -> None:
    if found > current_format():
        raise StoreError(
            f"{path} has store format {found}, and this watchoa reads up to format {current_format()}. Upgrade watchoa."
        )


def start(connection: Connection) -> None:
    connection.execute("CREATE TABLE store_format AS SELECT 0 AS version")


def migrate(connection: Connection, path: Path) -> None:
    [(found,)] = connection.execute("SELECT version FROM store_format").fetchall()
    refuse_newer(found, path)
    for number, step in enumerate(MIGRATIONS[found:], start=found + 1):
        with transaction(connection):
            step(connection)
            connection.execute("UPDATE store_format SET version = ?", [number])
    if installed():  # their tables have no place among the numbered steps
        add_tables_and_columns(connection)
