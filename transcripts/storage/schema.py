"""Moves the database between migration states."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.apps.registry import Apps
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader


@contextmanager
def change_schema() -> Iterator[None]:
    """A transaction in which several migrations apply together or not at all."""
    # SQLite's schema editor needs foreign key checks off, which cannot be changed inside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


def list_known_migrations() -> set[str]:
    """Return the migrations of this release, each as `app.name`."""
    return {f"{app}.{name}" for app, name in MigrationLoader(None).graph.nodes}


def list_applied_migrations() -> set[str]:
    return {f"{app}.{name}" for app, name in MigrationLoader(connection).applied_migrations}


def migrate_to_latest() -> None:
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


def migrate_back(migrations: Iterable[str]) -> Apps:
    """Revert each app named in `migrations` to its last one there, and return the models of that state."""
    latest = dict(migration.split(".") for migration in sorted(migrations))
    executor = MigrationExecutor(connection)
    executor.migrate(list(latest.items()))
    return executor.loader.project_state(list(latest.items())).apps
