"""Making a PostgreSQL schema hold the chosen models, by sending only those that it lacks."""

from collections.abc import Sequence

from graphdb.export.chosen import ChosenModels, ModelVersion
from graphdb.export.postgres.layout import SENT_MODELS, add_indexes, enter_schema, lay_out
from graphdb.export.postgres.rows import send_rows
from graphdb.export.postgres.server import Connection, address_of, transaction_at
from graphdb.export.summary import ExportSummary
from graphdb.schema.tables import TABLES

_MODELS_ON_SERVER = (
    f"SELECT model_id, name, fingerprint FROM model LEFT JOIN {SENT_MODELS.name} USING (model_id) ORDER BY 1"
)


def export_postgres(chosen: ChosenModels, url: str, schema: str) -> ExportSummary:
    """Readers see the last export until this one commits."""
    models = chosen.models()
    with transaction_at(url) as connection:
        enter_schema(connection, schema)
        changed_tables = lay_out(connection, schema)
        on_server = list(map(ModelVersion._make, connection.execute(_MODELS_ON_SERVER)))
        intact = set() if changed_tables else {model.fingerprint for model in on_server}
        kept = [model for model in models if model.fingerprint in intact]
        lacking = [model for model in models if model.fingerprint not in intact]
        if lacking or len(kept) != len(on_server):
            _delete_all_but(connection, kept)
            _send(connection, chosen, lacking)
            connection.execute(f"ANALYZE {', '.join(TABLES)}")  # or the first charts get poor plans
        add_indexes(connection, changed_tables)
        target = f"schema {schema} of {address_of(connection)}"
    names = {model.name for model in models}
    return ExportSummary(
        target,
        written=[model.name for model in lacking],
        unchanged=[model.name for model in kept],
        removed=[model.name for model in on_server if model.name not in names],
    )


def _delete_all_but(connection: Connection, kept: Sequence[ModelVersion]) -> None:
    """With DELETE, since TRUNCATE would hold up readers."""
    known = connection.execute(f"SELECT model_id FROM model UNION SELECT model_id FROM {SENT_MODELS.name}")
    outdated = list({model_id for (model_id,) in known} - {model.model_id for model in kept})
    for table in (*TABLES, SENT_MODELS.name):
        if kept:
            connection.execute(f"DELETE FROM {table} WHERE model_id = ANY(%s)", [outdated])
        else:
            connection.execute(f"DELETE FROM {table}")


def _send(connection: Connection, chosen: ChosenModels, models: Sequence[ModelVersion]) -> None:
    if not models:
        return
    to_send = chosen._replace(model_ids=[model.model_id for model in models])
    for table in TABLES.values():
        send_rows(connection, to_send, table)
    with connection.cursor().copy(f"COPY {SENT_MODELS.name} (model_id, fingerprint) FROM STDIN") as copy:
        for model in models:
            copy.write_row((model.model_id, model.fingerprint))
