"""Runs the revisions on the connection that graphdb.store.upgrade hands over."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transaction_per_migration=True)
context.run_migrations()
