"""Alembic's entry point. `foldwise.store.migrating` supplies the connection and holds the transaction."""

from alembic import context

from foldwise.store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
