"""Bulk inserts and reads in raw SQL, for SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from operator import itemgetter
from typing import Any

from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, models

type Row = dict[str, Any]  # database values by field `attname`

MAX_QUERY_PARAMETERS = 10_000
_ROWS_PER_STATEMENT = 200


def insert_rows(model: type[models.Model], rows: Iterable[Row]) -> None:
    """Insert `rows`, which all have the same two or more keys. This is several times as fast as `bulk_create`."""
    rows = iter(rows)
    if (first_row := next(rows, None)) is None:
        return
    columns = {field.attname: str(field.column) for field in model._meta.concrete_fields}
    target = f"{model._meta.db_table} ({', '.join(connection.ops.quote_name(columns[name]) for name in first_row)})"
    tuples = map(itemgetter(*first_row), chain([first_row], rows))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for values in tuples:
                    copy.write_row(values)
            return
        # `executemany` releases the GIL for every row, which is very slow while any other thread is busy.
        placeholders = f"({','.join('?' * len(first_row))})"
        for batch in batched(tuples, _ROWS_PER_STATEMENT, strict=False):
            statement = f"INSERT INTO {target} VALUES {','.join([placeholders] * len(batch))}"
            cursor.connection.execute(statement, [*chain.from_iterable(batch)])  # skips Django's scan for `%s`


def insert_objects(model: type[models.Model], instances: Sequence[models.Model]) -> None:
    """Insert `instances`. If their primary keys are not set, the database assigns keys that are not read back."""
    database, has_keys = connections[DEFAULT_DB_ALIAS], all(instance.pk is not None for instance in instances)
    fields = [field for field in model._meta.concrete_fields if has_keys or not field.primary_key]
    rows = (
        {field.attname: field.get_db_prep_save(getattr(instance, field.attname), database) for field in fields}
        for instance in instances
    )
    insert_rows(model, rows)
    for instance in instances:
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS


def iter_batches[T](values: Iterable[T]) -> Iterator[tuple[T, ...]]:
    return batched(values, MAX_QUERY_PARAMETERS, strict=False)


def filter_in_batches[T](rows: models.QuerySet[Any, T], column: str, values: Iterable[Any]) -> Iterator[T]:
    """Yield the `rows` whose `column` is in `values`, which may exceed the limit on query parameters."""
    for batch in iter_batches(values):
        yield from rows.filter(**{f"{column}__in": batch})


def reset_sequences(tables: Sequence[type[models.Model]]) -> None:
    """Advance the primary key sequences of `tables` past the keys that were inserted explicitly."""
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)


def iter_rows(
    model: type[models.Model], columns: Sequence[str], first_key: int, last_key: int, page_size: int = 200
) -> Iterator[tuple[Any, ...]]:
    """Yield `(id, *columns)` for a key range. For a short range, building a queryset costs more than the read."""
    query = f"SELECT id, {', '.join(columns)} FROM {model._meta.db_table} WHERE id BETWEEN %s AND %s ORDER BY id"
    while True:
        with connection.cursor() as cursor:
            page = cursor.execute(f"{query} LIMIT {page_size}", [first_key, last_key]).fetchall()
        yield from page
        if len(page) < page_size:
            return
        first_key = page[-1][0] + 1
