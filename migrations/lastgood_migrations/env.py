"""Alembic's entry point. `lastgood.store.schema.migrate` hands it a connection inside the writer's transaction."""

from alembic import context

from lastgood.store.tables import Table

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Table.metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
